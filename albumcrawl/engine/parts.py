"""Builds the engine's parts, and hands each what it uses. No other module sees them all."""

from collections.abc import Callable
from functools import partial
from typing import Any

from scrapy.crawler import Crawler

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.crawl.notes import SharedNotes
from albumcrawl.engine.crawl.stores import Stores
from albumcrawl.engine.crawl.total import Total
from albumcrawl.engine.doubt.expectations import Expectations
from albumcrawl.engine.pages.collector import Collector
from albumcrawl.engine.pages.controls import KnownControls
from albumcrawl.engine.pages.delivery import Delivery
from albumcrawl.engine.pages.ending import Ending
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.intake import Intake
from albumcrawl.engine.pages.judge import Judge
from albumcrawl.engine.pages.news import NewsReader
from albumcrawl.engine.pages.pacer import Pacer
from albumcrawl.engine.pages.pipeline import MongoPipeline
from albumcrawl.engine.pages.tracker import Tracker
from albumcrawl.engine.pages.writer import Writer
from albumcrawl.engine.plain.closing import Closing
from albumcrawl.engine.plain.intake import PlainIntake
from albumcrawl.engine.plain.pictures import Attributes
from albumcrawl.engine.plain.resuming import Resuming
from albumcrawl.engine.process.cookiefile import CookieFile
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.plan import Plan
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.process.run import Limit, Run
from albumcrawl.engine.process.sites import Sites
from albumcrawl.engine.process.steering import Steering
from albumcrawl.engine.run import reparse
from albumcrawl.engine.run.exchange import Exchange
from albumcrawl.engine.run.loop import Loop
from albumcrawl.engine.run.opening import may_start_over, prepare
from albumcrawl.engine.run.pushed import Pushed, takes_pushed_lines
from albumcrawl.engine.run.scheduler import Scheduler
from albumcrawl.engine.run.seeds import Seeds
from albumcrawl.engine.run.staying import StayingLoop
from albumcrawl.engine.run.summary import Summary
from albumcrawl.engine.run.turns import Turns
from albumcrawl.engine.storage.archive import Archive

SCHEDULER = "albumcrawl.engine.wiring.scheduler"


