"""A worker's turns with the frontier: how many pages it takes, and how long it rests between."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scrapy.crawler import Crawler

from albumcrawl.engine.frontier.lease import Batch, Outlook
from albumcrawl.engine.pages.holdings import Holdings, Outbox
from albumcrawl.engine.pages.judge import Judge
from albumcrawl.engine.process import internals, signals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.plan import Plan
from albumcrawl.engine.process.sites import Sites
from albumcrawl.engine.process.steering import Steering
from albumcrawl.engine.run import messages
from albumcrawl.engine.run.exchange import Exchange, News, Wish
from albumcrawl.engine.run.window import Window

#: The longest sleep between looks for new work.
POLL_SECONDS = 0.5
#: How long news waits for more of its kind, while most pages are still in flight.
GATHER_SECONDS = 0.03
#: The least time between the turns of a paced crawl, so that many hosts' pages share one. The
#: frontier makes up for a turn that is this late, or a quarter of a gap.
PACED_SECONDS = 0.05
#: The same once a turn finds pages of this many hosts. Each then runs a little under its rate.
CROWDED_SECONDS, CROWD = 0.125, 4
#: The most pages that a worker holds. This bounds memory while MongoDB is away.
MAX_HELD = 500
#: It takes no more pages while this many items wait to be stored.
MAX_UNSTORED = 200


@dataclass(eq=False)
class Turns:
    crawler: Crawler
    plan: Plan
    exchange: Exchange
    judge: Judge
    sites: Sites
    steering: Steering
    holdings: Holdings
    lifetime: Lifetime
    #: Each is called just before an outbox is sent.
    watchers: Sequence[Callable[[], None]]
    #: Whether the spider has `file_domains`.
    has_files: bool

    def __post_init__(self) -> None:
        self._window = Window(self.crawler, self.plan.slots)
        #: The outbox of the turn that is under way.
        self.sending = Outbox()

    @property
    def is_settled(self) -> bool:
        """Whether the frontier has heard all our news, and no lane is in doubt."""
        return not (self.holdings.outbox or self.sending or self.judge.doubted_hosts)

    def call_watchers(self) -> None:
        for watch in self.watchers:
            watch()

    def room(self) -> int:
        """How many more pages the worker can take now."""
        holdings, run = self.holdings, self.lifetime.run
        unstored = sum(len(visit.output.items) for visit in holdings.storing)
        if holdings.lone or run.reason or self.steering.is_paused or unstored >= MAX_UNSTORED:
            return 0
        held, free = len(holdings.visits), self._window.size() - len(holdings.active)
        most = MAX_HELD if self._wants_only_files else min(MAX_HELD, run.limit.room)
        return int(max(0, min(free, most - held, holdings.allowance)))

    @property
    def _wants_only_files(self) -> bool:
        return self.has_files and self.lifetime.run.limit.room <= 0

    async def take(self) -> Batch | None:
        """Send the outbox, and take pages. None if the pass must be joined again."""
        self.call_watchers()
        holdings, wish = self.holdings, self._wish()
        were_busy = self._busy_hosts()
        holdings.news.clear()
        self.sending, holdings.outbox = holdings.outbox, Outbox()
        batch = await self.lifetime.call_store(self.exchange.turn, self.sending, wish)
        self._tell_the_news()
        if batch is None:
            return None
        holdings.batch = batch
        holdings.accept(batch.leases)
        holdings.expects_more = bool(batch.pending and self.room())
        if holdings.ready:
            internals.wake(self.crawler)
        if self.lifetime.is_run_ending:
            self.judge.release_all()
        elif self.judge.doubted_hosts:
            is_stalled = not (wish.pages or holdings.active or holdings.storing)
            dry = wish.awaited_hosts if is_stalled else batch.dry
            self.judge.review(dry, were_busy | self._busy_hosts())
        return batch

    def _busy_hosts(self) -> set[str]:
        """The hosts that have pages in flight, or pages that the frontier has yet to hear of."""
        holdings = self.holdings
        if not self.judge.doubted_hosts:
            return set()
        pages = [*(visit.page for visit in holdings.active), *holdings.outbox.links]
        return {page.host for page in pages}

    def _wish(self) -> Wish:
        plan, active = self.plan, self.holdings.active
        busy = Counter(visit.page.host for visit in active)
        # Once half the slots are busy, slow hosts must leave the rest to others.
        is_crowded = len(active) > plan.slots / 2 and len(busy) > 1
        per_host = min(plan.slots_per_host, 2) if is_crowded else plan.slots_per_host
        busy.update(dict.fromkeys(self.judge.hosts_on_hold, per_host))
        run, workers = self.lifetime.run, self.holdings.batch.workers
        quota = math.inf if self._wants_only_files else max(0, run.limit.share(workers))
        return Wish(
            held=list(self.holdings.visits),
            pages=self.room(),
            busy=busy,
            per_host=per_host,
            awaited_hosts=self.judge.doubted_hosts,
            outlook=Outlook(run.rate, quota),
            steered=self.steering.gaps,
            wants_only_files=self._wants_only_files,
        )

    def _tell_the_news(self) -> None:
        news, self.exchange.news = self.exchange.news, News()
        send, config = self.crawler.signals.send_catch_log, self.plan.config
        for pause in news.pauses:
            messages.paused(pause, self.sites.is_main(pause.host or ""), config)
            send(signals.paused, pause=pause)
        if news.died:
            send(signals.workers_died, workers=news.died)
        if news.cookies:
            send(signals.cookies_shared, cookies=news.cookies)
        if news.stranded:
            is_pooled = self.exchange.member.pooled
            self.lifetime.fail(messages.stranded(news.stranded, is_pooled, config))

    async def rest_after(self, batch: Batch) -> None:
        """Wait until a page is due, or there is news. One turn for many pages costs far less."""
        holdings, began = self.holdings, time.monotonic()
        gap = min([*self.plan.pace.all_gaps, *self.steering.gaps.values()])
        busy, due = len(holdings.active), began + min(batch.wait, POLL_SECONDS)
        if gap and self.room():
            if len({lease.page.host for lease in batch.leases}) >= CROWD:
                await asyncio.sleep(min(CROWDED_SECONDS, gap / 4))
            elif batch.wait < PACED_SECONDS or batch.wait >= min(1.5 * gap, 1):
                await asyncio.sleep(min(PACED_SECONDS, gap / 4))
            else:  # a turn is due soon, and news can go with it
                await self._gather(began + batch.wait, lambda: self.room() > 0)
                return
        await self.rest(due - time.monotonic())
        due = min(due, time.monotonic() + GATHER_SECONDS)
        await self._gather(due, lambda: len(holdings.active) > busy // 4)

    async def _gather(self, due: float, is_worth_it: Callable[[], bool]) -> None:
        """Let news collect until `due`. A report on a lane goes at once."""
        holdings = self.holdings
        while is_worth_it() and not (holdings.outbox.reports or self.lifetime.is_stopping):
            holdings.news.clear()
            if (left := due - time.monotonic()) <= 0:
                break
            await self.rest(left)

    async def rest(self, seconds: float) -> None:
        """Wait so long, or until there is news."""
        timer = asyncio.get_running_loop().call_later(seconds, self.holdings.news.set)
        await self.holdings.news.wait()
        timer.cancel()
