"""The item pipeline. It gathers items and finished pages into batches for the writer."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.visit import Visit, item_source
from albumcrawl.engine.pages.writer import Entry, Writer
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.storage.items import Place
from albumcrawl.engine.storage.records import STORED, Fate
from albumcrawl.errors import Postponed

#: How long items wait for company. Each batch costs MongoDB three writes to disk.
LINGER_SECONDS = 1
#: How often they look whether to go on waiting: while pages are in flight, and while none is.
BUSY_STEP, IDLE_STEP = 0.03, 0.25
BATCH = 100


class MongoPipeline:
    """An item goes on to feeds and later pipelines only once it is on disk."""

    def __init__(
        self, crawler: Crawler, writer: Writer, holdings: Holdings, lifetime: Lifetime
    ) -> None:
        self._crawler, self._writer = crawler, writer
        self._holdings, self._lifetime = holdings, lifetime
        self._entries: dict[asyncio.Future[None], Entry] = {}
        self._pages: list[Visit] = []
        self._news = asyncio.Event()
        self._is_closing = False
        self._task: asyncio.Task[None] | None = None

    def open_spider(self) -> None:
        self._task = self._lifetime.spawn(self._run())

    async def close_spider(self) -> None:
        self._is_closing = True
        self._news.set()
        if self._task:
            await self._task
        self._writer.archive.close()

    async def process_item(self, item: Any) -> Any:
        visit, place = item_source.get() or (None, Place())
        if visit and isinstance(visit.error, Postponed):
            raise DropItem("its page stays pending", "DEBUG")
        written = asyncio.get_running_loop().create_future()
        self._entries[written] = entry = self._writer.entry(item, visit, place)
        self._news.set()
        await written
        if visit:
            visit.output.results.append((entry.write, entry.result))
        if entry.result.fate not in STORED:
            level = "WARNING" if entry.result.fate is Fate.REFUSED else "DEBUG"
            raise DropItem(entry.result.reason or "the run is over", level)
        return entry.item

    def wants_another_answer(self, visit: Visit) -> bool:
        """Whether an item of the page was withheld that a second answer might allow."""
        results = visit.output.results
        return any(got.fate is Fate.WITHHELD and not write.confirmed for write, got in results)

    def record(self, visit: Visit) -> None:
        """Have the page's row written, and then the page acknowledged."""
        self._writer.finish(visit)
        self._pages.append(visit)
        self._news.set()

    async def _run(self) -> None:
        while self._entries or self._pages or not self._is_closing:
            await self._news.wait()
            await self._linger()
            if not self._is_closing:
                self._news.clear()
            if entries := self._entries:
                self._entries = {}
                await self._write(self._writer.write_items, list(entries.values()))
                for written in entries:
                    written.set_result(None)
                await asyncio.sleep(0.002)  # for their pages to follow
            if visits := self._pages:
                self._pages = []
                self._acknowledge(visits, await self._write(self._writer.write_rows, visits))

    async def _write(self, write: Callable[[Any], Any], batch: Any) -> Any:
        """Write a batch. None if it could not be written: its pages then stay pending."""
        with self._lifetime.failing_on_errors():
            return await self._lifetime.call_store(write, batch)
        return None

    def _acknowledge(self, visits: list[Visit], writes: int | None) -> None:
        """`writes` is None if their rows were not written, and 0 if the database is another."""
        if writes == 0:
            self._holdings.has_database_changed = True
        for visit in visits:
            if writes:
                self._lifetime.run.counts[f"pages/{visit.outcome.state}"] += 1
                self._holdings.acknowledge(visit, writes)
            else:
                self._holdings.ask_again(visit)

    async def _linger(self) -> None:
        """Wait for more to write, unless the crawl is waiting for what we have."""
        due, step = time.monotonic() + LINGER_SECONDS, BUSY_STEP
        while not self._is_closing and time.monotonic() < due:
            await asyncio.sleep(step)
            if self._is_urgent():
                return
            step = BUSY_STEP if self._holdings.active else IDLE_STEP

    def _is_urgent(self) -> bool:
        holdings, scraper = self._holdings, self._crawler.engine.scraper.slot
        is_more_coming = holdings.active or holdings.outbox.links or holdings.expects_more
        return (
            len(self._entries) + len(self._pages) >= BATCH
            or not is_more_coming
            or (scraper is not None and scraper.needs_backout())
            # The sooner these are done, the less often the same pages are blamed for a death.
            or any(visit.lease.deaths for visit in holdings.storing)
        )
