"""The item pipeline. It stores items, and then their pages' rows, in batches."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from albumcrawl.engine.page import Page, State
from albumcrawl.engine.storage import copies, items, notices, records, sources
from albumcrawl.engine.storage.archive import Archive, Capture
from albumcrawl.engine.storage.records import STORED, Fate, Result, Write
from albumcrawl.engine.storage.store import Document
from albumcrawl.engine.visit import Visit, item_source
from albumcrawl.engine.worker import Worker
from albumcrawl.errors import Postponed
from albumcrawl.items import Record, digest, is_empty

#: How long items wait for company. Each batch costs MongoDB three writes to disk.
LINGER_SECONDS = 1
#: How often they look whether to go on waiting: while pages are in flight, and while none is.
BUSY_STEP, IDLE_STEP = 0.03, 0.25
BATCH = 100


@dataclass(slots=True)
class Entry:
    """An item that waits to be written."""

    item: Any
    visit: Visit | None
    write: Write
    done: asyncio.Future[None]
    result: Result = Result(Fate.LEFT)  # noqa: RUF009


class MongoPipeline:
    """An item goes on to feeds and later pipelines only once it is on disk."""

    def __init__(self, worker: Worker) -> None:
        self.worker, self.policy = worker, worker.plan.policy
        self.archive = Archive.of(worker.plan.config, self.policy.name)
        self._entries: list[Entry] = []
        self._pages: list[Visit] = []
        self._news = asyncio.Event()
        self._is_closing = False
        self._task: asyncio.Task[None] | None = None
        self._notices: notices.Notices | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        worker = Worker.of(crawler)
        worker.ending.pipeline = pipeline = cls(worker)
        return pipeline

    def open_spider(self) -> None:
        self._task = self.worker.spawn(self._run())

    async def close_spider(self) -> None:
        self._is_closing = True
        self._news.set()
        if self._task:
            await self._task
        self.archive.close()

    async def process_item(self, item: Any) -> Any:
        visit, place = item_source.get() or (None, items.Place())
        if visit and isinstance(visit.error, Postponed):
            raise DropItem("its page stays pending", "DEBUG")
        seen = visit.seen if visit else datetime.now(UTC)
        confirmed = not visit or self.worker.judge.is_confirmed(visit)
        if isinstance(item, Record):  # it is read once it has been reconciled
            write = Write(item.collection, None, {}, seen, item, confirmed=confirmed)
        else:
            fields = items.document(item)
            key = items.key(
                fields, visit.page if visit else None, place, visit.keys if visit else set()
            )
            write = Write(self.policy.name, key, fields, seen, None, place.is_shared, confirmed)
        entry = Entry(item, visit, write, asyncio.get_running_loop().create_future())
        self._entries.append(entry)
        self._news.set()
        await entry.done
        if visit:
            visit.results.append((entry.write, entry.result))
        if entry.result.fate not in STORED:
            level = "WARNING" if entry.result.fate is Fate.REFUSED and not visit else "DEBUG"
            raise DropItem(entry.result.reason or "the run is over", level)
        return entry.item

    def record(self, visit: Visit) -> None:
        """Write the row of a page whose items are stored, and then acknowledge the page."""
        if raw := visit.raw:
            crawl = self.worker.crawl.id, self.policy.pass_id
            self.archive.add(Capture(*crawl, visit.page, visit.seen, raw))
            visit.raw = None
        self._pages.append(visit)
        self._news.set()

    async def _run(self) -> None:
        while self._entries or self._pages or not self._is_closing:
            await self._news.wait()
            await self._linger()
            if not self._is_closing:
                self._news.clear()
            if entries := self._entries:
                self._entries = []
                await self._guarded(self._write_items, entries)
                for entry in entries:
                    entry.done.set_result(None)
                await asyncio.sleep(0.002)  # for their pages to follow
            if visits := self._pages:
                self._pages = []
                self.worker.loop.recorded(visits, await self._guarded(self._write_rows, visits))

    async def _guarded(self, write: Any, batch: Any) -> Any:
        """A batch that cannot be written is left, and so its pages stay pending."""
        with self.worker.failing_on_errors():
            return await self.worker.call(write, batch)
        return None

    async def _linger(self) -> None:
        """Wait for more, unless the crawl is waiting for these."""
        due, step = time.monotonic() + LINGER_SECONDS, BUSY_STEP
        while not self._is_closing and time.monotonic() < due:
            await asyncio.sleep(step)
            if self.worker.loop.waits_for_storage or len(self._entries) + len(self._pages) >= BATCH:
                return
            step = BUSY_STEP if self.worker.holdings.active else IDLE_STEP

    def _write_items(self, entries: list[Entry]) -> None:
        crawl, run = self.worker.crawl, self.worker.run
        for entry, item in zip(
            entries, self.policy.reconcile([entry.item for entry in entries]), strict=True
        ):
            if isinstance(item, Record):
                write = entry.write._replace(key=item.key, fields=item.document(), record=item)
                entry.item, entry.write = item, write
        wanted = [e for e in self._less_notices(entries) if run.limit.admit(e.item, e.write.key)]
        results = records.save(crawl.store, [entry.write for entry in wanted], run.start)
        self._count(wanted, results)
        for entry, result in zip(wanted, results, strict=True):
            entry.result = result
            if result.fate not in STORED:
                run.limit.withdraw(entry.write.key)
        if orphans := [entry for entry in wanted if not entry.visit]:
            self.policy.relate(_by_collection([(e.write, e.result) for e in orphans]))

    def _less_notices(self, entries: list[Entry]) -> list[Entry]:
        texts: list[tuple[str, Write, Page]] = []
        for entry in entries:
            visit, write = entry.visit, entry.write
            if visit and write.record and (fingerprint := write.record.fingerprint):
                visit.outcome.text = text = digest(visit.page.host, fingerprint)
                visit.outcome.record = write.collection, write.key
                texts.append((text, write, visit.page))
        if not texts:
            return entries
        self._notices = self._notices or notices.Notices(self.worker.crawl.ledger)
        found, deleted = self._notices.among(texts)
        for copy in deleted:
            self.worker.run.limit.withdraw(copy.key)
            self.worker.run.counts.subtract([f"stored/{copy.collection}", f"new/{copy.collection}"])
        self.worker.crawl.queue(replace(copy.page, force=True) for copy in deleted if copy.page)
        refused = {id(write) for text, write, _ in texts if text in found}
        for entry in entries:
            if id(entry.write) in refused:
                entry.result = Result(Fate.SPOILS, notices.REASON)
        return [entry for entry in entries if id(entry.write) not in refused]

    def _count(self, entries: Sequence[Entry], results: Sequence[Result]) -> None:
        counts = self.worker.run.counts
        for entry, (fate, *_) in zip(entries, results, strict=True):
            if fate in STORED and fate is not Fate.AGAIN:
                name, fields = entry.write.collection, entry.write.fields
                counts.update([f"stored/{name}", f"{fate}/{name}", f"items/{name}"])
                if entry.write.record or len(counts) < 1000:  # names may be data, and endless
                    for field, value in fields.items():
                        counts[f"fields/{name}/{field}"] += not is_empty(value)

    def _write_rows(self, visits: list[Visit]) -> int:
        """Returns MongoDB's count of writes, or 0 if it has lost what was written before."""
        self.archive.write()
        crawl = self.worker.crawl
        stored = _by_collection([each for visit in visits for each in visit.results])
        if not (visits := [visit for visit in visits if self.worker.loop.keeps_row(visit)]):
            self.policy.relate(stored)
            return -1
        rows = [crawl.ledger.row(visit.page, visit.outcome, visit.seen) for visit in visits]
        crawl.ledger.write(rows)
        self.policy.relate(stored | {"pages": rows})
        copies.save(crawl.ledger, [(visit.page, visit.copy) for visit in visits if visit.copy])
        crawl.once.settle(rows)
        crawl.sources.note(_news(visit) for visit in visits if visit.page.source)
        if not (writes := crawl.count_write()):
            crawl.ledger.forget(rows)  # their items may be gone
        return writes


def _news(visit: Visit) -> sources.News:
    outcome, is_seed = visit.outcome, visit.page.is_seed
    gave = is_seed and not outcome.location and bool(visit.leads_on or outcome.items)
    is_bad = is_seed and outcome.state is not State.DONE and not gave
    is_new = any(result.fate is Fate.NEW for _, result in visit.results)
    return sources.News(
        visit.page.source, visit.seen, gave, outcome.reason if is_bad else None, is_new
    )


def _by_collection(results: Sequence[tuple[Write, Result]]) -> dict[str, list[Document]]:
    stored: dict[str, list[Document]] = {}
    for write, result in results:
        if result.fate in STORED:
            stored.setdefault(write.collection, []).append(write.fields | {"_id": write.key})
    return stored
