"""Scrapy with scrapy-redis, parsel and one upsert per item, set up as their docs say."""

import os
import sys

import pymongo
import scrapy
from scrapy.crawler import AsyncCrawlerProcess

from benchmarks.rivals import with_parsel


class MongoPipeline:
    def open_spider(self):
        client = pymongo.MongoClient(os.environ["MONGO_URI"])
        self.albums = client[os.environ["MONGO_DATABASE"]].albums

    def process_item(self, item):
        self.albums.update_one({"_id": item["douban_id"]}, {"$set": item}, upsert=True)
        return item


class Albums(scrapy.Spider):
    name = "albums"
    start_urls = [os.environ["START_URL"]]

    def parse(self, response):
        album = with_parsel.album(response, response.url)
        yield album
        yield from map(scrapy.Request, with_parsel.links(album))


def run(spider, pipeline):
    """With the argument `addon`, albumcrawl takes the place of the scheduler and the pipeline."""
    settings = {
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
        "ROBOTSTXT_OBEY": True,
        "LOG_LEVEL": "INFO",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }
    if "addon" in sys.argv:
        settings["ADDONS"] = {"albumcrawl.addon.Addon": 100}
    else:
        settings |= {
            "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
            "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
            "SCHEDULER_PERSIST": True,
            "REDIS_URL": os.environ["REDIS_URL"],
            "ITEM_PIPELINES": {pipeline: 300},
        }
    process = AsyncCrawlerProcess(settings)
    process.crawl(spider)
    process.start()


if __name__ == "__main__":
    run(Albums, MongoPipeline)
