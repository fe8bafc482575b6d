"""Keeps each host's controls, finds more of them in the ledger, and fetches them."""

import asyncio
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

from scrapy.crawler import Crawler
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
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.storage.ledger import on_hosts
from albumcrawl.errors import Postponed

logger = logging.getLogger(__name__)
MAX_HOSTS = 1000
_WORKED = {"status": 200, "location": None, "proof": None, "request": {"$ne": None}}
Found = tuple[Control, set[str]]


@dataclass(eq=False)
class KnownControls:
    """A control is a page that worked in this run, or else the list that led to the doubted one.

    Pages of earlier passes serve only if the spider says that its pages last.
    """

    crawler: Crawler
    crawl: Crawl
    holdings: Holdings
    pacer: Pacer
    usual: Expectations
    lifetime: Lifetime
    do_pages_last: bool

    def __post_init__(self) -> None:
        self._by_host: LocalCache[str, Controls] = LocalCache(MAX_HOSTS)
        self.crawler.signals.connect(self._forget, signals.run_began)

    def of(self, host: str) -> Controls:
        if host not in self._by_host:
            self._by_host[host] = Controls()
        self._by_host.move_to_end(host)
        return self._by_host[host]

    def _forget(self) -> None:
        self._by_host.clear()

    async def learn_from(self, page: Page, answer: Answer) -> None:
        """Keep a page that worked as a control. For one that did not, look for what we lack."""
        known = self.of(page.host)
        if answer.bad:
            wanted = answer.bad.lacks or {answer.kind_sign} if self.do_pages_last else {LINKS}
            if not all(map(known.offers, wanted)):
                for control, signs in await self.lifetime.call_store(self._from_ledger, page):
                    known.add(control, signs)
        if answer.gave and page.is_repeatable:
            known.add(Control(page.url, answer.size, page), answer.gave)

    def _from_ledger(self, doubted: Page) -> list[Found]:
        lasting = self._lasting(doubted) if self.do_pages_last else ()
        return [*self._list_before(doubted), *lasting]

    def _list_before(self, doubted: Page) -> Iterator[Found]:
        ledger = self.crawl.ledger
        if doubted.referer and host_of(doubted.referer) == doubted.host:
            query = {"_id": ledger.key(Page(doubted.referer)), "pass": ledger.pass_id} | _WORKED
            if row := ledger.first(query):
                yield Control(row["url"], row.get("size") or 0, Page.loads(row["request"])), {LINKS}

    def _lasting(self, doubted: Page) -> Iterator[Found]:
        query = {"crawl": self.crawl.id, "state": State.DONE, "reason": None, "items": {"$gt": 0}}
        rows = self.crawl.store.find("pages", query | _WORKED | on_hosts(doubted.host), limit=KEPT)
        for row in rows:
            page = Page.loads(row["request"])
            yield Control(page.url, row.get("size") or 0, page), {LINKS, GOOD, kind_sign(page.kind)}
        for sign, coverage in list(self.usual):
            if (page := coverage.example) and page.host == doubted.host:
                yield Control(page.url, ticket=page), {sign}

    async def fetch(self, page: Page, like: Lease) -> Visit | None:
        """Fetch and parse a control, by the way that `like` took. None if that way is paused."""
        logger.debug("Fetching the control %s for %s", page.public_url, like.page.public_url)
        while at := await self.pacer.wait_for_turn(page.host, like.proxy):
            visit = Visit.of(replace(like, id=0, page=page, at=at, state=None))
            visit.answered = asyncio.Event()
            self.holdings.ready.append(visit)
            internals.wake(self.crawler)
            await visit.answered.wait()
            if not isinstance(visit.error, Postponed):
                return visit
            await asyncio.sleep(visit.error.delay)
        return None
