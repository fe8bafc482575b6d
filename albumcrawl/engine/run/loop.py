"""The loop that keeps Scrapy supplied with pages, pass after pass."""

import asyncio
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider

from albumcrawl.config import Config
from albumcrawl.engine.frontier.lease import Batch
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.process import internals, signals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.steering import Steering
from albumcrawl.engine.run import messages
from albumcrawl.engine.run.exchange import Exchange
from albumcrawl.engine.run.pushed import LOOK_SECONDS, Pushed
from albumcrawl.engine.run.seeds import Seeds
from albumcrawl.engine.run.summary import Summary
from albumcrawl.engine.run.turns import POLL_SECONDS, Turns

#: The reasons for closing, ours and Scrapy's, after which the next run goes on with the pass.
_BREAKS = "limit", "shutdown", "closespider_", "memusage_exceeded"


@dataclass(eq=False)
class Loop:
    crawler: Crawler
    config: Config
    exchange: Exchange
    turns: Turns
    seeds: Seeds
    pushed: Pushed | None
    summary: Summary
    steering: Steering
    holdings: Holdings
    lifetime: Lifetime

    def __post_init__(self) -> None:
        self._pass_id = ""
        self._task: asyncio.Task[None] | None = None
        #: Nothing is pending anywhere; and Scrapy's `spider_idle` has since added nothing.
        self._is_drained = self._was_idle = False
        self.crawler.signals.connect(self._idle, scrapy_signals.spider_idle)

    @property
    def is_idle(self) -> bool:
        return self._is_drained and self.turns.is_settled

    def start(self) -> None:
        self._task = self._task or self.lifetime.spawn(self._run())

    async def stop(self) -> None:
        """Leave the crawl, and end the run."""
        self.holdings.news.set()
        if self._task:
            await self._task
            self.turns.call_watchers()
            outboxes = self.turns.sending, self.holdings.outbox
            await asyncio.to_thread(
                self.exchange.leave, *outboxes, closes_pass=self._has_spider_quit
            )
        await self._finish_run()

    @property
    def _has_spider_quit(self) -> bool:
        """Whether the spider closed itself, so that the next run must begin with its seeds."""
        run = self.lifetime.run
        is_a_break = (run.reason or "").startswith(_BREAKS)
        return run.has_joined and not (run.error or is_a_break or self._is_drained)

    def _idle(self) -> None:
        self._was_idle = True
        self.holdings.news.set()
        if self.lifetime.repeats or self.config.FRONTIER_WAIT:
            raise DontCloseSpider

    async def _run(self) -> None:
        lifetime = self.lifetime
        lifetime.spawn(self.steering.follow())
        while not lifetime.is_stopping:
            with lifetime.failing_on_errors():
                await self._run_pass()
            if lifetime.repeats and not lifetime.is_stopping:
                await self._wait_for_the_next_pass()
            if not lifetime.is_stopping:
                lifetime.run = lifetime.run.following()

    async def _run_pass(self) -> None:
        lifetime, holdings, has_looked_further = self.lifetime, self.holdings, False
        await self._join(after=None if lifetime.run.is_first else self._pass_id)
        while not lifetime.is_run_ending:
            if self.pushed and self.turns.room():
                is_busy = bool(holdings.visits or holdings.outbox)
                await self.pushed.accept(is_busy, has_kept_requests=bool(holdings.kept))
            self.seeds.hand_over()
            batch = await self.turns.take()
            is_another_pass = batch is None or batch.pass_id != self._pass_id
            if is_another_pass and lifetime.repeats and has_looked_further:
                lifetime.end_run("finished")  # another worker has begun the next one
            elif batch is None or is_another_pass or holdings.has_database_changed:
                await self._join()
            elif self._has_reached_its_limit(batch):
                lifetime.end_run("limit")
            elif self._has_work(batch):
                has_looked_further = self._is_drained = self._was_idle = False
                await self.turns.rest_after(batch)
            elif not has_looked_further:
                look, misleading = self.exchange.look_further, set(holdings.misleading_hosts)
                has_looked_further = await lifetime.call_store(look, batch.sick, misleading)
                holdings.has_database_changed = not has_looked_further
            else:
                await self._wait_for_an_end(batch)

    async def _join(self, after: str | None = None) -> None:
        """Join the pass: at its start, or again after Redis or MongoDB has lost it."""
        holdings, run = self.holdings, self.lifetime.run
        if holdings.has_database_changed:
            holdings.forget_old_database()
        self._is_drained = self._was_idle = False
        is_starting = run.is_first and not run.has_joined
        joined = await self.lifetime.call_store(self.exchange.join, is_starting, after)
        await self.lifetime.call_store(run.limit.total.look)
        self._pass_id = joined.pass_id
        holdings.batch = Batch(pending=joined.pending, pass_id=joined.pass_id)
        holdings.has_leftovers = joined.blank and joined.pending > 0
        if not run.has_joined:
            holdings.misleading_hosts.clear()
            run.has_joined, run.start = True, datetime.fromtimestamp(joined.now / 1000, UTC)
            if is_starting:
                messages.joined(joined)
            await self.crawler.signals.send_catch_log_async(signals.run_began)
        if is_starting:  # from here on, `follow` keeps it up to date
            await self.lifetime.retry_until_store_is_back(self.steering.look)
        await self.seeds.read()

    def _has_reached_its_limit(self, batch: Batch) -> bool:
        """Whether the run has stored all that it may, and has fetched those records' files."""
        holdings = self.holdings
        is_busy = holdings.visits or holdings.outbox or self.seeds.are_coming
        awaits_files = self.turns.has_files and (batch.may_have_files or is_busy)
        return self.lifetime.run.limit.room <= 0 and not (holdings.storing or awaits_files)

    def _has_work(self, batch: Batch) -> bool:
        """Whether any page is left, other than those of sick hosts."""
        holdings = self.holdings
        has_pages = (batch.pending or batch.leased or holdings.visits) and not batch.sick
        is_settled = self.turns.is_settled or (batch.sick and not holdings.outbox)
        return bool(has_pages or self.seeds.are_coming or not is_settled)

    async def _wait_for_an_end(self, batch: Batch) -> None:
        """Nothing is left but sick hosts' pages, if any. End the run if that is due."""
        if batch.sick:
            await self._wait_for_the_sick(batch)
        elif self.lifetime.repeats and self._was_idle:
            self.lifetime.end_run("finished")
        else:
            if not self._is_drained or self.lifetime.repeats:
                self._is_drained = True
                internals.wake(self.crawler)  # Scrapy closes the spider, unless it is kept open
            await self.turns.rest(LOOK_SECONDS if self.pushed else POLL_SECONDS)

    async def _wait_for_the_sick(self, batch: Batch) -> None:
        """Wait until the next pass is due, or else until the hosts have used up their tries."""
        lifetime, self._is_drained = self.lifetime, False
        if lifetime.repeats and batch.age >= self.config.REPEAT_EVERY:
            lifetime.end_run("finished")
        elif not lifetime.repeats and all(each.is_halted for each in batch.sick):
            lifetime.fail(messages.halted(batch.sick, self.config))
        else:
            await self.turns.rest_after(batch)

    async def _wait_for_the_next_pass(self) -> None:
        """Let the pages in flight end, and stay signed on until the next pass is due."""
        lifetime, holdings = self.lifetime, self.holdings
        due = time.monotonic() + self._seconds_to_the_next_pass()
        self.seeds.stop_reading()
        holdings.drop_unbegun()
        await self.turns.take()
        # A sick host's probe may hang for long, so it may end in the next pass.
        while not (lifetime.is_stopping or all(v.lease.probe for v in holdings.visits.values())):
            await self.turns.rest(POLL_SECONDS)
            await self.turns.take()
        await self._finish_run()
        while not lifetime.is_stopping and holdings.batch.pass_id == self._pass_id:
            if (left := due - time.monotonic()) <= 0:
                break
            await self.turns.rest(min(left, 1))
            await self.turns.take()

    def _seconds_to_the_next_pass(self) -> float:
        return self.config.REPEAT_EVERY - self.holdings.batch.age

    async def _finish_run(self) -> None:
        run = self.lifetime.run
        if not run.is_over:
            await asyncio.to_thread(self.summary.give, self.holdings.batch)
            run.is_over = True
            run.publish(self.crawler.stats)
            self.lifetime.tell_error()
            await self.crawler.signals.send_catch_log_async(signals.run_ended)
