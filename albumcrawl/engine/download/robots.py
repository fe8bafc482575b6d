"""robots.txt and its Crawl-delay, fetched once for all workers."""

import asyncio
import logging
import re
import time
from dataclasses import dataclass

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest, NotConfigured
from scrapy.http import Response, TextResponse
from scrapy.http.request import NO_CALLBACK
from scrapy.robotstxt import RobotParser
from scrapy.utils.datatypes import LocalCache
from scrapy.utils.misc import build_from_crawler, load_object

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.page import origin_of
from albumcrawl.engine.pages.visit import Trip, Visit, fetch_aside, trip_of, visit_of
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.plan import Plan
from albumcrawl.errors import Disallowed, PageEnd, Postponed

logger = logging.getLogger(__name__)
DISALLOWED = "robots.txt disallows it (see ROBOTSTXT_OBEY)"
#: RFC 9309 asks for 500 KB. Nothing is fetched from a site whose file is larger than this.
MAX_BYTES = 16 * 2**20
MAX_DELAY_SECONDS = 3600
#: A Crawl-delay of this many seconds gets a line in the log, for so many sites at most.
LONG_DELAY_SECONDS, MAX_TOLD = 5, 10
#: How long rules are trusted before Redis is asked again, and how long a refusal of them is.
KEEP_SECONDS, REFUSED_SECONDS = 3600, 600


@dataclass
class Rules:
    #: None if the file was refused. Then nothing is forbidden, for a while.
    parser: RobotParser | None
    expires: float
    #: The host has been in trouble since. Read the file again once it lets us in.
    is_stale: bool = False

    @property
    def are_fresh(self) -> bool:
        return not self.is_stale and self.expires > time.monotonic()


