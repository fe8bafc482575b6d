"""A crawl's two stores, and the steps that keep them true to each other. Every call blocks."""

import itertools
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

from scrapy import Request

from albumcrawl.batches import chunks
from albumcrawl.config import Config
from albumcrawl.frontier.connection import Server
from albumcrawl.frontier.crawl import CHUNK, Frontier
from albumcrawl.links import Links
from albumcrawl.page import Page, pages_of
from albumcrawl.spider import FrontierSpider, Rerun
from albumcrawl.storage.crawls import Crawl
from albumcrawl.storage.ledger import QUEUE_FULL, Ledger
from albumcrawl.storage.store import Document, Store

logger = logging.getLogger(__name__)


class Session:
    def __init__(
        self, config: Config, store: Store, server: Server, spider: str, crawl_id: str
    ) -> None:
        self.config, self.store = config, store
        self.crawl = Crawl(store, crawl_id)
        self.ledger = Ledger(store, spider, crawl_id)
        self.frontier = Frontier(server, config, crawl_id)

    def attach(self) -> bool:
        """Find the frontier that belongs to this database. False if the crawl has never run."""
        self.frontier.epoch = self.crawl.epoch() or ""
        return bool(self.frontier.epoch)

    def register(self, arguments: Document) -> None:
        self.store.indexed.clear()  # the database may have been dropped
        known = self.attach()
        self.frontier.epoch = self.crawl.register(self.ledger.spider, arguments)
        self.ledger.prepare()
        if not known:
            self.frontier.forget_other_epochs()

    def queue(self, pages: Sequence[Page]) -> int:
        """Queue the new ones among `pages`, or record why not. Returns how many were queued."""
        queued, overflow = self.frontier.add(self.ledger.unfetched(pages))
        if overflow:
            self.ledger.set_aside(overflow)
        return queued

    def requeue(self, query: Document, most: int | None = None) -> int:
        """Make the pages of these ledger rows pending again."""
        rows = self.ledger.rows(query | {"request": {"$ne": None}}, ["request", "last_seen"])
        count = 0
        for chunk in chunks(itertools.islice(rows, most), CHUNK):
            self.frontier.add([replace(Page.loads(row["request"]), force=True) for row in chunk])
            self.ledger.forget(chunk)
            count += len(chunk)
        return count

    def reopen(self, pages: Sequence[Page]) -> None:
        """Make pages that were recorded as visited pending again."""
        self.frontier.add([replace(page, force=True) for page in pages])
        self.ledger.forget_pages(pages)

    def queue_overflow(self) -> int:
        query = {"state": "skipped", "reason": QUEUE_FULL}
        return self.requeue(query, self.config.FRONTIER_MAX_PENDING or None)

    def begin_pass(self, spider: FrontierSpider) -> None:
        """Fill an empty seen set. Several workers may do this at once, or die halfway."""
        self.frontier.mark_seen(page.seen_digest for page in self.frontier.pending_pages())
        if spider.rerun is Rerun.CONTINUE:
            if self.ledger.first():
                self._rebuild(spider)
        else:
            failed = self.ledger.rows({"state": "failed", "once": {"$exists": True}}, ["request"])
            self._queue_all(Page.loads(row["request"]) for row in failed if row["request"])

    def _rebuild(self, spider: FrontierSpider) -> None:
        logger.info("Redis has lost this crawl's frontier. Rebuilding it from MongoDB.")
        # Lists and redirects stored nothing but led on, so they are read again.
        only_links = {"state": "done", "items": 0}
        settled = self.ledger.rows({"$nor": [only_links]}, ["_id"])
        self.frontier.mark_seen(map(self.ledger.digest, settled))
        if row := self.ledger.first({"state": "done", "items": {"$gt": 0}}):
            self.frontier.set_canary(Page(row["url"], row["callback"]))
        again = self.ledger.rows(only_links, ["request"])
        self._queue_all(Page.loads(row["request"]) for row in again if row["request"])
        self._queue_all(self.crawl.seeds())
        self.queue_links(spider, spider.stored_links())

    def queue_links(self, spider: FrontierSpider, links: Iterable[Links | Request]) -> int:
        return self._queue_all(page for source in links for page in pages_of(source, spider))

    def _queue_all(self, pages: Iterable[Page]) -> int:
        return sum(map(self.queue, chunks(pages, CHUNK)))

    def queue_seeds(self, spider: FrontierSpider, seeds: Iterable[Links | Request]) -> int:
        pages = [
            page.changed(private=True) for source in seeds for page in pages_of(source, spider)
        ]
        for page in pages:
            page.force = False  # every worker brings the same seeds
        if spider.rerun is Rerun.CONTINUE:
            self.crawl.keep_seeds(pages)
        return self.queue(pages)