class Parts:
    """One crawler's parts. With Scrapy's own scheduler, or no spider, there are only a few."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler, self.settings, self.policy = crawler, crawler.settings, Policy.of(crawler)
        self.plan = Plan.of(self.policy, self.settings)
        self.hooks, self.config = self.policy.hooks, self.plan.config
        self.holdings, self.sites = Holdings(), Sites(self.hooks, self.config)
        self.cookie_file = CookieFile(path) if (path := self.config.COOKIES_FILE) else None
        self.has_frontier = bool(crawler.spider) and self.settings["SCHEDULER"] == SCHEDULER
        if self.has_frontier and (archive := self.settings[reparse.SETTING]):
            self._wire_for_the_archive(*archive)
        elif self.has_frontier:
            self._wire_for_the_web()

    @classmethod
    def of(cls, crawler: Crawler) -> "Parts":
        parts = vars(crawler).get("albumcrawl") or cls(crawler)
        if crawler.spider:
            vars(crawler)["albumcrawl"] = parts
        return parts

    def _wire_a_run(
        self, crawl_id: str, limit: int | None, total: int | None, repeats: bool
    ) -> None:
        crawler, policy, holdings = self.crawler, self.policy, self.holdings
        self.crawl = Crawl(Stores(self.config, self.settings), self.hooks.name, crawl_id)
        counted = self.hooks.counted
        run = Run(Limit(limit, counted, Total(self.crawl, total, counted)))
        self.lifetime = Lifetime(crawler, run, repeats, holdings.news)
        self._close: Callable[[str], None] = self.lifetime.close
        self.exchange = exchange = Exchange(self.crawl, policy, self.plan)
        self.intake, self.resuming = Intake(crawler, policy), None
        if policy.expects_scrapys_queue:
            attributes, member = Attributes(policy.spider), lambda: exchange.member
            self.intake = PlainIntake(crawler, policy, self.plan, holdings, attributes, member)
            if may_start_over(policy, self.config) and not self.settings[reparse.SETTING]:
                self.resuming = Resuming(crawler, self.crawl, attributes, holdings, self.lifetime)

    def _wire_for_the_archive(self, crawl_id: str, files: Any) -> None:
        self._wire_a_run(crawl_id, limit=None, total=None, repeats=False)
        crawler, crawl = self.crawler, self.crawl
        replay = reparse.Replay(crawler, files, crawl, self.hooks, self.holdings, self.lifetime)
        self._wire_a_pages_way(replay, partial(reparse.believe, crawler.stats), lambda _: False)

    def _wire_for_the_web(self) -> None:
        stays = self.hooks.stays
        repeats = self.config.REPEAT_EVERY > 0 if stays is None else stays
        self._wire_a_run(self.hooks.crawl_id, self.policy.limit, self.hooks.max_records, repeats)
        crawler, policy, plan, config = self.crawler, self.policy, self.plan, self.config
        crawl, sites, holdings, lifetime = self.crawl, self.sites, self.holdings, self.lifetime
        self.hooks.notes, exchange = SharedNotes(crawl, lifetime.call_store), self.exchange
        self.steering = steering = Steering(crawl, self.hooks.name, self.cookie_file, holdings.news)
        self.pacer = pacer = Pacer(lifetime, steering, lambda *lane: exchange.member.book(*lane))

        self.usual = usual = Expectations()
        reader, last = NewsReader(policy, plan, sites, usual), self.hooks.pages_last
        controls = KnownControls(crawler, crawl, holdings, pacer, usual, lifetime, last)
        judge = Judge(crawler, config, reader, controls, sites, holdings, lifetime)

        watchers = [self.resuming.watch] if self.resuming else []
        if policy.expects_scrapys_queue:
            closing = Closing(plan, holdings, lifetime)
            self._close, watchers = closing.begin, [*watchers, closing.close_if_due]
        has_files = bool(self.hooks.file_domains)
        turns = Turns(
            crawler, plan, exchange, judge, sites, steering, holdings, lifetime, watchers, has_files
        )
        seeds = Seeds(crawler, policy, self.intake, sites, holdings, lifetime)
        is_pushed_to = takes_pushed_lines(policy.spider, config)
        pushed = Pushed(policy, seeds, exchange, lifetime) if is_pushed_to else None
        summary = Summary(crawl, policy, sites, lifetime)
        kind = StayingLoop if stays else Loop
        loop = kind(
            crawler, config, exchange, turns, seeds, pushed, summary, steering, holdings, lifetime
        )
        self._wire_a_pages_way(loop, judge.hear, lambda visit: not holdings.is_stale(visit))

    def _wire_a_pages_way(self, supply: Loop | reparse.Replay, judge: Any, gets_row: Any) -> None:
        crawler, policy, crawl, intake = self.crawler, self.policy, self.crawl, self.intake
        holdings, lifetime, reads = self.holdings, self.lifetime, policy.reads_content
        collector = Collector(policy, intake, self.sites)
        delivery = Delivery(crawler, collector, self.plan.concurrent_items, is_quiet=reads)
        archive = Archive.of(self.config, self.hooks.name)
        writer = Writer(crawl, self.hooks, lifetime, archive, gets_row, guards_fields=reads)
        holds_items = reads or policy.limit is not None
        self.pipeline = pipeline = MongoPipeline(crawler, writer, holdings, lifetime, holds_items)
        ending = Ending(crawler, judge, delivery, pipeline, holdings, lifetime, self._close, reads)
        self.tracker = tracker = Tracker(crawler, collector, ending)
        opening = partial(prepare, crawl, self.hooks, self.settings, self.resuming)
        self.scheduler = Scheduler(
            crawler, policy, opening, supply, intake, collector, ending, tracker, holdings, lifetime
        )