class Robots:
    """Obeys robots.txt. A failure to load it is the page's, and is waited out like any other.

    Scrapy's own middleware allows everything for good after one such failure.
    """

    def __init__(
        self, crawler: Crawler, crawl: Crawl, plan: Plan, lifetime: Lifetime, is_strict: bool
    ) -> None:
        """Unless it `is_strict`, a file that fails its retries forbids nothing for a while."""
        if not plan.config.ROBOTSTXT_OBEY:
            raise NotConfigured
        self._crawler, self.settings, self._crawl = crawler, crawler.settings, crawl
        self._pace, self._call = plan.pace, lifetime.call_store
        self._is_strict = is_strict
        self._slow_origins: set[str] = set()
        self._parser = load_object(self.settings["ROBOTSTXT_PARSER"])
        self._rules: LocalCache[str, Rules] = LocalCache(2000)
        self._loading: dict[str, asyncio.Event] = {}

    def _agent(self, request: Request) -> str | bytes:
        own = request.headers.get(b"User-Agent")
        return self.settings["ROBOTSTXT_USER_AGENT"] or own or self.settings["USER_AGENT"] or "*"

    async def process_request(self, request: Request) -> Response | None:
        if request.meta.get("dont_obey_robotstxt") or not request.url.startswith("http"):
            return None
        origin, trip = origin_of(request.url), trip_of(request)
        rules = None if origin in self._loading else self._rules.get(origin)
        if rules and rules.parser is None and isinstance(trip, Visit) and trip.lease.probe:
            rules.is_stale = True
        elif not (rules and rules.are_fresh):
            rules = await self._learn(origin, request, trip)
        if rules.parser and request.url == f"{origin}/robots.txt":  # asked for its sitemaps
            text = await self._call(self._crawl.frontier.robots, origin) or ""
            if isinstance(trip, Visit):
                trip.outcome.status = 200
            return TextResponse(request.url, body=text, encoding="utf-8", flags=["cached"])
        if rules.parser and not rules.parser.allowed(request.url, self._agent(request)):
            self._crawler.stats.inc_value("robotstxt/forbidden")
            raise Disallowed(DISALLOWED)
        return None

    async def _learn(self, origin: str, request: Request, trip: Trip) -> Rules:
        """Get the rules. A page that gives its turn to robots.txt goes back to wait for another."""
        if loading := self._loading.get(origin):
            await loading.wait()
        else:
            self._loading[origin] = asyncio.Event()
            try:
                text = await self._call(self._crawl.frontier.robots, origin)
                if text is not None:
                    return await self._remember(origin, text, request)
                await self._load(origin, request, trip)
            finally:
                self._loading.pop(origin).set()
        if (rules := self._rules.get(origin)) and rules.are_fresh:
            if not isinstance(trip, Visit) or not self._is_paced(rules, request):
                return rules
        elif not isinstance(trip, Visit):
            return await self._learn(origin, request, trip)
        raise Postponed

    def _is_paced(self, rules: Rules, request: Request) -> bool:
        pace = self._pace
        return bool(
            pace.gap or pace.gaps or (pace.obeys_crawl_delay and self._delay(rules, request))
        )

    def _delay(self, rules: Rules, request: Request) -> float:
        delay = rules.parser and rules.parser.crawl_delay(self._agent(request))
        return max(0, min(delay or 0, MAX_DELAY_SECONDS))

    async def _remember(self, origin: str, text: str | None, request: Request) -> Rules:
        crawler, parser = self._crawler, None
        if text is not None:
            parser = build_from_crawler(self._parser, crawler, text.encode())
            await crawler.signals.send_catch_log_async(
                signals.robots_parsed, robotparser=parser, request=request
            )
        seconds = KEEP_SECONDS if parser else REFUSED_SECONDS
        self._rules[origin] = rules = Rules(parser, time.monotonic() + seconds)
        self._tell_of_a_long_delay(origin, self._delay(rules, request))
        return rules

    def _tell_of_a_long_delay(self, origin: str, delay: float) -> None:
        """Say why the crawl is slow. Otherwise it would look hung."""
        is_long = delay >= LONG_DELAY_SECONDS and self._pace.obeys_crawl_delay
        if is_long and origin not in self._slow_origins and len(self._slow_origins) < MAX_TOLD:
            self._slow_origins.add(origin)
            logger.warning(
                "%s asks for %g s between requests (Crawl-delay in robots.txt). Obeying.",
                origin,
                delay,
            )

    async def _load(self, origin: str, request: Request, trip: Trip) -> None:
        rules = await self._remember(
            origin, text := await self._fetch(origin, request, trip), request
        )
        if text is not None:
            delay = self._delay(rules, request)
            await self._call(self._crawl.frontier.set_robots, origin, text, delay)

    async def _fetch(self, origin: str, page: Request, trip: Trip) -> str | None:
        """The rules, or None if the file is refused. Any trouble becomes the page's."""
        meta = {name: value for name, value in page.meta.items() if name in ("proxy", "dont_retry")}
        meta |= {"download_maxsize": MAX_BYTES, "download_warnsize": 0}
        aside = Trip(proxy=trip.proxy, may_be_private=trip.may_be_private)
        aside.is_file, aside.asker = not self._is_strict, visit_of(page)
        self._crawler.stats.inc_value("robotstxt/request_count")
        try:
            request = Request(f"{origin}/robots.txt", NO_CALLBACK, meta=meta)
            response = await fetch_aside(self._crawler, request, aside)
        except (Postponed, PageEnd):
            raise
        except Exception as error:
            if isinstance(error, IgnoreRequest) or not self._is_strict:  # or a loop of redirects
                return None
            if isinstance(error, DownloadCancelledError):
                raise PageEnd("robots.txt is too large") from None
            trip.trouble = aside.trouble
            raise
        trouble = aside.trouble
        if trouble and self._is_strict and (trouble.kind != "block" or response.status == 429):
            trip.trouble = trouble._replace(reason=f"robots.txt: {trouble.reason}")
            raise PageEnd(trip.trouble.reason)
        if trouble or response.status == 401:
            return None
        return _rules_in(response.body) if 200 <= response.status < 300 else ""


def _rules_in(body: bytes) -> str:
    """The file without comments. Empty for the page that some sites send in its place."""
    lines = (line.strip() for line in body.decode("utf-8-sig", errors="ignore").splitlines())
    text = "\n".join(line for line in lines if line and line[0] != "#")
    return text if re.search(r"(?im)^(user-agent|sitemap)\s*:", text) else ""
