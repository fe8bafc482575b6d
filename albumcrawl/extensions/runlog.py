"""Keeps this run's document in `runs`, and what the layout alarm has learned."""

import asyncio
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler

from albumcrawl.errors import Fatal
from albumcrawl.worker.tracker import Tracker
from albumcrawl.worker.worker import Worker

MAX_SAMPLES = 500


def total(stats: dict[str, Any], group: str) -> int:
    return sum(value for name, value in stats.items() if name.startswith(f"{group}/"))


class RunLog:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self._run: dict[str, Any] = {"_id": uuid.uuid4().hex, "start": datetime.now(UTC)}
        self._timeline: list[dict[str, Any]] = []
        self._sample_seconds, self._next_sample = 1.0, 0.0
        self._closed = asyncio.Event()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        Worker.require(crawler)
        log = cls(crawler)
        crawler.signals.connect(log._opened, signals.spider_opened)
        crawler.signals.connect(log._close, signals.spider_closed)
        return log

    def _opened(self) -> None:
        self.worker, self._alarm = Worker.of(self.crawler), Tracker.of(self.crawler).alarm
        self._task = asyncio.create_task(self._keep_saving())

    async def _keep_saving(self) -> None:
        while not self._closed.is_set():
            if time.monotonic() >= self._next_sample:
                self._sample()
            await self._save(end=None, reason=None)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closed.wait(), min(2 * self._sample_seconds, 10))

    async def _close(self, reason: str) -> None:
        self._closed.set()
        await self._task
        self._sample()
        await self._save(end=datetime.now(UTC), reason=reason)

    def _sample(self) -> None:
        stats = self.crawler.stats.get_stats()
        sample = {"pages": total(stats, "pages"), "blocks": stats.get("backoff/blocks", 0)}
        self._timeline.append({"at": datetime.now(UTC), "stored": total(stats, "stored"), **sample})
        if len(self._timeline) > MAX_SAMPLES:
            self._timeline, self._sample_seconds = self._timeline[::2], self._sample_seconds * 4
        self._next_sample = time.monotonic() + self._sample_seconds

    async def _save(self, **ending: Any) -> None:
        spider, crawl = self.worker.spider, self.worker.session.crawl
        for name, count in self._alarm.counts.items():
            self.crawler.stats.set_value(name, count)
        run = self._run | ending
        run |= {
            "spider": spider.name,
            "crawl": crawl.id,
            "arguments": spider.arguments,
            "worker": self.worker.exchange.member.name,
            "error": self.worker.error and str(self.worker.error),
            "stats": dict(self.crawler.stats.get_stats()),
            "timeline": list(self._timeline),
            "first_seen": run["start"],
            "last_seen": datetime.now(UTC),
        }
        with suppress(Fatal):
            await asyncio.to_thread(crawl.save_run, run)
            if layout := self._alarm.learned():
                await asyncio.to_thread(crawl.update, layout=layout)
