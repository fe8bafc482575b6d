"""Keeps each run's document in `runs`, and what the crawl has learned of its site."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from scrapy.crawler import Crawler

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.doubt.expectations import Coverage, Expectations
from albumcrawl.engine.page import Page
from albumcrawl.engine.process import signals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.run import Run
from albumcrawl.errors import Fatal
from albumcrawl.spider import FrontierSpider

MAX_SAMPLES = 500
#: Of the runs of workers that repeat, each crawl keeps this many.
KEPT_PASSES = 100


@dataclass(eq=False)
class RunLog:
    crawler: Crawler
    crawl: Crawl
    hooks: FrontierSpider
    usual: Expectations
    lifetime: Lifetime
    worker_name: Callable[[], str]

    def __post_init__(self) -> None:
        self._task: asyncio.Task[None] | None = None
        self.crawler.signals.connect(self._began, signals.run_began)
        self.crawler.signals.connect(self._ended, signals.run_ended)

    async def _began(self) -> None:
        if (run := self.lifetime.run).is_first:
            await self._restore_signs()
        self._timeline: list[dict[str, Any]] = []
        self._sample_seconds, self._next_sample = 1.0, 0.0
        self._is_over = asyncio.Event()
        self._task = self.lifetime.spawn(self._keep_saving(run))

    async def _restore_signs(self) -> None:
        stored = await self.lifetime.call_store(self.crawl.record.load) or {}
        for sign, (filled, total, example) in stored.get("signs", {}).items():
            self.usual.restore(sign, Coverage(filled, total, example and Page.loads(example)))

    async def _keep_saving(self, run: Run) -> None:
        while not self._is_over.is_set():
            if time.monotonic() >= self._next_sample:
                self._sample(run)
            await self._save(run, end=None, reason=None)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_over.wait(), min(2 * self._sample_seconds, 10))

    async def _ended(self) -> None:
        if not (run := self.lifetime.run).has_joined or not self._task:
            return
        self._is_over.set()
        await self._task
        self._sample(run)
        await self._save(run, end=datetime.now(UTC), reason=run.reason)
        if self.lifetime.repeats:
            with suppress(Fatal):
                await asyncio.to_thread(self.crawl.record.keep_latest_passes, KEPT_PASSES)

    def _sample(self, run: Run) -> None:
        sample = {"pages": run.total("pages"), "blocks": run.counts["backoff/blocks"]}
        self._timeline.append({"at": datetime.now(UTC), "stored": run.total("stored"), **sample})
        if len(self._timeline) > MAX_SAMPLES:
            self._timeline, self._sample_seconds = self._timeline[::2], self._sample_seconds * 4
        self._next_sample = time.monotonic() + self._sample_seconds

    async def _save(self, run: Run, **ending: Any) -> None:
        record = self.crawl.record
        run.publish(self.crawler.stats)
        stats = {} if self.lifetime.repeats else self.crawler.stats.get_stats()
        document = {
            "_id": run.id,
            "start": run.start,
            **ending,
            "spider": self.hooks.name,
            "crawl": record.id,
            "arguments": self.hooks.arguments,
            "worker": self.worker_name(),
            "error": run.error and str(run.error),
            "stats": {str(name): value for name, value in stats.items()} | dict(run.counts),
            "timeline": list(self._timeline),
            "first_seen": run.start,
            "last_seen": datetime.now(UTC),
        }
        if self.lifetime.repeats:
            document["repeats"] = True
        signs = {
            sign: [known.filled, known.total, known.example and known.example.for_storage()]
            for sign, known in self.usual
        }
        with suppress(Fatal):
            await asyncio.to_thread(record.save_run, document, signs)
