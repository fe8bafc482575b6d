"""Crawlee's ParselCrawler, with its default queue on disk kept between runs."""

import asyncio
import logging
import os
import ssl

import pymongo
from crawlee import ConcurrencySettings
from crawlee.configuration import Configuration
from crawlee.crawlers import ParselCrawler
from crawlee.http_clients import HttpxHttpClient
from crawlee.proxy_configuration import ProxyConfiguration

from benchmarks.rivals import with_parsel


async def main():
    albums = pymongo.MongoClient(os.environ["MONGO_URI"])[os.environ["MONGO_DATABASE"]].albums
    crawler = ParselCrawler(
        configuration=Configuration(
            storage_dir=os.environ["ALBUMCRAWL_HOME"], purge_on_start=False
        ),
        http_client=HttpxHttpClient(verify=ssl.create_default_context()),
        proxy_configuration=ProxyConfiguration(proxy_urls=[os.environ["https_proxy"]]),
        concurrency_settings=ConcurrencySettings(16, 16, desired_concurrency=16),
    )
    logging.getLogger("httpx").setLevel(logging.WARNING)

    @crawler.router.default_handler
    async def parse(context):
        album = with_parsel.album(context.selector, context.request.url)
        albums.update_one({"_id": album["douban_id"]}, {"$set": album}, upsert=True)
        await context.add_requests(with_parsel.links(album))

    await crawler.run([os.environ["START_URL"]], purge_request_queue=False)


if __name__ == "__main__":
    asyncio.run(main())
