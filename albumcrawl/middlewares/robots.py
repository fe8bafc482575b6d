"""robots.txt and its Crawl-delay, fetched once for all workers."""

import asyncio
import re
import time
from dataclasses import dataclass
from typing import Self

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest, NotConfigured
from scrapy.http import Response, TextResponse
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.datatypes import LocalCache

from albumcrawl import urls
from albumcrawl.config import Config
from albumcrawl.errors import Disallowed, Postponed
from albumcrawl.worker.visit import Visit
from albumcrawl.worker.worker import Worker

AGENT = "albumcrawl"
DISALLOWED = "robots.txt disallows it (see ROBOTSTXT_OBEY)"
MAX_BYTES = 512 * 1024  # as RFC 9309 allows
MAX_DELAY_SECONDS = 3600
#: How long rules are trusted before Redis is asked again, and how long their absence is.
KEEP_SECONDS, UNREADABLE_SECONDS = 3600, 600
#: A robots.txt that fails this often, on a host that is otherwise up, counts as unreadable.
MAX_ERRORS = 3


@dataclass
class Rules:
    #: None if the file was blocked or broken. Then nothing is forbidden, for a while.
    parser: Protego | None
    expires: float
    #: The host has been in trouble since. Read the file again once it lets us in.
    stale: bool = False


class Robots:
    """Scrapy's own middleware allows everything for good if robots.txt fails to load once.

    Here such a failure is the page's, so it is retried or waited out like any other.
    """

    def __init__(self, worker: Worker) -> None:
        self.worker, self.frontier = worker, worker.session.frontier
        self._rules: LocalCache[str, Rules] = LocalCache(2000)
        self._errors: LocalCache[str, int] = LocalCache(2000)
        self._loading: dict[str, asyncio.Event] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self | RobotsTxtMiddleware:
        if not Config.from_settings(crawler.settings).ROBOTSTXT_OBEY:
            raise NotConfigured
        if not (worker := crawler.get_extension(Worker)):  # `scrapy parse`, `shell` or `fetch`
            return RobotsTxtMiddleware.from_crawler(crawler)
        return cls(worker)

    async def process_request(self, request: Request) -> Response | None:
        visit: Visit | None = request.meta.get("visit")
        if visit is None or visit.lease.canary or request.meta.get("dont_obey_robotstxt"):
            return None
        origin = urls.origin(request.url)
        rules = None if origin in self._loading else self._rules.get(origin)
        if rules and rules.parser is None and visit.lease.probe:
            rules.stale = True
        elif not rules or rules.stale or rules.expires < time.monotonic():
            if (text := await self.worker.call(self.frontier.robots, origin)) is None:
                return await self._learn(origin, request, visit)
            rules = self._remember(origin, text)
        if rules.parser and request.url == f"{origin}/robots.txt":  # asked for its sitemaps
            text = await self.worker.call(self.frontier.robots, origin) or ""
            return TextResponse(request.url, body=text, encoding="utf-8", flags=["cached"])
        if rules.parser and not rules.parser.can_fetch(request.url, AGENT):
            raise Disallowed(DISALLOWED)
        return None

    def _remember(self, origin: str, text: str | None) -> Rules:
        parser = None if text is None else Protego.parse(text)
        seconds = KEEP_SECONDS if parser else UNREADABLE_SECONDS
        self._rules[origin] = rules = Rules(parser, time.monotonic() + seconds)
        return rules

    async def _learn(self, origin: str, page: Request, visit: Visit) -> Response:
        """Use the page's turn for robots.txt. Returns only a response that shows trouble."""
        known = self._rules.get(origin)
        if loading := self._loading.get(origin):
            await loading.wait()
        elif not known or known.stale or known.expires < time.monotonic():
            self._loading[origin] = asyncio.Event()
            try:
                if trouble := await self._load(origin, page, visit):
                    return trouble
            finally:
                self._loading.pop(origin).set()
        raise Postponed

    async def _load(self, origin: str, page: Request, visit: Visit) -> Response | None:
        response, text = await self._fetch(origin, page, visit), None
        if response and (response.status in (407, 429) or response.status >= 500):
            self._errors[origin] = errors = self._errors.get(origin, 0) + 1
            if errors < MAX_ERRORS:
                return response
        elif response and response.status not in (401, 403, 418):
            text = response.body[:MAX_BYTES].decode("utf-8-sig", errors="ignore")
            if response.status != 200 or not re.search("(?im)^ *(user-agent|sitemap) *:", text):
                text = ""
        if parser := self._remember(origin, text).parser:
            delay = max(0, min(parser.crawl_delay(AGENT) or 0, MAX_DELAY_SECONDS))
            await self.worker.call(self.frontier.set_robots, origin, text, delay)
        return None

    async def _fetch(self, origin: str, page: Request, visit: Visit) -> Response | None:
        meta = {"private": page.meta["private"], "download_maxsize": 8 * MAX_BYTES}
        if "proxy" in page.meta:
            meta["proxy"] = page.meta["proxy"]
        request = Request(f"{origin}/robots.txt", NO_CALLBACK, meta=meta)
        try:
            return await self.worker.fetch_aside(request, visit)
        except Postponed:
            raise
        except (IgnoreRequest, DownloadCancelledError):  # a block page, a loop, a huge file
            return None
