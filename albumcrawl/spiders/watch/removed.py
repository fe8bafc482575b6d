"""A downloader middleware that drops the pending pages of sources that have been removed."""

import asyncio
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler

from albumcrawl.errors import Skipped
from albumcrawl.spiders.watch import sources


class RemovedSources:
    def __init__(self, spider: Any) -> None:
        self._spider = spider

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.spider)

    async def process_request(self, request: Request) -> None:
        if key := request.meta.get("feed"):
            count = self._spider.records.count
            if not await asyncio.to_thread(count, sources.COLLECTION, {"_id": key}):
                raise Skipped("its source has been removed")
