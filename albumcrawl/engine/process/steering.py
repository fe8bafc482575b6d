"""Follows what the user changes while a crawl runs: a pause, a host's pace, and the cookies."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.process.cookiefile import CookieFile
from albumcrawl.engine.process.system import program
from albumcrawl.engine.storage import orders
from albumcrawl.errors import Fatal

logger = logging.getLogger(__name__)
LOOK_SECONDS = 0.5


@dataclass(eq=False)
class Steering:
    crawl: Crawl
    spider: str
    cookie_file: CookieFile | None
    #: Wakes the loop.
    news: asyncio.Event
    is_paused: bool = False
    #: Seconds between requests, for the hosts that `scrapy pace` has named.
    gaps: dict[str, float] = field(default_factory=dict)

    async def follow(self) -> None:
        """Look again and again. While a store is away, nothing changes."""
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            with suppress(Fatal):
                await self.look()

    async def look(self) -> None:
        if self.cookie_file:
            await self._try_new_cookies(self.cookie_file)
        given = await asyncio.to_thread(orders.read, self.crawl.store)
        self._set_paused(self.spider in given.paused)
        self._set_gaps({host: 1 / rate for host, rate in given.rates.items()})

    async def _try_new_cookies(self, file: CookieFile) -> None:
        """End the pauses of the hosts that they are for: a pass may expire before a pause does."""
        file.look()
        if file.are_untried:
            domains = {cookie.domain.lstrip(".") for cookie in file.cookies}
            await asyncio.to_thread(self.crawl.frontier.lift_blocks, domains)
            file.are_untried = False

    def _set_paused(self, is_paused: bool) -> None:
        if is_paused == self.is_paused:
            return
        self.is_paused = is_paused
        self.news.set()
        if is_paused:
            logger.warning("Paused. `%s resume %s` lets it go on.", program(), self.spider)
        else:
            logger.warning("Resumed.")

    def _set_gaps(self, gaps: dict[str, float]) -> None:
        for host, gap in gaps.items() - self.gaps.items():
            logger.info("The pace for %s is set to %g requests a second.", host, 1 / gap)
        for host in self.gaps.keys() - gaps.keys():
            logger.info("%s is back at its default pace.", host)
        if gaps != self.gaps:
            self.gaps = gaps
            self.news.set()
