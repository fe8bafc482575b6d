"""The item pipeline. It gathers items and finished pages into batches for the writer."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.signals import item_scraped

from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.visit import Visit, item_source
from albumcrawl.engine.pages.writer import Entry, Writer
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.signals import run_ended
from albumcrawl.engine.storage.items import Place
from albumcrawl.engine.storage.records import Fate
from albumcrawl.errors import Postponed
from albumcrawl.redact import without_secrets

logger = logging.getLogger(__name__)
#: How long items wait for company. Each batch costs MongoDB three writes to disk.
LINGER_SECONDS = 1
#: How often they look whether to go on waiting: while pages are in flight, and while none is.
BUSY_STEP, IDLE_STEP = 0.03, 0.25
BATCH = 100


class MongoPipeline:
    """If it `holds_items`, an item goes on to the feeds only once the store has had it."""

    def __init__(
        self,
        crawler: Crawler,
        writer: Writer,
        holdings: Holdings,
        lifetime: Lifetime,
        holds_items: bool,
    ) -> None:
        self._crawler, self._writer, self._holds_items = crawler, writer, holds_items
        self._holdings, self._lifetime = holdings, lifetime
        self._entries: dict[asyncio.Future[None], Entry] = {}
        self._pages: list[Visit] = []
        self._news = asyncio.Event()
        self._is_closing = False
        self._task: asyncio.Task[None] | None = None

    def listen(self) -> None:
        """Get items by signal, for an ITEM_PROCESSOR that does not load Scrapy's pipelines."""
        self.open_spider()
        self._crawler.signals.connect(self.process_item, item_scraped)
        self._crawler.signals.connect(self.close_spider, run_ended)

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
        # A project's last pipeline may return None, as if nothing came after it.
        stored = item if ItemAdapter.is_item(item) else place.item
        if not ItemAdapter.is_item(stored):
            return item
        written = asyncio.get_running_loop().create_future()
        self._entries[written] = entry = self._writer.entry(stored, visit, place)
        self._news.set()
        if visit:
            visit.output.writes.append(written)
        if not self._holds_items:
            return item
        await written
        if entry.result.fate in (Fate.WITHHELD, Fate.LEFT):
            raise DropItem(entry.result.reason or "the run is over", "DEBUG")
        return entry.item if stored is item else item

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
                for written, entry in entries.items():
                    _note_result(entry)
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


def _note_result(entry: Entry) -> None:
    if entry.visit:
        entry.visit.output.results.append((entry.write, entry.result))
    if entry.result.fate is Fate.REFUSED:
        source = entry.visit.page.public_url if entry.visit else "start()"
        logger.warning("%s: %s", without_secrets(source), entry.result.reason)
