"""The scheduler: it hands Scrapy the pages that the worker has leased."""

from collections import deque
from functools import partial
from typing import Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from albumcrawl.engine import internals
from albumcrawl.engine.middlewares.tracker import Tracker
from albumcrawl.engine.page import State, host_of
from albumcrawl.engine.requests import META, pages_of, request_for
from albumcrawl.engine.visit import Visit, item_source, visit_of
from albumcrawl.engine.worker import Worker


class Scheduler(BaseScheduler):
    """In place of scrapy-redis's, whose queue and dupefilter can each lose a page.

    There, a page is marked as seen and queued in two steps, and leaves Redis when it is popped.
    """

    def __init__(self, worker: Worker, tracker: Tracker) -> None:
        self.worker, self.tracker, self.stats = worker, tracker, worker.crawler.stats
        self._replacements: deque[Request] = deque()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        tracker = crawler.get_spider_middleware(Tracker)
        assert tracker
        return cls(Worker.of(crawler), tracker)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self.worker.open())

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self.worker.leave(reason))

    def __len__(self) -> int:
        return self.worker.loop.batch.pending

    def has_pending_requests(self) -> bool:
        return not self.worker.loop.is_idle

    def next_request(self) -> Request | None:
        item_source.set(None)  # the engine's turn may have been scheduled from a pipeline
        self.worker.loop.start()
        if self._replacements:
            return self._replacements.popleft()
        while self.worker.holdings.ready:
            if request := self._request(self.worker.holdings.ready.popleft()):
                self.stats.inc_value("scheduler/dequeued")
                return request
        return None

    def _request(self, visit: Visit) -> Request | None:
        lease = visit.lease
        if lease.state:
            visit.outcome.state, visit.outcome.reason = State(lease.state), lease.reason
        else:
            try:
                request = request_for(visit.page, self.worker.spider)
            except ValueError as error:
                visit.fail(error)
            else:
                request.meta[META], request.errback = visit, self.tracker.errback
                if visit.answered:
                    request.meta["dont_cache"] = True
                return request
        self._conclude(visit)
        return None

    def _conclude(self, visit: Visit) -> None:
        internals.scrape(self.worker.crawler, partial(self.worker.ending.conclude, visit))

    def enqueue_request(self, request: Request) -> bool:
        ending, visit = self.worker.ending, visit_of(request)
        self.stats.inc_value("scheduler/enqueued")
        if ending.scheduling:
            ending.add_links(ending.scheduling, request)
        elif visit is None:  # from an extension, a pipeline or a signal's handler
            pages = list(pages_of(request, self.worker.spider))
            for page in pages:
                page.private = True
            self.worker.holdings.queue(pages)
        elif len(request.meta.get("redirect_urls", ())) > len(
            visit.page.meta.get("redirect_urls", ())
        ):
            ending.redirect(visit, request)
            self._conclude(visit)
        else:  # a middleware wants this sent in the page's place, under its lease
            if host_of(request.url) != visit.page.host:  # such as a rendering service
                visit.may_be_private = True
            self._replacements.append(request)
        return True
