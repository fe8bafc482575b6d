"""A crawl's two stores, and the steps that keep them true to each other. Every call blocks."""

import itertools
import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

from albumcrawl.engine.crawl.stores import Stores
from albumcrawl.engine.frontier.frontier import CHUNK, Frontier
from albumcrawl.engine.page import Page, State
from albumcrawl.engine.storage.crawls import CrawlRecord
from albumcrawl.engine.storage.ledger import QUEUE_FULL, Ledger, Proof, on_hosts
from albumcrawl.engine.storage.once import Once
from albumcrawl.engine.storage.sources import Sources
from albumcrawl.engine.storage.store import Document, Store
from albumcrawl.spider import Rerun
from albumcrawl.utils.batches import chunks

logger = logging.getLogger(__name__)
#: An endless crawl, and one that stays, ask again for confirmed bad news only this far apart.
ASK_AGAIN_AFTER = timedelta(hours=1)


class Crawl:
    """The stores are connected to when they are first used."""

    def __init__(self, stores: Stores, spider: str, crawl_id: str) -> None:
        self.id, self.config, self._spider, self._stores = crawl_id, stores.config, spider, stores
        self._writes, self.is_connected = 0, False

    def connect(self) -> None:
        """Reach both stores now. Private ones are installed and started if need be."""
        self.is_connected = bool(self.frontier)

    @property
    def store(self) -> Store:
        return self._stores.store

    @cached_property
    def record(self) -> CrawlRecord:
        return CrawlRecord(self.store, self.id)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.store, self._spider, self.id)

    @property
    def once(self) -> Once:
        return Once(self.ledger)

    @property
    def sources(self) -> Sources:
        return Sources(self.ledger)

    @cached_property
    def frontier(self) -> Frontier:
        # The epoch ties the frontier to this database. It is empty if the crawl has never run.
        epoch = self.record.epoch() or ""
        frontier = Frontier(self._stores.server, self.config, self.id)
        frontier.epoch = epoch
        return frontier

    @cached_property
    def collection(self) -> str:
        """Where the items go that are no `Record`."""
        name = self.record.claim_collection(self._spider, self._stores.is_projects_database)
        if (whole := self.store.collection(name).name) != self._spider:
            logger.info("Items go to the collection %r, to keep clear of others.", whole)
        return name

    def register(self, arguments: Document) -> None:
        """Record that the crawl runs. A dropped or restored database gets a new frontier."""
        self.store.indexed.clear()
        known = self.frontier.epoch
        self.frontier.epoch = self.record.register(self.ledger.spider, arguments)
        self._writes = self.frontier.writes()
        if not self.count_write():
            self.frontier.epoch, self._writes = self.record.epoch() or "", 0
        self.ledger.prepare()
        if self.frontier.epoch != known:
            self.frontier.forget_other_epochs()

    def count_write(self) -> int:
        """Count a write. Returns the count, or 0 if MongoDB has lost what was written to it."""
        before = self._writes  # read first, as two threads call this
        epoch, writes = self.record.count_write()
        if epoch != self.frontier.epoch:
            return 0
        if writes <= before:
            logger.warning("MongoDB has gone back in time, as after restoring a backup.")
            self.record.leave_epoch(epoch)
            return 0
        self._writes = max(self._writes, writes)
        return writes

    def reset(self) -> None:
        self.frontier.epoch = self.record.reset()
        self.frontier.forget_other_epochs()

    def resumes(self, rerun: Rerun) -> bool:
        """Whether a run would go on from an earlier one."""
        overview = self.frontier.overview()
        goes_on = rerun is Rerun.CONTINUE and self.ledger.first()
        return bool(goes_on or overview.pending or overview.leased)

    def queue(self, pages: Iterable[Page], are_owed: bool = False) -> int:
        """Queue the new ones among `pages`. Returns how many were queued.

        What a full queue turns away waits in the ledger, unless it holds a secret: that cannot
        be stored, and so goes into the queue all the same.
        """
        count = 0
        for chunk in chunks(pages, CHUNK):
            queued, overflow = self.frontier.add(self.once.wanted(chunk, are_owed))
            secret = [page for page in overflow if not page.for_storage()]
            self.ledger.set_aside([page for page in overflow if page.for_storage()])
            count += queued + self.frontier.add(secret, is_capped=False)[0]
        return count

    def requeue(self, query: Document, most: int | None = None, keeps_count: bool = False) -> int:
        """Make the pages of these rows pending again. `keeps_count` is of their passes so far."""
        fields = ["request", "status", "last_seen", *["passes"] * keeps_count]
        rows = self.ledger.rows({"request": {"$ne": None}} | query, fields)
        count = 0
        for chunk in chunks(itertools.islice(rows, most), CHUNK):
            pages = [replace(page, force=True) for page in _pages(chunk)]
            self.frontier.refund(itertools.compress(pages, (row["status"] for row in chunk)))
            self.frontier.add(pages)
            self.ledger.forget(chunk)
            count += len(chunk)
        return count

    def guess_again(self, host: str) -> None:
        """Requeue this pass's fruitless guesses on a host, and what their budgets turned away."""
        rows = {"pass": self.ledger.pass_id} | on_hosts(host)
        self.requeue(rows | {"items": 0, "request": {"$regex": '"guess"'}})
        self.requeue(
            rows | {"state": State.SKIPPED, "status": None, "request": {"$regex": '"budgets"'}}
        )

    def queue_leftovers(self, rerun: Rerun, sick_hosts: Collection[str], waits: bool) -> int:
        """Queue what waits for the end of a pass, but not for these hosts. Returns how many.

        That is what a full queue turned away, and else what earlier passes left open and no
        list has led to in this one. If it `waits`, that is not asked for again too soon.
        """
        healthy = {"$nor": [on_hosts(*sick_hosts)]} if sick_hosts else {}
        overflow = {"state": State.SKIPPED, "reason": QUEUE_FULL}
        count = self.requeue(overflow | healthy, self.config.FRONTIER_MAX_PENDING or None)
        if count or rerun is Rerun.CONTINUE:
            return count
        query = self.ledger.left_open() | healthy | (_rested() if waits else {})
        rows = self.ledger.rows(query, ["request", "passes"])
        return self.queue(self.once.close_settled(list(_pages(rows))))

    def begin_pass(self, rerun: Rerun, blank: bool, stored_links: Iterable[Page] | None) -> None:
        """Prepare the frontier for a pass. Several workers may do this, or die halfway.

        `blank` says that the seen set is new. `stored_links` are those of the spider's records.
        """
        if blank:
            queued = itertools.chain(self.frontier.leased_pages(), self.frontier.pending_pages())
            self.frontier.mark_seen(page.seen_digest for page in queued)
        self.queue(self.once.owed(), are_owed=True)
        if rerun is not Rerun.CONTINUE:
            return
        if blank and self.ledger.first():
            self._rebuild(stored_links)
        is_due = {"$or": [{"proof": Proof.NONE}, _rested()]}
        self.requeue({"$and": [self.ledger.left_open(), is_due]}, keeps_count=True)

    def _rebuild(self, stored_links: Iterable[Page] | None) -> None:
        logger.info("Redis lacks this crawl's frontier. Rebuilding it from MongoDB.")
        # Without stored links, only fetching the pages again can show where they lead.
        if stored_links is not None:
            # Lists and redirects stored nothing but led on, so they are read again.
            no_items = {"state": State.DONE, "items": 0}
            settled = self.ledger.rows({"$nor": [no_items]}, ["_id"])
            self.frontier.mark_seen(map(self.ledger.digest, settled))
            self.queue(_pages(self.ledger.rows(no_items, ["request"])))
        self.queue(self.record.seeds())
        self.queue(stored_links or ())

    def queue_seeds(self, seeds: Sequence[Page], rerun: Rerun) -> None:
        if rerun is Rerun.CONTINUE:
            self.record.keep_seeds(seeds)
        # Each page that goes first goes before the last one that did.
        self.queue(seeds[::-1] if all(seed.first for seed in seeds) else seeds)


def _rested() -> Document:
    return {"last_seen": {"$lt": datetime.now(UTC) - ASK_AGAIN_AFTER}}


def _pages(rows: Iterable[Document]) -> Iterator[Page]:
    """The pages that these rows record, less those that held a secret."""
    for row in rows:
        if row["request"]:
            yield replace(Page.loads(row["request"]), passes=row.get("passes", 0))
