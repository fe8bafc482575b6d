"""robots.txt and its Crawl-delay, fetched once for all workers."""

import asyncio
import re
import time
from dataclasses import dataclass
from typing import Self

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest, NotConfigured
from scrapy.http import Response, TextResponse
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.datatypes import LocalCache

from albumcrawl import signals, urls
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
    #: The host has blocked us since. Read the file again once it lets us in.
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
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls(Worker.of(crawler))
        if not middleware.worker.config.ROBOTSTXT_OBEY:
            raise NotConfigured
        crawler.signals.connect(middleware._blocked, signals.blocked)
        return middleware

    def _blocked(self, request: Request) -> None:
        rules = self._rules.get(urls.origin(request.url))
        if rules and rules.parser is None:
            rules.stale = True

    async def process_request(self, request: Request) -> Response | None:
        visit: Visit | None = request.meta.get("visit")
        if visit is None or visit.lease.canary or request.meta.get("dont_obey_robotstxt"):
            return None
        origin = urls.origin(request.url)
        rules = self._rules.get(origin)
        if not rules or rules.expires < time.monotonic() or (rules.stale and not visit.lease.probe):
            if loading := self._loading.get(origin):
                await loading.wait()
            elif trouble := await self._load(origin, request, visit):
                return trouble
            # The request for robots.txt used this page's turn, and may have set a Crawl-delay.
            self.worker.give_back(visit)
            raise Postponed
        if rules.parser and request.url == f"{origin}/robots.txt":  # asked for its sitemaps
            text = await self.worker.call(self.frontier.robots, origin) or ""
            return TextResponse(request.url, body=text, encoding="utf-8", flags=["cached"])
        if rules.parser and not rules.parser.can_fetch(request.url, AGENT):
            raise Disallowed(DISALLOWED)
        return None

    async def _load(self, origin: str, page: Request, visit: Visit) -> Response | None:
        """Learn the rules, or return the response that shows the host to be in trouble."""
        self._loading[origin] = asyncio.Event()
        try:
            text = await self.worker.call(self.frontier.robots, origin)
            shared = text is not None
            if not shared:
                response = await self._fetch(origin, page, visit)
                status = response.status if response else 403
                if response and (status == 429 or status >= 500):
                    self._errors[origin] = errors = self._errors.get(origin, 0) + 1
                    if errors < MAX_ERRORS:
                        return response
                elif response and status not in (401, 403, 418):
                    body = response.body[:MAX_BYTES] if status == 200 else b""
                    text = body.decode("utf-8-sig", errors="ignore")
            parser = None if text is None else Protego.parse(text)
            if parser and text is not None and not shared:
                delay = min(parser.crawl_delay(AGENT) or 0, MAX_DELAY_SECONDS)
                has_rules = re.search("(?im)^ *(user-agent|sitemap) *:", text)
                await self.worker.call(
                    self.frontier.set_robots, origin, text if has_rules else "", max(0, delay)
                )
            seconds = KEEP_SECONDS if parser else UNREADABLE_SECONDS
            self._rules[origin] = Rules(parser, time.monotonic() + seconds)
            return None
        finally:
            self._loading.pop(origin).set()

    async def _fetch(self, origin: str, page: Request, visit: Visit) -> Response | None:
        meta = {"private": page.meta["private"], "download_maxsize": 8 * MAX_BYTES}
        request = Request(f"{origin}/robots.txt", NO_CALLBACK, meta=meta)
        try:
            return await self.worker.fetch_aside(request, visit)
        except (IgnoreRequest, DownloadCancelledError):  # a block page, a loop, a huge file
            return None
