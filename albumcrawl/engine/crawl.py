"""A crawl's two stores, and the steps that keep them true to each other. Every call blocks."""

import itertools
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from scrapy import Request

from albumcrawl.engine.frontier.frontier import CHUNK, Frontier
from albumcrawl.engine.page import Page, State
from albumcrawl.engine.requests import pages_of
from albumcrawl.engine.storage.crawls import CrawlRecord
from albumcrawl.engine.storage.ledger import QUEUE_FULL, Ledger, Proof, on_host
from albumcrawl.engine.storage.once import Once
from albumcrawl.engine.storage.sources import Sources
from albumcrawl.engine.storage.store import Document
from albumcrawl.engine.stores import Stores
from albumcrawl.links import Links
from albumcrawl.spider import FrontierSpider, Rerun
from albumcrawl.utils.batches import chunks

logger = logging.getLogger(__name__)
#: An endless crawl has no next pass, so a later run gets the second answer that a page lacks.
SECOND_ANSWER_AFTER = timedelta(hours=1)
_DOUBTED = {"proof": {"$in": [Proof.NONE, Proof.ONE_ANSWER]}}
_UNPAID = {"state": State.SKIPPED, "status": None, "request": {"$regex": '"budgets"'}}


class Crawl:
    def __init__(self, stores: Stores, spider: str, crawl_id: str) -> None:
        self.id, self.config, self.store = crawl_id, stores.config, stores.store
        self.record = CrawlRecord(self.store, crawl_id)
        self.ledger = Ledger(self.store, spider, crawl_id)
        self.once, self.sources = Once(self.ledger), Sources(self.ledger)
        self.frontier = Frontier(stores.server, self.config, crawl_id)
        # The epoch ties the frontier to this database. It is empty if the crawl has never run.
        self.frontier.epoch = self.record.epoch() or ""
        self._writes = 0

    def register(self, arguments: Document) -> None:
        """Begin or go on. A database that was dropped or restored gets a new frontier."""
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
        """A growing number, or 0 if MongoDB no longer has all that was written to it."""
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

    def queue(self, pages: Iterable[Page]) -> int:
        """Queue the new ones among `pages`, or record why not. Returns how many were queued."""
        count = 0
        for chunk in chunks(pages, 10 * CHUNK):
            queued, overflow = self.frontier.add(self.once.wanted(chunk))
            self.ledger.set_aside(overflow)
            count += queued
        return count

    def queue_links(self, spider: FrontierSpider, links: Iterable[Links | Request]) -> int:
        return self.queue(page for wanted in links for page in pages_of(wanted, spider))

    def requeue(self, query: Document, most: int | None = None, answers: int = 0) -> int:
        """Make the pages of these rows pending again."""
        fields = ["request", "status", "last_seen"]
        rows = self.ledger.rows({"request": {"$ne": None}} | query, fields)
        count = 0
        for chunk in chunks(itertools.islice(rows, most), CHUNK):
            pages = [Page.loads(row["request"]) for row in chunk]
            self.frontier.refund(itertools.compress(pages, (row["status"] for row in chunk)))
            self.frontier.add([replace(page, force=True, answers=answers) for page in pages])
            self.ledger.forget(chunk)
            count += len(chunk)
        return count

    def ask_again(self, hosts: Iterable[str]) -> int:
        """Requeue this pass's pages on these hosts whose bad news rests on one answer or none.

        That news may have used up budgets, so the pages that those turned away follow.
        """
        count = 0
        for host in hosts:
            rows = {"pass": self.ledger.pass_id} | on_host(host)
            if doubted := self.requeue(rows | _DOUBTED, answers=1):
                count += doubted + self.requeue(rows | _UNPAID)
        return count

    def queue_overflow(self) -> int:
        query = {"state": State.SKIPPED, "reason": QUEUE_FULL}
        return self.requeue(query, self.config.FRONTIER_MAX_PENDING or None)

    def begin_pass(self, policy: FrontierSpider, blank: bool) -> None:
        """Queue what earlier passes left open. Several workers may do this, or die halfway."""
        if blank:
            self.frontier.mark_seen(page.seen_digest for page in self.frontier.pending_pages())
        self.queue(self.once.due())
        if policy.rerun is not Rerun.CONTINUE:
            return
        if blank and self.ledger.first():
            self._rebuild(policy)
        earlier = {"pass": {"$ne": self.ledger.pass_id}}
        self.requeue(earlier | {"proof": Proof.NONE})
        old = {"last_seen": {"$lt": datetime.now(UTC) - SECOND_ANSWER_AFTER}}
        self.requeue(earlier | old | {"proof": Proof.ONE_ANSWER}, answers=1)

    def _rebuild(self, policy: FrontierSpider) -> None:
        logger.info("Redis lacks this crawl's frontier. Rebuilding it from MongoDB.")
        # Without `stored_links`, only fetching the pages again can show where they lead.
        if type(policy).stored_links is not FrontierSpider.stored_links:
            # Lists and redirects stored nothing but led on, so they are read again.
            only_links = {"state": State.DONE, "items": 0}
            settled = self.ledger.rows({"$nor": [only_links]}, ["_id"])
            self.frontier.mark_seen(map(self.ledger.digest, settled))
            self.queue(filter(None, map(Ledger.page, self.ledger.rows(only_links, ["request"]))))
        self.queue(self.record.seeds())
        self.queue_links(policy, policy.stored_links())

    def queue_seeds(self, seeds: Sequence[Page], rerun: Rerun) -> None:
        if rerun is Rerun.CONTINUE:
            self.record.keep_seeds(seeds)
        self.queue(seeds)
