"""What the engine needs of Scrapy and has no public way to get. tests/test_internals.py pins it."""

import inspect
from collections.abc import Callable, Coroutine
from typing import Any

from scrapy import Request
from scrapy.commands import ScrapyCommand
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response, TextResponse
from twisted.python.failure import Failure


def _locals_of_caller(*functions: str) -> dict[str, Any]:
    """The variables of the nearest of these Scrapy functions that is running, if one is."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_qualname in functions:
            return frame.f_locals
    return {}


def running_command() -> ScrapyCommand | None:
    """The `scrapy` command of this process, whose exit status we set. None in a script."""
    return _locals_of_caller("_run_command", "_run_command_profiled").get("cmd")


def spider_arguments(crawler: Crawler) -> dict[str, Any]:
    """What `crawler.crawl` was given. Scrapy keeps no record of it, and it names the crawl."""
    found = _locals_of_caller("Crawler.crawl", "Crawler.crawl_async")
    return dict(found["kwargs"]) if found.get("self") is crawler else {}


def wake(crawler: Crawler) -> None:
    """Make the engine ask the scheduler for requests now, and not in up to five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def is_closing(crawler: Crawler) -> bool:
    """Whether the spider has begun to close. No signal says so."""
    slot = crawler.engine._slot
    return slot is None or slot.closing is not None


def disable_scrapy_delay(crawler: Crawler) -> None:
    """Turn off the downloader's DOWNLOAD_DELAY, since the frontier applies it for all workers."""
    crawler.engine.downloader._delay = 0


def free_tree(response: Response | None) -> None:
    """Free a response's parsed tree now.

    A response and its selector hold each other, so the tree would wait for a full garbage
    collection. That triples the memory of a spider that uses selectors.
    """
    if isinstance(response, TextResponse):
        response._cached_selector = response._cached_ubody = None


def run_in_scraper(crawler: Crawler, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Do `work` in the scraper, which keeps the item pipelines open until it is done."""
    request = Request("about:blank", errback=lambda _: work())
    crawler.engine.scraper.enqueue_scrape(Failure(IgnoreRequest()), request)
