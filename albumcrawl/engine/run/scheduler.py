"""The scheduler: it hands Scrapy the pages that the worker has leased."""

import time
from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.page import State, host_of
from albumcrawl.engine.pages.collector import Collector
from albumcrawl.engine.pages.ending import Ending
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.requests import META, pages_of, request_for
from albumcrawl.engine.pages.tracker import Tracker
from albumcrawl.engine.pages.visit import Visit, item_source, visit_of
from albumcrawl.engine.process import internals, system
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.run.loop import Loop
from albumcrawl.engine.run.reparse import Replay
from albumcrawl.errors import BadInput, Fatal, PageEnd


@dataclass(eq=False)
class Scheduler(BaseScheduler):
    """It takes the place of scrapy-redis's, whose queue and dupefilter can each lose a page.

    There, a page is marked as seen and queued in two steps, and leaves Redis when it is popped.
    """

    crawler: Crawler
    policy: Policy
    crawl: Crawl
    supply: Loop | Replay
    collector: Collector
    ending: Ending
    tracker: Tracker
    holdings: Holdings
    lifetime: Lifetime

    def __post_init__(self) -> None:
        self._replacements: deque[Request] = deque()
        self.crawler.signals.connect(self._close_if_failed, signals.spider_opened)

    def open(self, spider: Spider) -> Deferred[None]:
        internals.disable_scrapy_delay(self.crawler)
        # Scrapy would start CONCURRENT_ITEMS tasks for each page, and `Delivery` leaves them idle.
        self.crawler.engine.scraper.concurrent_items = 1
        system.raise_file_limit()
        if self.policy.hooks.gated:  # it roams
            system.keep_large_buffers_off_the_heap()
        return deferred_from_coro(system.in_daemon_thread(self._connect))

    def _connect(self) -> None:
        crawl, hooks, settings = self.crawl, self.policy.hooks, self.crawler.settings
        try:
            crawl.connect()
            hooks.records = crawl.store
            if settings.getbool("SCHEDULER_FLUSH_ON_START"):
                crawl.reset()
            if (file := system.file_to_replace(settings)) and crawl.resumes(hooks.rerun):
                raise BadInput(
                    f"-O would replace {file} with this run's items alone, and this crawl resumes "
                    f"an earlier one. Append with -o, or use `{system.program()} export`."
                )
        except Fatal as error:
            self.lifetime.run.fail(error)

    def _close_if_failed(self) -> None:
        if error := self.lifetime.run.error:
            raise CloseSpider(error.reason)

    def close(self, reason: str) -> Deferred[None]:
        self.lifetime.run.reason = self.lifetime.run.reason or reason
        stopped = deferred_from_coro(self.supply.stop())
        return stopped.addCallback(lambda _: self.lifetime.cancel_tasks())

    def __len__(self) -> int:
        return self.holdings.batch.pending

    def has_pending_requests(self) -> bool:
        return not self.supply.is_idle

    def next_request(self) -> Request | None:
        item_source.set(None)  # the engine's turn may have been scheduled from a pipeline
        self.supply.start()
        if self._replacements:
            return self._replacements.popleft()
        while self.holdings.ready:
            visit = self.holdings.ready.popleft()
            if request := self._request(visit):
                self.crawler.stats.inc_value("scheduler/dequeued")
                return request
            self._end(visit)
        return None

    def _request(self, visit: Visit) -> Request | None:
        """The visit's request, or None if the page ends with no download."""
        lease = visit.lease
        try:
            request = request_for(visit.page, self.policy.spider)
        except ValueError as error:
            visit.fail(error)
            return None
        if lease.state:
            visit.outcome.state, visit.outcome.reason = State(lease.state), lease.reason
            if lease.given_up:
                visit.failure = Failure(PageEnd(lease.reason))
                visit.failure.request = request  # type: ignore[attr-defined]
            return None
        request.meta[META], request.errback = visit, self.tracker.errback
        visit.asked = time.monotonic()
        if visit.answered:
            request.meta["dont_cache"] = True
            if not self.policy.reads_content:
                request.callback = _do_not_read
        return request

    def _end(self, visit: Visit) -> None:
        internals.run_in_scraper(self.crawler, partial(self.ending.end, visit))

    def enqueue_request(self, request: Request) -> bool:
        visit = visit_of(request)
        self.crawler.stats.inc_value("scheduler/enqueued")
        if self.collector.scheduling:
            self.collector.add_links(self.collector.scheduling, request)
        elif visit is None:  # from an extension, a pipeline or a signal's handler
            pages = list(pages_of(request, self.policy))
            for page in pages:
                page.private = True
            self.holdings.queue(pages)
        elif _hops(request.meta) > _hops(visit.page.meta):
            self.collector.add_redirect(visit, request)
            self._end(visit)
        else:  # a middleware wants this sent in the page's place, under its lease
            if host_of(request.url) != visit.page.host:  # such as a rendering service
                visit.may_be_private = True
            self._replacements.append(request)
        return True


def _hops(meta: dict[str, Any]) -> int:
    return len(meta.get("redirect_urls", ()))


def _do_not_read(*_: Any, **__: Any) -> None:
    """The callback of a control whose status is all that counts."""
