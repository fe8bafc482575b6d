"""A live display on a terminal, and a plain line now and then elsewhere."""

import asyncio
import logging
import sys
import time
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING

from scrapy.crawler import Crawler

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.process import signals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.steering import Steering
from albumcrawl.errors import Fatal
from albumcrawl.utils import wording

if TYPE_CHECKING:
    from rich.live import Live

logger = logging.getLogger(__name__)
FIRST_LINE_SECONDS, LINE_SECONDS = 5, 30
#: The rate is taken over this many of the latest seconds.
WINDOW = 60


class Progress:
    def __init__(
        self,
        crawler: Crawler,
        crawl: Crawl,
        steering: Steering,
        holdings: Holdings,
        lifetime: Lifetime,
    ) -> None:
        self.crawler, self._crawl, self._steering = crawler, crawl, steering
        self._holdings, self._lifetime = holdings, lifetime
        self._samples: deque[tuple[float, int]] = deque(maxlen=WINDOW)
        self._live: Live | None = None
        self._task: asyncio.Task[None] | None = None
        crawler.signals.connect(self._began, signals.run_began)
        crawler.signals.connect(self._ended, signals.run_ended)

    def _began(self) -> None:
        self._samples.clear()
        if sys.stderr.isatty() and self.crawler.settings.getbool("PROGRESS_LIVE"):
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
            self._live = Live(
                console=console, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._live.start()
        self._task = self._lifetime.spawn(self._run())

    def _ended(self) -> None:
        if self._task:
            self._task.cancel()
        if self._live:
            self._live.stop()

    async def _run(self) -> None:
        next_line, last_line = time.monotonic() + FIRST_LINE_SECONDS, ""
        while True:
            self._measure()
            if self._live:
                self._live.update("\n".join(await self._lines()), refresh=True)
            elif time.monotonic() >= next_line:
                next_line = time.monotonic() + LINE_SECONDS
                if (line := " | ".join(await self._lines())) != last_line or not self._is_idle:
                    logger.info("%s", last_line := line)
            await asyncio.sleep(1)

    @property
    def _is_idle(self) -> bool:
        batch = self._holdings.batch
        return self._steering.is_paused or not (batch.pending or batch.leased)

    def _measure(self) -> None:
        self._samples.append((time.monotonic(), self._lifetime.run.total("pages")))
        (start, before), (now, after) = self._samples[0], self._samples[-1]
        self._lifetime.run.rate = (after - before) / max(1, now - start)

    async def _lines(self) -> list[str]:
        lifetime, batch, rate = self._lifetime, self._holdings.batch, self._lifetime.run.rate
        pending = batch.pending + batch.leased
        all_workers, notes = rate, [lifetime.outage] if lifetime.outage else []
        if not lifetime.outage:
            with suppress(Fatal):
                overview = await asyncio.to_thread(self._crawl.frontier.overview)
                all_workers = max(rate, sum(overview.workers.values()))
                notes = [
                    f"{pause}: try {pause.tries} of {pause.max_tries}, "
                    f"going on in {wording.duration(pause.seconds)}"
                    for pause in overview.pauses[:3]
                ]
        records = wording.counts(lifetime.run.group("stored")) or "nothing yet"
        line = f"Stored {records}; {pending:,} pending; {wording.rate(rate)}"
        if self._steering.is_paused:
            line = f"Stored {records}; {pending:,} pending; paused"
        elif rate and lifetime.run.limit.room > 0:
            left = min(pending / all_workers, lifetime.run.limit.share(batch.workers) / rate)
            line += f"; about {wording.duration(left)} left"
        return [line, *notes]
