"""The scheduler: it hands Scrapy the pages that the worker has leased."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from albumcrawl.engine.page import State, host_of
from albumcrawl.engine.pages.collector import Collector
from albumcrawl.engine.pages.ending import Ending
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.requests import META, pages_of, request_for
from albumcrawl.engine.pages.visit import Visit, item_source, visit_of
from albumcrawl.engine.process import internals
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.run.worker import Worker
from albumcrawl.errors import PageEnd


class Scheduler(BaseScheduler):
    """It takes the place of scrapy-redis's, whose queue and dupefilter can each lose a page.

    There, a page is marked as seen and queued in two steps, and leaves Redis when it is popped.
    """

    def __init__(
        self,
        crawler: Crawler,
        policy: Policy,
        worker: Worker,
        holdings: Holdings,
        collector: Collector,
        ending: Ending,
        errback: Callable[[Failure], Any],
    ) -> None:
        """`errback` is every page's."""
        self._crawler, self._policy, self._worker, self._holdings = (
            crawler,
            policy,
            worker,
            holdings,
        )
        self._collector, self._ending, self._errback = collector, ending, errback
        self._replacements: deque[Request] = deque()

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._worker.open())

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._worker.close(reason))

    def __len__(self) -> int:
        return self._holdings.batch.pending

    def has_pending_requests(self) -> bool:
        return not self._worker.supply.is_idle

    def next_request(self) -> Request | None:
        item_source.set(None)  # the engine's turn may have been scheduled from a pipeline
        self._worker.supply.start()
        if self._replacements:
            return self._replacements.popleft()
        while self._holdings.ready:
            visit = self._holdings.ready.popleft()
            if request := self._request(visit):
                self._crawler.stats.inc_value("scheduler/dequeued")
                return request
            self._end(visit)
        return None

    def _request(self, visit: Visit) -> Request | None:
        """The visit's request, or None if the page ends with no download."""
        lease = visit.lease
        try:
            request = request_for(visit.page, self._policy.spider)
        except ValueError as error:
            visit.fail(error)
            return None
        if lease.state:
            visit.outcome.state, visit.outcome.reason = State(lease.state), lease.reason
            if lease.given_up:
                visit.failure = Failure(PageEnd(lease.reason))
                visit.failure.request = request  # type: ignore[attr-defined]
            return None
        request.meta[META], request.errback, visit.asked = visit, self._errback, time.monotonic()
        if visit.answered:
            request.meta["dont_cache"] = True
            if not self._policy.reads_content:
                request.callback = _do_not_read
        return request

    def _end(self, visit: Visit) -> None:
        internals.run_in_scraper(self._crawler, partial(self._ending.end, visit))

    def enqueue_request(self, request: Request) -> bool:
        visit = visit_of(request)
        self._crawler.stats.inc_value("scheduler/enqueued")
        if self._collector.scheduling:
            self._collector.add_links(self._collector.scheduling, request)
        elif visit is None:  # from an extension, a pipeline or a signal's handler
            pages = list(pages_of(request, self._policy))
            for page in pages:
                page.private = True
            self._holdings.queue(pages)
        elif _hops(request.meta) > _hops(visit.page.meta):
            self._collector.add_redirect(visit, request)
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
