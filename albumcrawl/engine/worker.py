"""The extension that the scheduler, the middlewares and the pipeline work through."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeVar

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, NotConfigured
from scrapy.http import Response

from albumcrawl.engine import internals, process
from albumcrawl.engine.crawl import Crawl
from albumcrawl.engine.doubt.cases import Cases
from albumcrawl.engine.doubt.judge import Judge
from albumcrawl.engine.ending import Ending
from albumcrawl.engine.holdings import Holdings
from albumcrawl.engine.limit import Limit
from albumcrawl.engine.loop import Loop
from albumcrawl.engine.notes import SharedNotes
from albumcrawl.engine.plan import Plan
from albumcrawl.engine.requests import META
from albumcrawl.engine.run import Run
from albumcrawl.engine.seeds import Seeds
from albumcrawl.engine.stores import Stores
from albumcrawl.engine.visit import Trip
from albumcrawl.errors import BadInput, Fatal, Unavailable

logger = logging.getLogger(__name__)
T = TypeVar("T")


class Worker:
    """One process's part in a crawl: its parts, its background tasks, and how it stops.

    Both stores are used from threads, in batches, so neither ever blocks the event loop.
    """

    #: Set by `open`.
    crawl: Crawl

    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider
        self.crawler, self.spider = crawler, crawler.spider
        self.plan = Plan.of(crawler)
        self.run = self.new_run()
        self.holdings = Holdings()
        self.seeds = Seeds(self)
        self.cases = Cases(self)
        self.judge = Judge(self.cases)
        self.ending = Ending(self)
        self.loop = Loop(self)
        #: Why a store is being waited for.
        self.outage: str | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_closing = False
        self._report = process.Report(crawler)
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        """The crawler's worker. Components that need one are off in `scrapy parse` and `shell`."""
        if worker := crawler.get_extension(cls):
            return worker
        raise NotConfigured

    def new_run(self) -> Run:
        return Run(Limit(self.plan.limit, self.plan.policy.counted))

    # Starting and stopping.

    async def open(self) -> None:
        """Reach both stores."""
        internals.leave_the_pace_to_us(self.crawler)
        process.raise_file_limit()
        process.keep_the_heap_small(has_many_hosts=self.plan.policy.gated)
        try:
            self.crawl = await process.in_daemon_thread(self._connect)
        except Fatal as error:
            self.run.fail(error)
            return
        self.plan.policy.records = self.crawl.store
        self.plan.policy.notes = SharedNotes(self.crawl.frontier, self.call)

    def _opened(self) -> None:
        if self.run.error:
            raise CloseSpider(self.run.error.reason)

    def _connect(self) -> Crawl:
        policy = self.plan.policy
        crawl = Crawl(Stores(self.plan.config, self.crawler.settings), policy.name, policy.crawl_id)
        if self.crawler.settings.getbool("SCHEDULER_FLUSH_ON_START"):
            crawl.reset()
        if (file := process.file_to_replace(self.crawler.settings)) and crawl.resumes(policy.rerun):
            raise BadInput(
                f"-O would replace {file} with this run's items alone, and this crawl resumes an "
                f"earlier one. Append with -o, or use `{process.program()} export`."
            )
        return crawl

    @property
    def is_stopping(self) -> bool:
        return self._is_closing or internals.is_closing(self.crawler)

    def close(self, reason: str) -> None:
        self.run.reason = self.run.reason or reason
        if not self.is_stopping:
            self._is_closing = True
            self._closing = asyncio.create_task(
                self.crawler.engine.close_spider_async(reason=reason)
            )

    def end_run(self, reason: str) -> None:
        """A worker that repeats then waits for the next pass. Any other closes."""
        self.run.reason = self.run.reason or reason
        self.holdings.news.set()
        if not self.loop.repeats:
            self.close(reason)

    def fail(self, error: Fatal) -> None:
        was_over = self.run.is_over
        if self.run.fail(error) and was_over:
            self.tell_error()
        if isinstance(error, BadInput) and self.loop.is_in_first_pass:
            self.close(error.reason)
        self.end_run(error.reason)

    def tell_error(self) -> None:
        if error := self.run.error:
            self._report.tell(error, is_final=self.is_stopping)

    async def leave(self, reason: str) -> None:
        """The pipelines have closed."""
        self.run.reason = self.run.reason or reason
        await self.loop.stop()
        for task in self._tasks:
            task.cancel()

    def _closed(self) -> None:
        if self._report.final_error:
            self.crawler.stats.set_value("finish_reason", self._report.final_error.reason)

    # Work in the background.

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        async def guarded() -> None:
            with self.failing_on_errors():
                await work

        self._tasks.add(task := asyncio.create_task(guarded()))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # it may have been cancelled unbegun
        return task

    @contextmanager
    def failing_on_errors(self) -> Iterator[None]:
        """Work that nobody awaits must never die unnoticed: the crawl would hang."""
        try:
            yield
        except Unavailable:
            pass  # only raised once we are stopping
        except CloseSpider as request:
            self.close(request.reason)
        except Fatal as error:
            self.fail(error)
        except Exception as error:
            logger.exception("Unexpected error")
            self.fail(Fatal(f"Stopped by an unexpected {type(error).__name__}: {error}"))

    async def patiently(self, step: Callable[[], Awaitable[T]]) -> T:
        """Repeat `step` until its store is back, or raise `Unavailable` if we are stopping."""
        waited = False
        while True:
            try:
                result = await step()
            except Unavailable as error:
                if self.is_stopping:
                    raise
                if self.outage is None:
                    logger.warning("%s Waiting for it; nothing is lost.", error)
                self.outage, waited = str(error), True
                await asyncio.sleep(0.5)
            else:
                if waited and self.outage:
                    self.outage = None
                    logger.warning("The database is back. Going on.")
                return result

    async def call(self, function: Callable[..., T], *args: Any) -> T:
        """Run a blocking call to a store, patiently."""
        return await self.patiently(lambda: asyncio.to_thread(function, *args))

    async def fetch_aside(self, request: Request, trip: Trip) -> Response:
        """Fetch something that a page needs, such as robots.txt. `trip` says by which way."""
        request.meta.update({META: trip, "dont_obey_robotstxt": True, "allow_offsite": True})
        return await self.crawler.engine.download_async(request)
