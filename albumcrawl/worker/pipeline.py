"""The item pipeline: it stores pages' items and outcomes in batches, then acknowledges them."""

import asyncio
import logging
from collections import Counter
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler

from albumcrawl.storage import batch
from albumcrawl.storage.archive import Archive, Capture
from albumcrawl.storage.records import Write
from albumcrawl.worker.visit import Visit
from albumcrawl.worker.worker import Worker

logger = logging.getLogger(__name__)
#: How long finished pages wait for company. Each batch costs MongoDB two writes to disk.
LINGER_SECONDS, LINGER_STEPS = 0.3, 6
BATCH = 100


class MongoPipeline:
    """Never waits for MongoDB: the worker stops taking pages when too many are unwritten."""

    def __init__(self, worker: Worker) -> None:
        self.worker, self.session = worker, worker.session
        self.archive = Archive.of(worker.config, worker.spider.name)
        self._staged: dict[int, Write] = {}
        self._finished: list[Visit] = []
        self._news = asyncio.Event()
        self._closing = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pipeline = cls(Worker.of(crawler))
        for signal in (signals.item_scraped, signals.item_dropped, signals.item_error):
            crawler.signals.connect(pipeline._item_left, signal)
        return pipeline

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        pipeline = crawler.get_item_pipeline(cls)
        assert pipeline, "MongoPipeline must be in ITEM_PIPELINES"
        return pipeline

    def open_spider(self) -> None:
        self._task = asyncio.create_task(self.worker.guarded(self._run()))

    async def close_spider(self) -> None:
        self._closing = True
        self._news.set()
        await self._task
        self.archive.close()

    def process_item(self, item: Any) -> Any:
        self._staged[id(item)] = Write.of(item, self.worker.spider.name)
        return item

    def _item_left(self, item: Any, response: Any, signal: object, failure: Any = None) -> None:
        """Only Scrapy's signals say which page an item came from."""
        write = self._staged.pop(id(item), None)
        visit: Visit | None = response and response.request.meta.get("visit")
        if not visit:
            return
        if failure:
            visit.end_with(failure.value)
        elif write and signal is signals.item_scraped:
            visit.writes.append(write)
        visit.outstanding -= 1
        if not visit.outstanding:
            self._accept(visit)

    def finish(self, visit: Visit) -> None:
        """The page has given all that it will. It is written once its items have arrived."""
        if visit.lease.canary:
            self.worker.give_back(visit)
            return
        visit.closed = True
        self.worker.release(visit)
        if not visit.outstanding:
            self._accept(visit)

    def _accept(self, visit: Visit) -> None:
        if not visit.writes:
            visit.raw = None
        self._finished.append(visit)
        self._news.set()

    async def _run(self) -> None:
        while self._finished or not self._closing:
            await self._news.wait()
            await self._linger()
            if not self._closing:
                self._news.clear()
            visits, self._finished = self._finished, []
            if visits:
                await asyncio.to_thread(self._archive, visits)
                self._settle(visits, await self.worker.call(self._write, visits))

    async def _linger(self) -> None:
        """Wait for more pages, unless the crawl is waiting for these."""
        for _ in range(LINGER_STEPS):
            await asyncio.sleep(0 if self._closing else LINGER_SECONDS / LINGER_STEPS)
            budgeted = any("budgets" in visit.page.extra for visit in self._finished[:1])
            awaited = self.worker.starved or (budgeted and not self.worker.active)
            if awaited or len(self._finished) >= BATCH:
                return

    def _archive(self, visits: list[Visit]) -> None:
        crawl = self.session.crawl.id, self.session.ledger.pass_id
        self.archive.write([Capture(*crawl, v.page, v.seen, v.raw) for v in visits if v.raw])
        for visit in visits:
            visit.raw = None

    def _write(self, visits: list[Visit]) -> list[list[Write]]:
        entries = [
            batch.Entry(v.page, v.seen, v.writes, None if v.cut_short else v.outcome)
            for v in visits
        ]
        stored = batch.write(self.session.ledger, entries)
        if self.session.crawl.epoch() != self.session.frontier.epoch:
            # The database was dropped, perhaps between this batch's items and its rows.
            self.worker.database_changed = True
            self.session.store.indexed.clear()
            stored = batch.write(self.session.ledger, entries)
        return stored

    def _settle(self, visits: list[Visit], stored: list[list[Write]]) -> None:
        counts = Counter(f"stored/{write.collection}" for writes in stored for write in writes)
        for visit, writes in zip(visits, stored, strict=True):
            self.worker.limit.settle(visit, len(writes))
            if visit.cut_short:
                self.worker.give_back(visit)
                continue
            self.worker.acknowledge(visit)
            counts[f"pages/{visit.outcome.state}"] += 1
            if len(writes) < len(visit.writes):
                logger.warning("%s: %s", visit.page.url, visit.outcome.reason)
        for name, count in counts.items():
            self.worker.crawler.stats.inc_value(name, count)
