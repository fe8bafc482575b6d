"""The scheduler: it hands Scrapy the pages that the worker has leased."""

import asyncio
from collections import deque
from collections.abc import Callable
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

from albumcrawl.engine.page import State, host_of
from albumcrawl.engine.pages.collector import Collector
from albumcrawl.engine.pages.ending import Ending
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.intake import Intake
from albumcrawl.engine.pages.requests import META
from albumcrawl.engine.pages.tracker import Tracker, restore_errback
from albumcrawl.engine.pages.visit import Visit, item_source
from albumcrawl.engine.process import internals, system
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.run.loop import Loop
from albumcrawl.engine.run.reparse import Replay
from albumcrawl.errors import Fatal, PageEnd, Skipped


@dataclass(eq=False)
class Scheduler(BaseScheduler):
    """It takes the place of scrapy-redis's, whose queue and dupefilter can each lose a page.

    There, a page is marked as seen and queued in two steps, and leaves Redis when it is popped.
    """

    crawler: Crawler
    policy: Policy
    #: Connects to the stores. It blocks.
    prepare: Callable[[], None]
    supply: Loop | Replay
    intake: Intake
    collector: Collector
    ending: Ending
    tracker: Tracker
    holdings: Holdings
    lifetime: Lifetime

    def __post_init__(self) -> None:
        self._replacements: deque[tuple[Request, Visit]] = deque()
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
        try:
            self.prepare()
        except Fatal as error:
            self.lifetime.run.fail(error)

    def _close_if_failed(self) -> None:
        if error := self.lifetime.run.error:
            raise CloseSpider(error.reason)

    def close(self, reason: str) -> Deferred[None]:
        self.lifetime.run.reason = self.lifetime.run.reason or reason
        closer = asyncio.current_task()  # ours, if it is `start()` that closes the spider
        stopped = deferred_from_coro(self.supply.stop())
        return stopped.addCallback(lambda _: self.lifetime.cancel_tasks(but=closer))

    def __len__(self) -> int:
        return self.holdings.batch.pending

    def has_pending_requests(self) -> bool:
        return not self.supply.is_idle

    def next_request(self) -> Request | None:
        item_source.set(None)  # the engine's turn may have been scheduled from a pipeline
        self.supply.start()
        if self._replacements:
            return self.tracker.send(*self._replacements.popleft())
        while self.holdings.ready:
            visit = self.holdings.ready.popleft()
            if request := self._request(visit):
                self.crawler.stats.inc_value("scheduler/dequeued")
                return self.tracker.send(request, visit)
        for visit in self.tracker.abandoned():
            self._end_as_dropped(visit)
        return None

    def _request(self, visit: Visit) -> Request | None:
        """The visit's request, or None if the page ends with no download."""
        lease = visit.lease
        try:
            if not (request := self.intake.request_for(visit)):
                return None
        except (TypeError, ValueError) as error:
            visit.fail(error)
            self._end(visit)
            return None
        if lease.state:
            self._end_unasked(visit, request)
            return None
        if visit.answered:
            request.meta["dont_cache"] = True
        return request

    def _end_unasked(self, visit: Visit, request: Request) -> None:
        """End a page as the frontier says. If its host was given up, its errback hears of that."""
        lease = visit.lease
        visit.outcome.state, visit.outcome.reason = State(lease.state or ""), lease.reason
        if lease.given_up:
            restore_errback(request)
            visit.request, visit.errback = request, request.errback
            visit.failure = Failure(PageEnd(lease.reason))
        self._end(visit)

    def _end_as_dropped(self, visit: Visit) -> None:
        visit.fail(Skipped("a middleware dropped it"))
        self.lifetime.spawn(self.ending.end(visit))

    def _end(self, visit: Visit) -> None:
        internals.run_in_scraper(self.crawler, partial(self.ending.end, visit))

    def enqueue_request(self, request: Request) -> bool:
        restore_errback(request)
        if request is self.intake.offered:
            is_taken = self.intake.take(request)
        else:
            is_taken = self._take_unasked(request)
        self.crawler.stats.inc_value("scheduler/enqueued", int(is_taken))
        return is_taken

    def _take_unasked(self, request: Request) -> bool:
        """Take a request that no callback yielded."""
        if not (visit := self.tracker.replaced_by(request)):
            return self._take_from_outside(request)
        if _hops(request.meta) > _hops(visit.page.meta):
            self.collector.add_redirect(visit, request)
            self._end(visit)
        elif not (visit.answered or self.intake.admits_in_place(request, visit)):
            self._end_as_dropped(visit)
            return False
        else:  # a middleware wants this sent in the page's place, under its lease
            if host_of(request.url) != visit.page.host:  # such as a rendering service
                visit.may_be_private = True
            self._replacements.append((request, visit))
        return True

    def _take_from_outside(self, request: Request) -> bool:
        """Queue a request from an extension, a pipeline or a signal's handler."""
        source = item_source.get()
        request.meta.pop(META, None)
        if not self.intake.admits(request):
            return False
        pages = list(self.intake.adopt(request, source[0].page if source else None))
        for page in pages:
            page.private = True
        self.holdings.queue(pages)
        return True


def _hops(meta: dict[str, Any]) -> int:
    return len(meta.get("redirect_urls", ()))
