"""The scheduler: it hands Scrapy the pages that the worker has leased."""

from collections import deque
from typing import Any

import scrapy_redis.scheduler
from scrapy import Request, Spider
from scrapy.core.scheduler import Scheduler as LocalScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from albumcrawl.page import pages_of
from albumcrawl.worker.pipeline import MongoPipeline
from albumcrawl.worker.tracker import Tracker
from albumcrawl.worker.visit import Visit
from albumcrawl.worker.worker import WAKE_UP, Worker


class Scheduler(scrapy_redis.scheduler.Scheduler):  # type: ignore[misc]
    """scrapy-redis's scheduler, with leases.

    Its queue and dupefilter are not used: there, a page is marked as seen and queued in two
    steps, and leaves Redis when it is popped. A crash at either point loses it.
    """

    def __init__(self, worker: Worker) -> None:
        super().__init__(worker.session.frontier.server, persist=True)
        self.worker, self.spider = worker, worker.spider
        self.tracker = Tracker.of(worker.crawler)
        self.pipeline = self.tracker.pipeline = MongoPipeline.of(worker.crawler)
        self._replacements: deque[Request] = deque()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Any:
        if worker := crawler.get_extension(Worker):
            return cls(worker)
        return LocalScheduler.from_crawler(crawler)  # `scrapy parse` and `shell` need no server

    def open(self, spider: Spider) -> None:
        """The worker starts with the engine's first call for a request."""

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self.worker.close())

    def __len__(self) -> int:
        return self.worker.last_batch.pending

    def has_pending_requests(self) -> bool:
        return not self.worker.finished

    def next_request(self) -> Request | None:
        self.worker.start()
        if self._replacements:
            return self._replacements.popleft()
        while self.worker.ready:
            if request := self._request(self.worker.ready.popleft()):
                return request
        return None

    def _request(self, visit: Visit) -> Request | None:
        lease, outcome = visit.lease, visit.outcome
        if lease.state == "pending":
            self.worker.give_back(visit, delay=0.2)
            return None
        try:
            if lease.state is None:
                request = visit.page.request(self.spider)
                request.meta.update(visit=visit, identity=lease.proxy)
                request.errback = self.tracker.errback
                return request
            outcome.state, outcome.reason, outcome.status = lease.state, lease.reason, lease.status
        except ValueError as error:  # queued by another version of the spider
            visit.end_with(error)
        self.pipeline.finish(visit)
        return None

    def enqueue_request(self, request: Request) -> bool:
        """Callbacks' requests go through the tracker. These come from middlewares or extensions."""
        visit: Visit | None = request.meta.get("visit")
        if request is WAKE_UP:
            pass
        elif visit is None or visit.closed:
            self.worker.queue(pages_of(request, self.spider))
        elif "redirect_urls" in request.meta:
            self.tracker.redirect(visit, request)
        else:
            # Another middleware wants this request sent in the page's place, under its lease.
            self._replacements.append(request)
        return True
