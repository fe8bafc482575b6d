"""A process's current run, its background tasks, and the ways in which it stops."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider

from albumcrawl.engine.process import internals
from albumcrawl.engine.process.run import Run
from albumcrawl.errors import BadInput, Fatal, Unavailable

logger = logging.getLogger(__name__)
T = TypeVar("T")


class Exit:
    """Tells of a failure in the log, the stats and the exit status."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._command = crawler, internals.running_command()
        self._error: Fatal | None = None
        crawler.signals.connect(self._set_stats, signals.spider_closed)

    def tell(self, error: Fatal, is_final: bool = True) -> None:
        if not error.is_logged:
            logger.error("%s", " ".join(str(error).splitlines()))
        if is_final:
            self._error = error
            self._set_stats()
            if self._command:
                self._command.exitcode = error.exit_status

    def _set_stats(self) -> None:
        if self._error:
            self._crawler.stats.set_value("albumcrawl/error", str(self._error))
            self._crawler.stats.set_value("finish_reason", self._error.reason)


class Lifetime:
    def __init__(self, crawler: Crawler, run: Run, repeats: bool, news: asyncio.Event) -> None:
        """`news` wakes the loop. A process that `repeats` outlives its runs."""
        self.run, self.repeats = run, repeats
        #: Why a store is being waited for.
        self.outage: str | None = None
        self._crawler, self._news, self._exit = crawler, news, Exit(crawler)
        self._tasks: set[asyncio.Task[None]] = set()
        self._closing: asyncio.Task[None] | None = None

    @property
    def is_stopping(self) -> bool:
        return self._closing is not None or internals.is_closing(self._crawler)

    @property
    def is_run_ending(self) -> bool:
        return bool(self.run.reason) or self.is_stopping

    @property
    def is_aborted(self) -> bool:
        """Whether the run is ending for an error, its `limit` or a signal, and so in haste."""
        is_hasty = self.run.error or self.run.reason == "limit" or not self._crawler.crawling
        return self.is_run_ending and bool(is_hasty)

    def close(self, reason: str) -> None:
        """Close the spider, and so end the process."""
        self.run.reason = self.run.reason or reason
        if not self.is_stopping:
            closing = self._crawler.engine.close_spider_async(reason=reason)
            self._closing = asyncio.create_task(closing)

    def end_run(self, reason: str) -> None:
        """End the current run. A process that repeats then waits, and any other closes."""
        self.run.reason = self.run.reason or reason
        self._news.set()
        if not self.repeats:
            self.close(reason)

    def fail(self, error: Fatal) -> None:
        """End the current run with this error."""
        if self.run.fail(error) and self.run.is_over:
            self.tell_error()
        if isinstance(error, BadInput) and self.run.is_first:
            self.close(error.reason)
        self.end_run(error.reason)

    def tell_error(self) -> None:
        if self.run.error:
            self._exit.tell(self.run.error, is_final=self.is_stopping)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Do `work` in the background. If it raises, the run fails."""

        async def guarded() -> None:
            with self.failing_on_errors():
                await work

        self._tasks.add(task := asyncio.create_task(guarded()))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # it may have been cancelled unbegun
        return task

    def cancel_tasks(self, but: object) -> None:
        for task in self._tasks - {but}:
            task.cancel()

    @contextmanager
    def failing_on_errors(self) -> Iterator[None]:
        """Turn an exception into the end of the run. Left unnoticed, it would hang the crawl."""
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

    async def retry_until_store_is_back(self, step: Callable[[], Awaitable[T]]) -> T:
        """Repeat `step` while it raises `Unavailable`, unless the process is stopping."""
        has_waited = False
        while True:
            try:
                result = await step()
            except Unavailable as error:
                if self.is_stopping:
                    raise
                if self.outage is None:
                    logger.warning("%s Waiting for it; nothing is lost.", error)
                self.outage, has_waited = str(error), True
                await asyncio.sleep(0.5)
            else:
                if has_waited and self.outage:
                    self.outage = None
                    logger.warning("The database is back. Going on.")
                return result

    async def call_store(self, function: Callable[..., T], *args: Any) -> T:
        """Run a blocking call to MongoDB or Redis in a thread, and repeat it through an outage."""
        return await self.retry_until_store_is_back(lambda: asyncio.to_thread(function, *args))
