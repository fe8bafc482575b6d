"""A live display on a terminal, and a plain line now and then elsewhere."""

import asyncio
import logging
import sys
import time
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from scrapy.crawler import Crawler

from albumcrawl.engine import signals
from albumcrawl.engine.worker import Worker
from albumcrawl.errors import Fatal
from albumcrawl.utils import wording

if TYPE_CHECKING:
    from rich.live import Live

logger = logging.getLogger(__name__)
FIRST_LINE_SECONDS, LINE_SECONDS = 5, 30
#: The rate is taken over this many of the latest seconds.
WINDOW = 60


class Progress:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self._samples: deque[tuple[float, int]] = deque(maxlen=WINDOW)
        self._live: Live | None = None
        self._task: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        progress = cls(crawler)
        crawler.signals.connect(progress._began, signals.run_began)
        crawler.signals.connect(progress._ended, signals.run_ended)
        return progress

    def _began(self, worker: Worker) -> None:
        self.worker = worker
        self._samples.clear()
        if sys.stderr.isatty() and self.crawler.settings.getbool("PROGRESS_LIVE"):
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
            self._live = Live(
                console=console, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._live.start()
        self._task = self.worker.spawn(self._run())

    def _ended(self) -> None:
        if self._task:
            self._task.cancel()
        if self._live:
            self._live.stop()

    async def _run(self) -> None:
        next_line = time.monotonic() + FIRST_LINE_SECONDS
        while True:
            self._measure()
            if self._live:
                self._live.update("\n".join(await self._lines()), refresh=True)
            elif time.monotonic() >= next_line:
                next_line = time.monotonic() + LINE_SECONDS
                logger.info("%s", " | ".join(await self._lines()))
            await asyncio.sleep(1)

    def _measure(self) -> None:
        self._samples.append((time.monotonic(), self.worker.run.total("pages")))
        (start, before), (now, after) = self._samples[0], self._samples[-1]
        self.worker.run.rate = (after - before) / max(1, now - start)

    async def _lines(self) -> list[str]:
        worker, rate = self.worker, self.worker.run.rate
        pending = worker.loop.batch.pending + worker.loop.batch.leased
        all_workers, notes = rate, [worker.outage] if worker.outage else []
        if not worker.outage:
            with suppress(Fatal):
                overview = await asyncio.to_thread(worker.crawl.frontier.overview)
                all_workers = max(rate, sum(overview.workers.values()))
                notes = [
                    f"{pause}: try {pause.tries} of {pause.max_tries}, "
                    f"going on in {wording.duration(pause.seconds)}"
                    for pause in overview.pauses[:3]
                ]
        records = wording.counts(worker.run.group("stored")) or "nothing yet"
        line = f"Stored {records}; {pending:,} pending; {wording.rate(rate)}"
        if rate:
            left = min(pending / all_workers, worker.run.limit.room / rate)
            line += f"; about {wording.duration(left)} left"
        return [line, *notes]
