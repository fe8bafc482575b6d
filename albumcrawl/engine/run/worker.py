"""Opens a worker's stores before its loop starts, and closes the worker after it has stopped."""

from typing import Protocol

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.process import internals, system
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.errors import BadInput, Fatal
from albumcrawl.spider import FrontierSpider


class Supply(Protocol):
    """Where a worker's pages come from: the frontier, or the archive."""

    @property
    def is_idle(self) -> bool: ...

    def start(self) -> None: ...

    async def stop(self) -> None: ...


class Worker:
    def __init__(
        self,
        crawler: Crawler,
        crawl: Crawl,
        hooks: FrontierSpider,
        supply: Supply,
        lifetime: Lifetime,
    ) -> None:
        self._crawler, self._crawl, self._hooks = crawler, crawl, hooks
        self.supply, self._lifetime = supply, lifetime
        crawler.signals.connect(self._close_if_failed, signals.spider_opened)

    async def open(self) -> None:
        internals.disable_scrapy_delay(self._crawler)
        # Scrapy would start CONCURRENT_ITEMS tasks for each page, and `Delivery` leaves them idle.
        self._crawler.engine.scraper.concurrent_items = 1
        system.raise_file_limit()
        try:
            await system.in_daemon_thread(self._connect)
        except Fatal as error:
            self._lifetime.run.fail(error)

    def _connect(self) -> None:
        crawl, settings = self._crawl, self._crawler.settings
        crawl.connect()
        self._hooks.records = crawl.store
        if settings.getbool("SCHEDULER_FLUSH_ON_START"):
            crawl.reset()
        if (file := system.file_to_replace(settings)) and crawl.resumes(self._hooks.rerun):
            raise BadInput(
                f"-O would replace {file} with this run's items alone, and this crawl resumes an "
                f"earlier one. Append with -o, or use `{system.program()} export`."
            )

    def _close_if_failed(self) -> None:
        if error := self._lifetime.run.error:
            raise CloseSpider(error.reason)

    async def close(self, reason: str) -> None:
        """Call it once the pipelines have closed."""
        run = self._lifetime.run
        run.reason = run.reason or reason
        await self.supply.stop()
        self._lifetime.cancel_tasks()
