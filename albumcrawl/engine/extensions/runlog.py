"""Keeps each run's document in `runs`, and what the crawl has learned of its site."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

from scrapy.crawler import Crawler

from albumcrawl.engine import signals
from albumcrawl.engine.run import Run
from albumcrawl.engine.worker import Worker
from albumcrawl.errors import Fatal

MAX_SAMPLES = 500
#: Of the runs of workers that repeat, each crawl keeps this many.
KEPT_PASSES = 100


class RunLog:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        log = cls()
        crawler.signals.connect(log._began, signals.run_began)
        crawler.signals.connect(log._ended, signals.run_ended)
        return log

    def _began(self, worker: Worker) -> None:
        self.worker, run = worker, worker.run
        self._timeline: list[dict[str, Any]] = []
        self._sample_seconds, self._next_sample = 1.0, 0.0
        self._is_over = asyncio.Event()
        self._task = self.worker.spawn(self._keep_saving(run))

    async def _keep_saving(self, run: Run) -> None:
        while not self._is_over.is_set():
            if time.monotonic() >= self._next_sample:
                self._sample(run)
            await self._save(run, end=None, reason=None)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_over.wait(), min(2 * self._sample_seconds, 10))

    async def _ended(self, worker: Worker) -> None:
        if not (run := worker.run).has_joined:
            return
        self._is_over.set()
        await self._task
        self._sample(run)
        await self._save(run, end=datetime.now(UTC), reason=run.reason)
        if self.worker.loop.repeats:
            with suppress(Fatal):
                await asyncio.to_thread(self.worker.crawl.record.keep_latest_passes, KEPT_PASSES)

    def _sample(self, run: Run) -> None:
        sample = {"pages": run.total("pages"), "blocks": run.counts["backoff/blocks"]}
        self._timeline.append({"at": datetime.now(UTC), "stored": run.total("stored"), **sample})
        if len(self._timeline) > MAX_SAMPLES:
            self._timeline, self._sample_seconds = self._timeline[::2], self._sample_seconds * 4
        self._next_sample = time.monotonic() + self._sample_seconds

    async def _save(self, run: Run, **ending: Any) -> None:
        worker, record = self.worker, self.worker.crawl.record
        run.publish(worker.crawler.stats)
        stats = {} if worker.loop.repeats else worker.crawler.stats.get_stats()
        document = {
            "_id": run.id,
            "start": run.start,
            **ending,
            "spider": worker.plan.policy.name,
            "crawl": record.id,
            "arguments": worker.plan.policy.arguments,
            "worker": worker.loop.exchange.member.name,
            "error": run.error and str(run.error),
            "stats": {str(name): value for name, value in stats.items()} | dict(run.counts),
            "timeline": list(self._timeline),
            "first_seen": run.start,
            "last_seen": datetime.now(UTC),
        }
        if worker.loop.repeats:
            document["repeats"] = True
        signs = worker.cases.expectations.dump()
        with suppress(Fatal):
            await asyncio.to_thread(record.save_run, document, signs)
