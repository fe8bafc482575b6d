"""The loop that keeps Scrapy supplied with pages and tells the frontier how they ended."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any, Self, TypeVar

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from albumcrawl.config import Config
from albumcrawl.errors import Fatal, Unavailable
from albumcrawl.frontier import connection
from albumcrawl.frontier.crawl import CHUNK
from albumcrawl.frontier.lease import Ack, Batch, Report, Return
from albumcrawl.frontier.member import Joined
from albumcrawl.links import Links
from albumcrawl.page import Page
from albumcrawl.spider import FrontierSpider
from albumcrawl.storage.store import Store
from albumcrawl.worker.exchange import Exchange, Outbox
from albumcrawl.worker.limit import Limit
from albumcrawl.worker.notes import SharedNotes
from albumcrawl.worker.session import Session
from albumcrawl.worker.visit import Visit

logger = logging.getLogger(__name__)
T = TypeVar("T")

#: The longest sleep between looks for new work.
POLL_SECONDS = 0.3
#: How long news waits for more of its kind, while most pages are still in flight.
GATHER_SECONDS = 0.03
#: Pages that may wait for MongoDB. This bounds memory while it is away.
MAX_UNSETTLED = 500
#: Given to `engine.crawl` to wake the engine, which otherwise sleeps for five seconds.
WAKE_UP = Request("about:blank", dont_filter=True)


class Worker:
    """An extension that the scheduler, the middlewares and the pipeline work through.

    Both stores are used from threads, in batches, so neither ever blocks the event loop.
    """

    def __init__(self, crawler: Crawler) -> None:
        assert isinstance(crawler.spider, FrontierSpider)
        self.crawler, self.spider = crawler, crawler.spider
        self.config = config = Config.from_settings(crawler.settings)
        assert config.MONGO_URI and config.REDIS_URL
        store = self.spider.records = Store.open(config.MONGO_URI, config.MONGO_DATABASE)
        server = connection.client(config.REDIS_URL)
        self.session = Session(config, store, server, self.spider.name, self.spider.crawl_id)
        self.exchange = Exchange(self.session, self.spider)
        self.spider.notes = SharedNotes(self.session.frontier, self.call)
        self.limit = Limit(getattr(self.spider.args, "limit", None), self.spider.counted)

        #: Leased pages that Scrapy has yet to ask for.
        self.ready: deque[Visit] = deque()
        #: Pages being fetched or parsed, and those that the layout alarm holds back.
        self.active: set[Visit] = set()
        self.parked: set[Visit] = set()
        #: True while no page is active and no more can be had for now.
        self.starved = False
        self.joined: Joined | None = None
        self.last_batch = Batch([], 0, 0, 0)
        self.last_lease_id = 0
        self.finished = False
        self.error: Fatal | None = None
        #: Why a store is being waited for.
        self.outage: str | None = None
        #: The database was dropped or reset, so the crawl must be prepared again.
        self.database_changed = False

        #: The ids of all leases that Redis has yet to hear the end of.
        self._held: set[int] = set()
        self._solitary: Visit | None = None
        self._sending, self._outbox = Outbox(), Outbox()
        self._wake = asyncio.Event()
        self._closing = False
        self._tasks: list[asyncio.Task[None]] = []
        self._slots = crawler.settings.getint("CONCURRENT_REQUESTS")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        cls.require(crawler)
        return cls(crawler)

    @staticmethod
    def require(crawler: Crawler) -> None:
        """`scrapy crawl` turns the frontier on, once it has checked the stores."""
        if not crawler.settings.getbool("FRONTIER_ENABLED"):
            raise NotConfigured

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        """The crawler's worker. Components that need one are off in `scrapy parse` and `shell`."""
        if worker := crawler.get_extension(cls):
            return worker
        raise NotConfigured

    # What other components tell the frontier.

    def queue(self, pages: Iterable[Page]) -> None:
        self._outbox.links += pages
        self._wake.set()

    def report(self, report: Report) -> None:
        self._outbox.reports.append(report)
        self._wake.set()

    def release(self, visit: Visit) -> None:
        """The page no longer occupies a download slot."""
        self.active.discard(visit)
        self.parked.discard(visit)
        self._wake.set()

    def give_back(self, visit: Visit, delay: float = 0, suspect: Page | None = None) -> None:
        visit.closed = True
        self._outbox.returns.append(Return(visit.lease.id, delay, suspect))
        self._outbox.ids.append(visit.lease.id)
        self.release(visit)

    def acknowledge(self, visit: Visit) -> None:
        """The page's items and outcome are safe in MongoDB."""
        outcome, page = visit.outcome, visit.page
        # On the spider's own site only an item proves that we are not being fobbed off.
        read = outcome.status == 200 and page.host not in self.spider.own_hosts
        canary = (read or outcome.items > 0) and "method" not in page.extra
        fetched = visit.lease.state is None
        ack = Ack(visit.lease.id, fetched, canary, outcome.items > 0, visit.refills)
        self._outbox.acks.append((ack, visit.links))
        self._outbox.ids.append(ack.id)
        if self.starved or "budgets" in page.extra:  # otherwise it can go with the next turn
            self._wake.set()

    async def fetch_aside(self, request: Request, visit: Visit) -> Response:
        """Fetch something other than a page, such as robots.txt, the way `visit` is fetched."""
        request.meta.update(identity=visit.lease.proxy, dont_obey_robotstxt=True)
        return await self.crawler.engine.download_async(request)

    # Starting and stopping.

    def start(self) -> None:
        if not self._tasks:
            self._tasks.append(asyncio.create_task(self.guarded(self._run())))

    def stop(self, reason: str) -> None:
        if not self._closing:
            self._closing = True
            self._tasks.append(asyncio.create_task(self._close_spider(reason)))

    async def _close_spider(self, reason: str) -> None:
        if self.crawler.engine.running:
            await self.crawler.engine.close_spider_async(reason=reason)

    def fail(self, error: Fatal) -> None:
        self.error = self.error or error
        self.stop(error.reason)

    async def guarded(self, work: Awaitable[None]) -> None:
        """A background task must never die unnoticed: the crawl would hang."""
        try:
            await work
        except Unavailable:
            pass  # only raised once we are stopping
        except Fatal as error:
            self.fail(error)
        except Exception as error:
            logger.exception("Unexpected error")
            self.fail(Fatal(f"Stopped by an unexpected {type(error).__name__}: {error}"))

    @property
    def stopping(self) -> bool:
        engine = self.crawler.engine
        if self._closing or not engine.running:
            return True
        # No signal says that closing has begun. It is the one other cause of a back-out.
        slot = engine.scraper.slot
        full = engine.downloader.needs_backout() or (slot is not None and slot.needs_backout())
        return engine.needs_backout() and not full

    async def close(self) -> None:
        """Send the last news and hand back what we hold. If Redis is away, leases run out."""
        self._closing = True
        self._wake.set()
        if self._tasks:
            await self._tasks[0]
        if self.joined:
            with suppress(Fatal):
                for outbox in (self._sending, self._outbox):  # the last turn may have failed
                    await asyncio.to_thread(self.exchange.send, outbox)
                await asyncio.to_thread(self.exchange.member.heartbeat, [], leaving=True)

    async def patiently(self, step: Callable[[], Awaitable[T]]) -> T:
        """Repeat `step` until its store is back, or raise `Unavailable` if we are stopping."""
        waited = False
        while True:
            try:
                result = await step()
            except Unavailable as error:
                if self.stopping:
                    raise
                if self.outage is None:
                    logger.warning("%s Waiting for it; nothing is lost.", error)
                self.outage, waited = str(error), True
                await asyncio.sleep(0.5)
            else:
                if waited and self.outage:
                    self.outage = None
                    logger.warning("The database is back. Going on.")
                return result

    async def call(self, function: Callable[..., T], *args: Any) -> T:
        """Run a blocking call to a store, patiently."""
        return await self.patiently(lambda: asyncio.to_thread(function, *args))

    # The loop.

    async def _run(self) -> None:
        await self.patiently(self._prepare)
        looked_further = False
        while not self.stopping:
            self._wake.clear()
            self._sending, self._outbox = self._outbox, Outbox()
            batch = await self.patiently(self._turn)
            self._held.difference_update(self._sending.ids)
            if batch is None or self.database_changed:
                await self.patiently(self._prepare)
                continue
            self._hand_out(batch)
            if batch.pending or batch.leased or self._held:
                looked_further = False
            elif not looked_further:
                looked_further = await self.call(self.exchange.find_more)
                self.database_changed = not looked_further
                continue
            elif not self.config.FRONTIER_WAIT:
                self.finished = True
                self.crawler.engine.crawl(WAKE_UP)
                return
            await self._rest(min(batch.wait, POLL_SECONDS))

    async def _rest(self, seconds: float) -> None:
        """Until a page is due, or there is news. One turn for many pages costs far less."""
        loop = asyncio.get_running_loop()
        due, busy = loop.time() + seconds, len(self.active)
        await self._news_or(due)
        due = min(due, loop.time() + GATHER_SECONDS)
        while len(self.active) > busy // 4 and not self._outbox.reports and loop.time() < due:
            self._wake.clear()
            await self._news_or(due)

    async def _news_or(self, deadline: float) -> None:
        timer = asyncio.get_running_loop().call_at(deadline, self._wake.set)
        await self._wake.wait()
        timer.cancel()

    async def _prepare(self) -> None:
        session, spider = self.session, self.spider
        self.database_changed = False
        joined = await asyncio.to_thread(self.exchange.join, self.joined is None)
        if self.joined is None:
            self.joined = joined
            if joined.others:
                logger.info("Joining %d live worker(s).", joined.others)
            elif joined.pending:
                logger.info("Resuming: %s pages are pending.", f"{joined.pending:,}")
        if not joined.ready:
            await asyncio.to_thread(session.begin_pass, spider)
        seeds: list[Links | Request] = []
        async for seed in spider.start():
            seeds.append(seed)
            if len(seeds) == CHUNK:
                await asyncio.to_thread(session.queue_seeds, spider, seeds)
                seeds = []
        await asyncio.to_thread(session.queue_seeds, spider, seeds)
        await asyncio.to_thread(session.frontier.set_ready, joined.pass_id)

    def _want(self) -> int:
        if self._solitary or len(self._held) >= MAX_UNSETTLED:
            return 0
        within_limit = self.limit.room - len(self.active) - len(self.parked)
        return int(max(0, min(self._slots - len(self.active), within_limit)))

    async def _turn(self) -> Batch | None:
        busy = Counter(visit.page.host for visit in self.active)
        # Once half the slots are busy, slow hosts must leave the rest to others.
        per_host = self.exchange.per_host
        if len(self.active) > self._slots / 2 and len(busy) > 1:
            per_host = min(per_host, 2)
        held = list(self._held) if self.exchange.beat_is_due() else None
        return await asyncio.to_thread(
            self.exchange.turn, self._sending, held, self._want(), busy, per_host
        )

    def _hand_out(self, batch: Batch) -> None:
        self.last_batch = batch
        for lease in batch.leases:
            visit = Visit(lease)
            self._held.add(lease.id)
            self.last_lease_id = lease.id
            if lease.alone:
                self._solitary = visit
            else:
                self._begin(visit)
        if self._solitary:
            self._tend(self._solitary)
        if self.ready:
            self.crawler.engine.crawl(WAKE_UP)

        coming = self.active or self._outbox.links or (batch.pending and self._want())
        self.starved = not coming
        if self.limit.reached:
            self.stop("limit")
        elif self.exchange.given_up:
            self.fail(self.exchange.given_up)

    def _tend(self, solitary: Visit) -> None:
        """Begin a page that must run alone once all others are settled, and note its own end."""
        waiting = not solitary.closed and solitary not in self.active | self.parked
        if solitary.lease.id not in self._held:
            self._solitary = None
            self._wake.set()
        elif waiting and len(self._held) == 1:
            self._begin(solitary)

    def _begin(self, visit: Visit) -> None:
        self.active.add(visit)
        self.ready.append(visit)
