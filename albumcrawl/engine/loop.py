"""The loop that keeps Scrapy supplied with pages, pass after pass."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from scrapy import signals as scrapy_signals
from scrapy.exceptions import DontCloseSpider

from albumcrawl.engine import internals, messages, signals
from albumcrawl.engine.doubt.review import Review
from albumcrawl.engine.exchange import Exchange, Wish
from albumcrawl.engine.frontier.lease import Batch
from albumcrawl.engine.holdings import Outbox
from albumcrawl.engine.pushed import Pushed
from albumcrawl.engine.summary import summarise
from albumcrawl.engine.visit import Visit
from albumcrawl.engine.window import Window
from albumcrawl.errors import Fatal

if TYPE_CHECKING:
    from albumcrawl.engine.worker import Worker

logger = logging.getLogger(__name__)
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


class Loop:
    #: Set once the loop has started.
    exchange: Exchange

    def __init__(self, worker: "Worker") -> None:
        self.worker, self.holdings, self.config = worker, worker.holdings, worker.plan.config
        self.repeats = self.config.REPEAT_EVERY > 0
        self.is_in_first_pass = True
        self.batch = Batch()
        self._least_gap = min(worker.plan.pace.all_gaps)
        self._review = Review(worker.cases)
        self._task: asyncio.Task[None] | None = None
        self._sending, self._window = Outbox(), Window(worker.crawler, worker.plan.slots)
        #: Nothing is pending anywhere; and Scrapy's `spider_idle` has since added nothing.
        self._is_drained = self._was_idle = False
        #: The database was dropped, reset or restored. Leases up to `_stale_id` are from before.
        self._database_changed, self._stale_id = False, 0
        worker.crawler.signals.connect(self._idle, scrapy_signals.spider_idle)

    # What Scrapy and the pipeline ask.

    def start(self) -> None:
        if self._task is None:
            self._task = self.worker.spawn(self._run())

    async def stop(self) -> None:
        self.holdings.news.set()
        if self._task:
            await self._task
            await asyncio.to_thread(self.exchange.leave, self._sending, self.holdings.outbox)
        await self._finish_run()

    @property
    def is_idle(self) -> bool:
        return self._is_drained and not (self.holdings.outbox or self._sending)

    def _idle(self) -> None:
        self._was_idle = True
        self.holdings.news.set()
        if self.repeats or self.config.FRONTIER_WAIT:
            raise DontCloseSpider

    @property
    def waits_for_storage(self) -> bool:
        """Whether nothing more will happen until the pipeline has written what it has."""
        is_coming = self.holdings.active or self.holdings.outbox.links
        scraper = self.worker.crawler.engine.scraper.slot
        is_full = scraper is not None and scraper.needs_backout()
        return is_full or not (is_coming or (self.batch.pending and self._wanted()))

    async def wait_for_turn(self, host: str, proxy: str, through_pauses: bool = False) -> int:
        """Pace a request that has no lease. Returns its time, or 0 if it must not be sent."""
        worker = self.worker
        while not (worker.is_stopping or worker.run.reason):
            at, seconds = await worker.call(self.exchange.member.book, host, proxy)
            if seconds < 0 and not through_pauses:
                break
            due = time.monotonic() + (min(-seconds, 1) if seconds < 0 else seconds)
            while (left := due - time.monotonic()) > 0 and not worker.is_stopping:
                await asyncio.sleep(min(left, POLL_SECONDS))
            if seconds >= 0 and not worker.is_stopping:
                return at
        return 0

    def keeps_row(self, visit: Visit) -> bool:
        return visit.lease.id > self._stale_id

    def recorded(self, visits: Sequence[Visit], writes: int | None) -> None:
        """`writes` is None if their rows were not written, and 0 if the database is another."""
        self._database_changed = self._database_changed or writes == 0
        for visit in visits:
            if writes:
                self.worker.run.counts[f"pages/{visit.outcome.state}"] += 1
                self.holdings.acknowledge(visit, writes)
            else:
                self.holdings.give_back(visit)

    # Passes.

    async def _run(self) -> None:
        worker = self.worker
        self.exchange = Exchange(worker.crawl, worker.plan)
        self._pushed = Pushed.of(worker, self.exchange.member)
        while True:
            with worker.failing_on_errors():
                await self._run_pass()
            if not self.repeats or worker.is_stopping:
                return
            await self._wait_for_the_next_pass()
            if worker.is_stopping:
                return
            worker.run, self.is_in_first_pass = worker.new_run(), False

    async def _run_pass(self) -> None:
        worker, run, has_looked_further = self.worker, self.worker.run, False
        await self._join(after=None if self.is_in_first_pass else self.batch.pass_id)
        while not (run.reason or worker.is_stopping):
            batch = await self._turn(self._wanted())
            is_another_pass = batch is None or batch.pass_id != worker.plan.policy.pass_id
            if is_another_pass and self.repeats and self._is_drained:
                worker.end_run("finished")  # another worker has begun the next one
            elif batch is None or is_another_pass or self._database_changed:
                await self._join()
            elif self._has_work(batch):
                has_looked_further = self._is_drained = self._was_idle = False
                self._check_for_an_end(batch)
                await self._rest_between_turns(batch)
            elif not has_looked_further:
                has_looked_further = await worker.call(self._look_further)
                self._database_changed = not has_looked_further
            elif self.repeats and self._was_idle:
                worker.end_run("finished")
            else:
                if not self._is_drained or self.repeats:
                    self._is_drained = True
                    internals.wake(worker.crawler)
                await self._rest(POLL_SECONDS / (5 if self._pushed else 1))

    async def _join(self, after: str | None = None) -> None:
        worker, run = self.worker, self.worker.run
        if self._database_changed:
            self._database_changed, self._stale_id = False, self.holdings.last_lease_id
        self._is_drained = self._was_idle = False
        is_starting = self.is_in_first_pass and not run.has_joined
        joined = await worker.call(self.exchange.join, is_starting, after)
        self.batch = Batch(pending=joined.pending, pass_id=joined.pass_id)
        if not run.has_joined:
            run.has_joined, run.start = True, datetime.fromtimestamp(joined.now / 1000, UTC)
            if is_starting:
                messages.joined(joined)
                stored = await worker.call(worker.crawl.record.load)
                worker.cases.expectations.load((stored or {}).get("signs", {}))
            await worker.crawler.signals.send_catch_log_async(signals.run_began, worker=worker)
        await worker.seeds.read()

    def _has_work(self, batch: Batch) -> bool:
        holdings, seeds = self.holdings, self.worker.seeds
        return bool(
            batch.pending or batch.leased or holdings.visits or holdings.outbox or seeds.is_reading
        )

    def _check_for_an_end(self, batch: Batch) -> None:
        worker, holdings = self.worker, self.holdings
        if worker.run.limit.room <= 0 and not holdings.storing:
            worker.end_run("limit")
        elif batch.halts and 0 < batch.stuck == batch.pending and not batch.leased:
            is_seeding = worker.seeds.is_reading and not worker.seeds.is_held_up
            if not (holdings.outbox or is_seeding):
                worker.fail(messages.halted(batch.halts, worker))

    def _look_further(self) -> bool:
        """With nothing pending, queue what was set aside. False if the database is another."""
        crawl, policy = self.worker.crawl, self.worker.plan.policy
        if not crawl.count_write():
            return False
        if not (crawl.queue_overflow() or crawl.ask_again(self.worker.cases.take_caught_out())):
            crawl.queue_links(policy, policy.last_resort())
        return True

    async def _wait_for_the_next_pass(self) -> None:
        """Let the pages in flight end, and stay signed on until the next pass is due."""
        worker, holdings, pass_id = self.worker, self.holdings, self.batch.pass_id
        due = time.monotonic() + self.config.REPEAT_EVERY - self.batch.age
        worker.seeds.stop_reading()
        while holdings.visits and not worker.is_stopping:
            worker.cases.give_back_all()
            holdings.give_back_unbegun()
            await asyncio.sleep(0.02)
        await self._turn(0)
        await self._finish_run()
        while not worker.is_stopping and (left := due - time.monotonic()) > 0:
            if self.batch.pass_id != pass_id:
                break
            await self._rest(min(left, 1))
            await self._turn(0)
        self.batch = Batch(pass_id=pass_id)

    async def _finish_run(self) -> None:
        worker, run = self.worker, self.worker.run
        if not run.is_over:
            await asyncio.to_thread(summarise, worker)
            with suppress(Fatal):
                await asyncio.to_thread(self._judge_sources)
            run.is_over = True
            run.publish(worker.crawler.stats)
            worker.tell_error()
            await worker.crawler.signals.send_catch_log_async(signals.run_ended, worker=worker)

    def _judge_sources(self) -> None:
        """A pass that was cut short says nothing of the sources that it did not reach."""
        run, sources = self.worker.run, self.worker.seeds.sources
        if sources and run.has_joined:
            halts = {halt.host: halt.reason for halt in self.batch.halts}
            self.worker.crawl.sources.end_pass(
                {key: name for key, (name, _) in sources.items()},
                {key: halts[host] for key, (_, host) in sources.items() if host in halts},
                is_whole=run.reason == "finished" or bool(halts),
            )

    # Turns.

    def _wanted(self) -> int:
        holdings, held = self.holdings, len(self.holdings.visits)
        unstored = sum(len(visit.items) for visit in holdings.storing)
        if holdings.lone or self.worker.run.reason or unstored >= MAX_UNSTORED:
            return 0
        free = self._window.size() - len(holdings.active)
        return int(max(0, min(free, MAX_HELD - held, self.worker.run.limit.room - held)))

    async def _turn(self, wanted: int) -> Batch | None:
        """Send the outbox, and take up to `wanted` pages."""
        worker, holdings, review = self.worker, self.holdings, self._review
        if self._pushed and wanted:
            await self._pushed.accept()
        holdings.news.clear()
        self._sending, holdings.outbox = holdings.outbox, Outbox()
        awaited, wish = review.awaited_hosts, self._wish(wanted)
        were_busy = holdings.busy_hosts() if awaited else set()
        batch = await worker.call(self.exchange.turn, self._sending, wish)
        self._tell_the_news()
        if batch is None:
            return None
        self.batch = batch
        holdings.accept(batch.leases)
        if holdings.ready:
            internals.wake(worker.crawler)
        if review.awaited_hosts and not worker.run.reason:
            coming = were_busy | holdings.busy_hosts() | {p.host for p in holdings.outbox.links}
            is_stalled = not (wanted or holdings.active or holdings.storing)
            held_up = awaited if is_stalled else batch.held_up
            review.run(set(batch.dry) - coming, set(held_up) - coming)
        return batch

    def _wish(self, wanted: int) -> Wish:
        plan, active, review = self.worker.plan, self.holdings.active, self._review
        busy = Counter(visit.page.host for visit in active)
        # Once half the slots are busy, slow hosts must leave the rest to others.
        is_crowded = len(active) > plan.slots / 2 and len(busy) > 1
        per_host = min(plan.slots_per_host, 2) if is_crowded else plan.slots_per_host
        busy.update(dict.fromkeys(review.checked_hosts, per_host))
        held, rate = list(self.holdings.visits), self.worker.run.rate
        return Wish(held, wanted, busy, per_host, review.awaited_hosts, rate)

    def _tell_the_news(self) -> None:
        worker, exchange = self.worker, self.exchange
        send = worker.crawler.signals.send_catch_log
        while exchange.pauses:
            messages.paused(pause := exchange.pauses.pop(0), worker)
            send(signals.paused, pause=pause)
        if exchange.died:
            send(signals.workers_died, workers=exchange.died)
        if exchange.cookies:
            send(signals.cookies_shared, cookies=exchange.cookies)
        if exchange.stranded:
            worker.fail(messages.stranded(exchange.stranded, exchange.member.pooled, self.config))
        exchange.died, exchange.cookies, exchange.stranded = [], {}, None

    async def _rest_between_turns(self, batch: Batch) -> None:
        """Until a page is due, or there is news. One turn for many pages costs far less."""
        holdings, gap, began = self.holdings, self._least_gap, time.monotonic()
        busy, due = len(holdings.active), began + min(batch.wait, POLL_SECONDS)
        if gap and self._wanted():
            if len({lease.page.host for lease in batch.leases}) >= CROWD:
                await asyncio.sleep(min(CROWDED_SECONDS, gap / 4))
            elif batch.wait < PACED_SECONDS or batch.wait >= min(1.5 * gap, 1):
                await asyncio.sleep(min(PACED_SECONDS, gap / 4))
            else:  # a turn is due soon, and news can go with it
                await self._gather(began + batch.wait, lambda: self._wanted() > 0)
                return
        await self._rest(due - time.monotonic())
        due = min(due, time.monotonic() + GATHER_SECONDS)
        await self._gather(due, lambda: len(holdings.active) > busy // 4)

    async def _gather(self, due: float, is_worth_it: Callable[[], bool]) -> None:
        """Let news collect. A report of trouble goes at once."""
        worker, holdings = self.worker, self.holdings
        while is_worth_it() and not (holdings.outbox.reports or worker.is_stopping):
            holdings.news.clear()
            if (left := due - time.monotonic()) <= 0:
                break
            await self._rest(left)

    async def _rest(self, seconds: float) -> None:
        """So long, or until there is news."""
        timer = asyncio.get_running_loop().call_later(seconds, self.holdings.news.set)
        await self.holdings.news.wait()
        timer.cancel()
