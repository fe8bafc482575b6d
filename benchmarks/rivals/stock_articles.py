"""Scrapy with scrapy-redis, trafilatura and jieba, and one upsert per article."""

import os
from pathlib import Path

import jieba
import pymongo
import scrapy
import trafilatura

from benchmarks.rivals import stock


class MongoPipeline:
    def open_spider(self):
        client = pymongo.MongoClient(os.environ["MONGO_URI"])
        self.articles = client[os.environ["MONGO_DATABASE"]].articles
        self.articles.create_index("terms")

    def process_item(self, item):
        self.articles.update_one({"_id": item["url"]}, {"$set": item}, upsert=True)
        return item


class Articles(scrapy.Spider):
    name = "articles"

    async def start(self):
        jieba.initialize()
        for url in Path(os.environ["STARTS"]).read_text().split():
            yield scrapy.Request(url)

    def parse(self, response):
        yield from response.follow_all(css="a", callback=self.parse_article)

    def parse_article(self, response):
        found = trafilatura.bare_extraction(
            response.text, response.url, favor_precision=True, with_metadata=True
        )
        if found and found.text:
            terms = list(dict.fromkeys(jieba.cut_for_search(f"{found.title}\n{found.text}")))
            fields = {"title": found.title, "published": found.date, "text": found.text}
            yield {"url": response.url, **fields, "terms": [t for t in terms if len(t) > 1]}


if __name__ == "__main__":
    stock.run(Articles, MongoPipeline)
