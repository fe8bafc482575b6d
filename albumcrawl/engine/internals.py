"""Scrapy's private names and ways. tests/test_internals.py holds it and downloader.py to them."""

import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from types import FrameType
from typing import Any

from scrapy import Request
from scrapy.commands import ScrapyCommand
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import BaseRedirectMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response, TextResponse
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import aiter_errback
from twisted.python.failure import Failure


def _frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame:
        yield frame
        frame = frame.f_back


def running_command() -> ScrapyCommand | None:
    """The `scrapy` command that this process runs. None in a script."""
    for frame in _frames():
        if frame.f_globals.get("__file__", "").endswith("cmdline.py") and isinstance(
            command := frame.f_locals.get("cmd"), ScrapyCommand
        ):
            return command
    return None


def spider_arguments(crawler: Crawler) -> dict[str, Any]:
    """What `crawler.crawl` was given. Call it while the crawler loads its add-ons."""
    for frame in _frames():
        if (
            frame.f_code.co_name in ("crawl", "crawl_async")
            and frame.f_locals.get("self") is crawler
        ):
            return dict(frame.f_locals["kwargs"])
    return {}


def wake(crawler: Crawler) -> None:
    """Make the engine ask the scheduler for requests now, and not in up to five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def leave_the_pace_to_us(crawler: Crawler) -> None:
    """The frontier applies DOWNLOAD_DELAY, and `Ending` CONCURRENT_ITEMS. Once is enough."""
    scraper: Any = crawler.engine.scraper

    async def read_in_turn(output: Any, request: Request, response: Response | Failure) -> None:
        values = as_async_generator(output)
        async for value in aiter_errback(values, scraper.handle_spider_error, request, response):
            await scraper._process_spidermw_output_async(value, response)

    crawler.engine.downloader._delay = 0
    scraper.handle_spider_output_async = read_in_turn


def redirect_with_get(
    middleware: BaseRedirectMiddleware, request: Request, response: Response, url: str
) -> Request:
    """What Scrapy makes of a meta refresh to `url`."""
    target = middleware._redirect_request_using_get(request, response, url)
    return middleware._redirect(target, request, "meta refresh")


def is_closing(crawler: Crawler) -> bool:
    """No signal says that closing has begun."""
    slot = crawler.engine._slot
    return slot is None or slot.closing is not None


async def start(crawler: Crawler) -> AsyncIterator[Any]:
    """The spider's `start()` afresh, through the spider middlewares."""
    seeds = await crawler.engine.scraper.spidermw.process_start()
    assert seeds
    return seeds


def scrape(crawler: Crawler, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Do `work` in the scraper, which keeps the item pipelines open until it is done."""
    request = Request("about:blank", errback=lambda _: work())
    crawler.engine.scraper.enqueue_scrape(Failure(IgnoreRequest()), request)


def drop_tree(response: Response | None) -> None:
    """A response and its selector hold each other, so the tree would wait for a full collection."""
    if isinstance(response, TextResponse):
        response._cached_selector = response._cached_ubody = None
