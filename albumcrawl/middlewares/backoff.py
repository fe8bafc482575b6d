"""Sorts answers into pages, blocks and faults. The frontier does the waiting, so nothing sleeps."""

import logging
import random
from typing import Literal, NoReturn, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import Response

from albumcrawl import responses, signals, urls
from albumcrawl.errors import Blocked, Fatal, Gone, PageEnd, Postponed, Skipped
from albumcrawl.frontier.lease import Report
from albumcrawl.middlewares import network
from albumcrawl.middlewares.route import environment_proxy
from albumcrawl.worker.visit import Visit
from albumcrawl.worker.worker import Worker

logger = logging.getLogger(__name__)

BLOCK_STATUSES = frozenset({403, 418, 429})
#: What sites answer for a path that they do not have.
GUESS_MISSES = frozenset({403, 418, 500, 501})
MAX_RETRY_AFTER_SECONDS = 24 * 3600


def retry_after(response: Response) -> float:
    value = responses.header(response, "Retry-After").strip()
    if value.isdecimal():
        seconds = float(value)
    elif until := responses.http_date(value):
        seconds = (until - responses.served_at(response)).total_seconds()
    else:
        return 0
    return max(0, min(seconds, MAX_RETRY_AFTER_SECONDS))


class Backoff:
    def __init__(self, worker: Worker) -> None:
        self.worker, self.spider, self.config = worker, worker.spider, worker.config
        self.network = network.Network(worker)
        self._timeout = worker.crawler.settings.getfloat("DOWNLOAD_TIMEOUT")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Worker.of(crawler))

    def process_request(self, request: Request) -> None:
        timeout = request.meta.setdefault("download_timeout", self._timeout)
        if not self.network.has_answered:
            request.meta["download_timeout"] = min(timeout, self.network.seconds_left())

    async def process_response(self, request: Request, response: Response) -> Response:
        visit: Visit | None = request.meta.get("visit")
        if "cached" in response.flags:
            return response
        status, proxied = response.status, bool(request.meta.get("proxy"))
        if proxied and status in (407, 502, 504) and request.url.startswith("http:"):
            if visit is None:  # over plain http, this is how a proxy says that it got nowhere
                return response
            await self._unreached(request, visit, f"HTTP {status}", ours=status == 407)
        self.network.heard(request)
        block_page = self.spider.blocked(response)
        if visit is None:
            if block_page:
                raise Blocked(block_page)
            return response

        wanted = request.meta.get("handle_httpstatus_list") or getattr(
            self.spider, "handle_httpstatus_list", ()
        )
        missed = request.meta.get("guess") and status in GUESS_MISSES and not visit.lease.probe
        if status not in wanted and not missed:
            visit.outcome.status = status
            if block_page or status in BLOCK_STATUSES:
                self.worker.crawler.signals.send_catch_log(signals.blocked, request=request)
                self._trouble(visit, "block", block_page or f"HTTP {status}", retry_after(response))
            if status >= 500 or status == 408:
                self._trouble(visit, "fault", f"HTTP {status}", retry_after(response))
        if visit.lease.watched:
            self.worker.report(Report(visit.lease, "ok"))
        if visit.lease.canary:
            raise Postponed
        if status == 204:
            raise Gone("HTTP 204")
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        visit: Visit | None = request.meta.get("visit")
        if visit is None or visit.closed:
            return
        if isinstance(exception, Blocked):
            self._trouble(visit, "block", str(exception))
        if isinstance(exception, DownloadCancelledError):
            self.network.heard(request)
            raise Skipped("too large")
        if not isinstance(exception, IgnoreRequest | Fatal):
            logger.debug("%s: %r", request.url, exception)
            proxied = bool(visit.lease.proxy or environment_proxy(urls.origin(request.url)))
            ours = network.is_ours(exception, proxied)
            await self._unreached(request, visit, network.describe(exception), ours)

    async def _unreached(self, request: Request, visit: Visit, why: str, ours: bool) -> NoReturn:
        lease, page = visit.lease, visit.page
        visit.outcome.status = None
        first = not self.network.last_failure
        self.network.last_failure = f"{'the proxy or network' if ours else page.host} ({why})"
        if not self.network.has_answered and not lease.proxy:
            if page.meta.get("dont_retry") and not ours:
                raise PageEnd(why)
            # Nothing shows that the network works, so nobody is to blame yet.
            if first:
                logger.warning("Cannot reach %s. Trying again.", self.network.last_failure)
            self.worker.give_back(visit, delay=3)
            raise Postponed
        own = page.host in self.spider.own_hosts
        if ours or (not own and not lease.proxy and await self.network.is_down(visit)):
            self.worker.report(Report(lease, "route", why))
            raise Postponed
        self._trouble(visit, "fault", why)

    def _trouble(
        self, visit: Visit, kind: Literal["block", "fault"], why: str, wait: float = 0
    ) -> NoReturn:
        lease, page, config = visit.lease, visit.page, self.config
        self.worker.crawler.stats.inc_value(f"backoff/{kind}s")
        if visit.outcome.status is None and page.meta.get("dont_retry"):
            raise PageEnd(why)
        own = page.host in self.spider.own_hosts
        self.worker.report(Report(lease, kind, why, wait, own))
        tries = page.extra.get("tries", 0) + 1
        retries = page.meta.get("max_retry_times", config.RETRY_TIMES)
        if visit.outcome.status == 429:  # says nothing about the page
            retries = max(retries, config.BACKOFF_MAX_TRIES)
        delay, accused = 0.0, None
        if tries <= retries:
            step = config.RETRY_DELAY
            delay = min(step, config.BACKOFF_STEP) if kind == "block" else step * tries
        elif own or lease.proxy:
            # It fails only if a probe now shows that the host serves other pages.
            status = visit.outcome.status
            accused = {"proxy": lease.proxy, "at": lease.at, "reason": why, "status": status}
        else:
            raise PageEnd(why)
        suspect = page.changed(tries=tries, accused=accused)
        self.worker.give_back(visit, delay * random.uniform(1, 1.05), suspect)
        raise Postponed
