"""Scrapy's downloader and stats, less the steps that cost a small page a tenth of its time."""

import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from scrapy import Request, signals
from scrapy.core import downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.statscollectors import MemoryStatsCollector
from scrapy.utils.defer import ensure_awaitable

Methods = Sequence[Callable[..., Any]]


class Downloader(downloader.Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        manager: Any = self.middleware
        if not manager._mw_methods_requiring_spider:
            for name, join in ("process_request", _on_request), ("process_response", _on_response):
                manager.methods[name] = deque([join(list(manager.methods[name]))])

    async def _enqueue_request(self, request: Request) -> Response:
        """A request that need not wait goes past its slot's queue."""
        key, slot = self._get_slot(request)
        if slot.delay or slot.queue or slot.free_transfer_slots() <= 0:
            return await super()._enqueue_request(request)
        request.meta[self.DOWNLOAD_SLOT], slot.lastseen = key, time.monotonic()
        slot.active.add(request)
        self.signals.send_catch_log(
            signals.request_reached_downloader, request=request, spider=self.crawler.spider
        )
        try:
            return await self._download(slot, request)
        finally:
            slot.active.remove(request)


def _on_request(methods: Methods) -> Callable[..., Awaitable[Any]]:
    """The middlewares as one, which awaits only those that have something to say."""

    async def process_request(request: Request) -> Any:
        for method in methods:
            if (result := method(request=request)) and (result := await ensure_awaitable(result)):
                return result
        return None

    return process_request


def _on_response(methods: Methods) -> Callable[..., Awaitable[Any]]:
    async def process_response(request: Request, response: Any) -> Any:
        for method in methods:
            if (result := method(request=request, response=response)) is not response:
                response = await ensure_awaitable(result)
                if not isinstance(response, Response):
                    break
        return response

    return process_response


class Stats(MemoryStatsCollector):
    """Scrapy's looks for a deprecated argument on every access."""

    __getattribute__ = object.__getattribute__
