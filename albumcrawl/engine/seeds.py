"""Reads the spider's `start()` for each pass, and knows which sites the user named."""

import asyncio
import logging
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.exceptions import CloseSpider

from albumcrawl.engine import internals
from albumcrawl.engine.frontier.frontier import CHUNK
from albumcrawl.engine.page import Page
from albumcrawl.engine.requests import pages_of
from albumcrawl.errors import Fatal
from albumcrawl.items import digest
from albumcrawl.links import Links
from albumcrawl.spider import Rerun

if TYPE_CHECKING:
    from albumcrawl.engine.worker import Worker

logger = logging.getLogger(__name__)
#: `start()` may be endless, so it is read no further while this many pages are pending.
MAX_PENDING = 200_000
#: With more named sites than this, the crawl is of a list, and no one of them is its main site.
FEW_SITES = 100
#: The seeds of an ordinary spider that count as sources.
MAX_PLAIN_SOURCES = 1000


class Seeds:
    def __init__(self, worker: "Worker") -> None:
        self.worker, self.policy = worker, worker.plan.policy
        self._sites: set[str] = set()
        #: The name and host of each of this pass's sources, by key.
        self.sources: dict[str, tuple[str, str]] = {}
        self._reader: asyncio.Task[None] | None = None
        self._repeats = Counter[bytes]()

    def names(self, host: str) -> bool:
        """Whether the user named this site."""
        return self.policy.owns_seeds and host.removeprefix("www.") in self._sites

    def is_main(self, host: str) -> bool:
        """Whether it is the spider's own site, or one of the few that the user named."""
        return host in self.policy.own_hosts or (len(self._sites) <= FEW_SITES and self.names(host))

    def follow(self, page: Page, target: Page) -> None:
        """A named site that has moved is still the named site."""
        target.is_seed = page.is_seed
        if page.is_seed:
            self._sites.add(target.host.removeprefix("www."))

    @property
    def is_reading(self) -> bool:
        return self._reader is not None and not self._reader.done()

    @property
    def is_held_up(self) -> bool:
        return self.worker.loop.batch.pending >= MAX_PENDING

    async def read(self) -> None:
        """Begin to read the seeds. The first thousand are in the outbox on return."""
        self.stop_reading()
        self._reader = self.worker.spawn(self.worker.patiently(self._read))
        await asyncio.sleep(0)

    def stop_reading(self) -> None:
        if self._reader:
            self._reader.cancel()

    async def _read(self) -> None:
        worker, holdings = self.worker, self.worker.holdings
        self._repeats, self.sources = Counter(), {}
        try:
            async for seed in await internals.start(worker.crawler):
                if isinstance(seed, Links | Request):
                    holdings.outbox.seeds += map(self._once_a_pass, self.pages(seed))
                elif seed is not None and not worker.is_stopping:
                    await self._deliver(seed)
                holdings.news.set()
                while len(holdings.outbox.seeds) >= CHUNK or (self.is_held_up and self._is_plain):
                    await asyncio.sleep(0.01)
        except (Fatal, CloseSpider):
            raise
        except Exception as error:  # as in Scrapy, the seeds so far are still crawled
            logger.exception("Error while reading start()")
            worker.crawler.stats.inc_value(f"spider_exceptions/{type(error).__name__}")
            worker.run.error = Fatal(
                f"start() raised {type(error).__name__}: {error}", "start_error"
            )
        finally:
            self._repeats.clear()
            holdings.news.set()

    @property
    def _is_plain(self) -> bool:
        return self.policy is not self.worker.spider

    async def _deliver(self, item: Any) -> None:
        scraper = self.worker.crawler.engine.scraper
        deliver = partial(scraper.start_itemproc_async, item, response=None)
        internals.scrape(self.worker.crawler, deliver)
        while scraper.slot and len(scraper.slot.active) >= CHUNK:
            await asyncio.sleep(0.01)

    def pages(self, seed: Links | Request) -> list[Page]:
        """The user gave these, so they may be private."""
        pages = list(pages_of(seed, self.worker.spider))
        for page in pages:
            page.private = page.is_seed = True
            self._sites.add(page.host.removeprefix("www."))
        return pages

    def _once_a_pass(self, page: Page) -> Page:
        """Every worker reads the seeds, so even a `dont_filter` one is queued once in a pass."""
        is_endless = self.policy.rerun is Rerun.CONTINUE
        if page.force and self._is_plain:
            self._repeats[page.digest()] += 1
            page.salt = f" start {self._repeats[page.digest()]} {self.policy.pass_id * is_endless}"
        page.force = False
        has_room = not self._is_plain or len(self.sources) < MAX_PLAIN_SOURCES
        if self.policy.watch_sources and has_room and not (is_endless or page.meta.get("guess")):
            name = page.meta.get("source") if not self._is_plain else None
            page.source = digest(name := str(name or page.public_url))[:8]
            self.sources[page.source] = name, page.host
        return page
