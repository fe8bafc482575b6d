"""Reads the spider's `start()` for each pass."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from twisted.python.failure import Failure

from albumcrawl.engine.frontier.frontier import CHUNK
from albumcrawl.engine.page import Page, short_name
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.intake import Intake
from albumcrawl.engine.pages.requests import Source
from albumcrawl.engine.process import internals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.process.sites import Sites
from albumcrawl.errors import Fatal
from albumcrawl.items import digest
from albumcrawl.links import Links
from albumcrawl.redact import without_secrets
from albumcrawl.spider import Rerun

logger = logging.getLogger(__name__)
#: `start()` may be endless, so it is read no further while this many pages are pending.
MAX_PENDING = 200_000
#: Of seeds that may be endless, this many count as sources.
MAX_SOURCES = 1000


class Seeds:
    def __init__(
        self,
        crawler: Crawler,
        policy: Policy,
        intake: Intake,
        sites: Sites,
        holdings: Holdings,
        lifetime: Lifetime,
    ) -> None:
        self._crawler, self._policy, self._intake, self._sites = crawler, policy, intake, sites
        self._holdings, self._lifetime = holdings, lifetime
        self._reader: asyncio.Task[None] | None = None
        self._repeats = Counter[bytes]()
        #: How many the latest reading has given.
        self.count = 0
        #: Seeds that may share objects. They wait until `start()` does, to be looked at together.
        self._together: list[Links | Request] = []

    @property
    def are_coming(self) -> bool:
        """Whether `start()` is being read, and is not waiting for the queue to shrink."""
        is_read = self._reader is not None and not self._reader.done()
        return bool(self._together) or (is_read and not self._is_held_up)

    @property
    def _is_held_up(self) -> bool:
        return self._holdings.batch.pending >= MAX_PENDING and not self._policy.has_listed_seeds

    async def read(self) -> None:
        """Begin to read the seeds. The first thousand are in the outbox on return."""
        self.stop_reading()
        self._reader = self._lifetime.spawn(self._lifetime.retry_until_store_is_back(self._read))
        await asyncio.sleep(0)

    def stop_reading(self) -> None:
        if self._reader:
            self._reader.cancel()

    async def _read(self) -> None:
        holdings = self._holdings
        self._repeats, self._together, self._sites.sources = Counter(), [], {}
        self.count = 0
        try:
            seeds = await self._crawler.engine.scraper.spidermw.process_start()
            assert seeds
            async for seed in seeds:
                if self._lifetime.is_stopping:
                    break
                if isinstance(seed, Links | Request):
                    self._take(seed)
                elif seed is not None:
                    await self._deliver(seed)
                holdings.news.set()
                while self._has_enough_unsent or self._is_held_up:
                    await asyncio.sleep(0.01)
        except (Fatal, CloseSpider):
            raise
        except Exception as error:  # as in Scrapy, the seeds so far are still crawled
            self._report(error)
        finally:
            self.hand_over()
            self._repeats.clear()
            holdings.news.set()

    @property
    def _has_enough_unsent(self) -> bool:
        return len(self._holdings.outbox.seeds) >= CHUNK or len(self._together) >= MAX_PENDING

    def _take(self, seed: Links | Request) -> None:
        self._together.append(seed)
        self.count += 1
        if len(self._together) == 1 and self._intake.stands_alone(seed):
            self.hand_over()

    def hand_over(self) -> None:
        """Put the seeds that have been read into the outbox."""
        together, self._together = self._together, []
        if together and not self._lifetime.is_stopping:
            self._holdings.outbox.seeds += map(self._for_this_pass, self.pages(together))

    def _report(self, error: Exception) -> None:
        crawler, name = self._crawler, type(error).__name__
        logger.exception("Error while reading start items and requests: %s", error)
        crawler.signals.send_catch_log(
            signals.spider_error, failure=Failure(), response=None, spider=crawler.spider
        )
        crawler.stats.inc_value("spider_exceptions/count")
        crawler.stats.inc_value(f"spider_exceptions/{name}")
        self._lifetime.run.error = Fatal(f"start() raised {name}: {error}", "start_error")
        self._lifetime.run.error.is_logged = True

    async def _deliver(self, item: Any) -> None:
        scraper = self._crawler.engine.scraper
        deliver = partial(scraper.start_itemproc_async, item, response=None)
        internals.run_in_scraper(self._crawler, deliver)
        while scraper.slot and len(scraper.slot.active) >= CHUNK:
            await asyncio.sleep(0.01)

    def pages(self, seeds: Sequence[Links | Request]) -> list[Page]:
        """The pages of these seeds. The user gave them, so they may be private."""
        pages = list(self._intake.pages(seeds, Source(), None))
        for page in pages:
            page.private = page.is_seed = True
            self._sites.add_named(page.host)
        return pages

    def _for_this_pass(self, page: Page) -> Page:
        """Make a seed a source, and one that is queued once though every worker reads it."""
        hooks, sources = self._policy.hooks, self._sites.sources
        is_listed = self._policy.has_listed_seeds
        is_endless = hooks.rerun is Rerun.CONTINUE
        if page.force and not is_listed:
            self._repeats[page.digest()] += 1
            page.salt = f" start {self._repeats[page.digest()]} {hooks.pass_id * is_endless}"
        page.force = bool(page.owner)  # no other worker can have queued our stub
        if not is_listed:
            page.first, page.behind = self._holdings.has_leftovers, 0
        if hooks.rerun is Rerun.WHEN_FINISHED:
            page.of_pass = short_name(hooks.pass_id)
        has_room = is_listed or len(sources) < MAX_SOURCES
        is_read_again = not (is_endless or page.meta.get("guess") or page.meta.get("file"))
        if hooks.watch_sources and has_room and is_read_again:
            name = str((is_listed and page.meta.get("source")) or page.public_url)
            page.source = digest(name)[:8]
            sources[page.source] = without_secrets(name), page.host
        return page
