"""Keeps each host's controls, finds more of them in the ledger, and fetches them."""

import asyncio
import logging
from collections.abc import Iterator
from dataclasses import replace

from scrapy.crawler import Crawler
from scrapy.signalmanager import SignalManager
from scrapy.utils.datatypes import LocalCache

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.doubt.answers import GOOD, LINKS, Answer, Control, kind_sign
from albumcrawl.engine.doubt.controls import KEPT, Controls
from albumcrawl.engine.doubt.expectations import Expectations
from albumcrawl.engine.frontier.lease import Lease
from albumcrawl.engine.page import Page, State, host_of
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.pacer import Pacer
from albumcrawl.engine.pages.visit import Visit
from albumcrawl.engine.process import internals, signals
from albumcrawl.engine.storage.ledger import on_hosts
from albumcrawl.errors import Postponed

logger = logging.getLogger(__name__)
MAX_HOSTS = 1000
_WORKED = {"status": 200, "location": None, "proof": None, "request": {"$ne": None}}
Found = tuple[Control, set[str]]


class KnownControls:
    """A control is a page that worked in this run, or else the list that led to the doubted one.

    Pages of earlier passes serve only if the spider says that its pages last.
    """

    def __init__(
        self, manager: SignalManager, crawl: Crawl, usual: Expectations, do_pages_last: bool
    ) -> None:
        self._crawl, self._usual, self._do_pages_last = crawl, usual, do_pages_last
        self._by_host: LocalCache[str, Controls] = LocalCache(MAX_HOSTS)
        manager.connect(self._forget, signals.run_began)

    def of(self, host: str) -> Controls:
        if host not in self._by_host:
            self._by_host[host] = Controls()
        self._by_host.move_to_end(host)
        return self._by_host[host]

    def _forget(self) -> None:
        self._by_host.clear()

    def are_wanted(self, host: str, doubted: Answer) -> bool:
        """Whether the ledger may have a better control for this bad answer than we have."""
        assert doubted.bad
        if self._do_pages_last:
            wanted = doubted.bad.lacks or {doubted.kind_sign}
            return not all(sign in self.of(host) for sign in wanted)
        return LINKS not in self.of(host)

    def from_ledger(self, doubted: Page) -> list[Found]:
        """The stored pages that may serve as controls, each with its signs. It blocks."""
        return [
            *self._list_before(doubted),
            *(self._lasting(doubted) if self._do_pages_last else ()),
        ]

    def _list_before(self, doubted: Page) -> Iterator[Found]:
        ledger = self._crawl.ledger
        if doubted.referer and host_of(doubted.referer) == doubted.host:
            query = {"_id": ledger.key(Page(doubted.referer)), "pass": ledger.pass_id} | _WORKED
            if row := ledger.first(query):
                yield Control(row["url"], row.get("size", 0), Page.loads(row["request"])), {LINKS}

    def _lasting(self, doubted: Page) -> Iterator[Found]:
        query = {"crawl": self._crawl.id, "state": State.DONE, "reason": None, "items": {"$gt": 0}}
        rows = self._crawl.store.find("pages", query | _WORKED | on_hosts(doubted.host), limit=KEPT)
        for row in rows:
            page = Page.loads(row["request"])
            yield Control(page.url, row.get("size", 0), page), {LINKS, GOOD, kind_sign(page.kind)}
        for sign, coverage in list(self._usual):
            if (page := coverage.example) and page.host == doubted.host:
                yield Control(page.url, ticket=page), {sign}


class ControlFetcher:
    def __init__(self, crawler: Crawler, holdings: Holdings, pacer: Pacer) -> None:
        self._crawler, self._holdings, self._pacer = crawler, holdings, pacer

    async def fetch(self, page: Page, like: Lease) -> Visit | None:
        """Fetch and parse a control, by the way that `like` took. None if that way is paused."""
        logger.debug("Fetching the control %s for %s", page.public_url, like.page.public_url)
        while at := await self._pacer.wait_for_turn(page.host, like.proxy):
            visit = Visit.of(replace(like, id=0, page=page, at=at, state=None))
            visit.answered = asyncio.Event()
            self._holdings.ready.append(visit)
            internals.wake(self._crawler)
            await visit.answered.wait()
            if not isinstance(visit.error, Postponed):
                return visit
            await asyncio.sleep(visit.error.delay)
        return None
