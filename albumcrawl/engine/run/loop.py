"""The loop that keeps Scrapy supplied with pages, pass after pass."""

import asyncio
import time
from collections.abc import Callable
from datetime import UTC, datetime

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider

from albumcrawl.engine.frontier.lease import Batch
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.process import internals, signals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.run import Run
from albumcrawl.engine.run import messages
from albumcrawl.engine.run.exchange import Exchange
from albumcrawl.engine.run.pushed import LOOK_SECONDS, Pushed
from albumcrawl.engine.run.seeds import Seeds
from albumcrawl.engine.run.sick import SickHosts
from albumcrawl.engine.run.summary import Summary
from albumcrawl.engine.run.turns import POLL_SECONDS, Turns


class Loop:
    def __init__(
        self,
        crawler: Crawler,
        holdings: Holdings,
        exchange: Exchange,
        turns: Turns,
        seeds: Seeds,
        pushed: Pushed | None,
        sick: SickHosts,
        summary: Summary,
        lifetime: Lifetime,
        next_run: Callable[[], Run],
    ) -> None:
        self._crawler, self._holdings, self._exchange = crawler, holdings, exchange
        self._turns, self._seeds, self._pushed, self._sick = turns, seeds, pushed, sick
        self._summary, self._lifetime, self._next_run = summary, lifetime, next_run
        self._config, self._pass_id = exchange.crawl.config, ""
        self._task: asyncio.Task[None] | None = None
        #: Nothing is pending anywhere; and Scrapy's `spider_idle` has since added nothing.
        self._is_drained = self._was_idle = False
        crawler.signals.connect(self._idle, scrapy_signals.spider_idle)

    @property
    def is_idle(self) -> bool:
        return self._is_drained and not (self._holdings.outbox or self._turns.sending)

    def start(self) -> None:
        self._task = self._task or self._lifetime.spawn(self._run())

    async def stop(self) -> None:
        """Leave the crawl, and end the run."""
        self._holdings.news.set()
        if self._task:
            await self._task
            outboxes = self._turns.sending, self._holdings.outbox
            await asyncio.to_thread(self._exchange.leave, *outboxes)
        await self._finish_run()

    def _idle(self) -> None:
        self._was_idle = True
        self._holdings.news.set()
        if self._lifetime.repeats or self._config.FRONTIER_WAIT:
            raise DontCloseSpider

    async def _run(self) -> None:
        lifetime = self._lifetime
        while not lifetime.is_stopping:
            with lifetime.failing_on_errors():
                await self._run_pass()
            if lifetime.repeats and not lifetime.is_stopping:
                await self._wait_for_the_next_pass()
            if not lifetime.is_stopping:
                lifetime.run = self._next_run()

    async def _run_pass(self) -> None:
        lifetime, holdings, has_looked_further = self._lifetime, self._holdings, False
        await self._join(after=None if lifetime.run.is_first else self._pass_id)
        while not lifetime.is_run_ending:
            if self._pushed and self._turns.room():
                await self._pushed.accept(is_busy=bool(holdings.visits))
            batch = await self._turns.take()
            is_another_pass = batch is None or batch.pass_id != self._pass_id
            if is_another_pass and lifetime.repeats and has_looked_further:
                lifetime.end_run("finished")  # another worker has begun the next one
            elif batch is None or is_another_pass or holdings.has_database_changed:
                await self._join()
            elif lifetime.run.limit.room <= 0 and not holdings.storing:
                lifetime.end_run("limit")
            elif self._has_work(batch):
                has_looked_further = self._is_drained = self._was_idle = False
                await self._turns.rest_after(batch)
            elif not has_looked_further:
                sick = [each.host for each in batch.sick]
                has_looked_further = await lifetime.call_store(self._exchange.look_further, sick)
                holdings.has_database_changed = not has_looked_further
            else:
                await self._wait_for_an_end(batch)

    async def _join(self, after: str | None = None) -> None:
        """Join the pass: at its start, or again after Redis or MongoDB has lost it."""
        holdings, run = self._holdings, self._lifetime.run
        if holdings.has_database_changed:
            holdings.forget_old_database()
        self._is_drained = self._was_idle = False
        is_starting = run.is_first and not run.has_joined
        joined = await self._lifetime.call_store(self._exchange.join, is_starting, after)
        self._pass_id = joined.pass_id
        holdings.batch = Batch(pending=joined.pending, pass_id=joined.pass_id)
        if not run.has_joined:
            run.has_joined, run.start = True, datetime.fromtimestamp(joined.now / 1000, UTC)
            if is_starting:
                messages.joined(joined)
            await self._crawler.signals.send_catch_log_async(signals.run_began)
        await self._seeds.read()

    def _has_work(self, batch: Batch) -> bool:
        """Whether any page is left, other than those of sick hosts."""
        holdings = self._holdings
        has_pages = (batch.pending or batch.leased or holdings.visits) and not batch.sick
        return bool(has_pages or holdings.outbox or self._seeds.are_coming)

    async def _wait_for_an_end(self, batch: Batch) -> None:
        """Nothing is left but sick hosts' pages, if any. End the run if that is due."""
        await self._sick.review(batch)
        if batch.sick:
            self._is_drained = False
            await self._turns.rest_after(batch)
        elif self._lifetime.repeats and self._was_idle:
            self._lifetime.end_run("finished")
        else:
            if not self._is_drained or self._lifetime.repeats:
                self._is_drained = True
                internals.wake(self._crawler)  # Scrapy closes the spider, unless it is kept open
            await self._turns.rest(LOOK_SECONDS if self._pushed else POLL_SECONDS)

    async def _wait_for_the_next_pass(self) -> None:
        """Let the pages in flight end, and stay signed on until the next pass is due."""
        lifetime, holdings = self._lifetime, self._holdings
        due = time.monotonic() + self._config.REPEAT_EVERY - holdings.batch.age
        self._seeds.stop_reading()
        holdings.drop_unbegun()
        await self._turns.take()
        # A sick host's probe may hang for long, so it may end in the next pass.
        while not (lifetime.is_stopping or all(v.lease.probe for v in holdings.visits.values())):
            await self._turns.rest(POLL_SECONDS)
            await self._turns.take()
        await self._finish_run()
        while not lifetime.is_stopping and holdings.batch.pass_id == self._pass_id:
            if (left := due - time.monotonic()) <= 0:
                break
            await self._turns.rest(min(left, 1))
            await self._turns.take()

    async def _finish_run(self) -> None:
        run = self._lifetime.run
        if not run.is_over:
            await asyncio.to_thread(self._summary.give, self._holdings.batch)
            run.is_over = True
            run.publish(self._crawler.stats)
            self._lifetime.tell_error()
            await self._crawler.signals.send_catch_log_async(signals.run_ended)
