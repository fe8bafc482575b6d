"""Builds the engine's parts, and hands each what it uses. No other module sees them all.

The add-on's settings name the components at the end of this file.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import MetaRefreshMiddleware
from scrapy.exceptions import NotConfigured

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.crawl.notes import SharedNotes
from albumcrawl.engine.crawl.stores import Stores
from albumcrawl.engine.doubt.expectations import Expectations
from albumcrawl.engine.download.backoff import Backoff
from albumcrawl.engine.download.conditional import Conditional
from albumcrawl.engine.download.cookies import Cookies, Sharing, keeps_cookies
from albumcrawl.engine.download.handler import DownloadHandler
from albumcrawl.engine.download.identity import Identity
from albumcrawl.engine.download.redirects import Forwards, Redirects
from albumcrawl.engine.download.render import Render
from albumcrawl.engine.download.robots import Robots
from albumcrawl.engine.download.route import Route
from albumcrawl.engine.extensions.feedfile import FeedFile
from albumcrawl.engine.extensions.progress import Progress
from albumcrawl.engine.extensions.runlog import RunLog
from albumcrawl.engine.pages.alarm import LayoutAlarm
from albumcrawl.engine.pages.collector import Collector
from albumcrawl.engine.pages.controls import ControlFetcher, KnownControls
from albumcrawl.engine.pages.delivery import Delivery
from albumcrawl.engine.pages.ending import Ending
from albumcrawl.engine.pages.health import Health
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.judge import Judge
from albumcrawl.engine.pages.links import LinksAsRequests, need_to_be_requests
from albumcrawl.engine.pages.news import NewsReader
from albumcrawl.engine.pages.pacer import Pacer
from albumcrawl.engine.pages.pipeline import MongoPipeline
from albumcrawl.engine.pages.tracker import Tracker
from albumcrawl.engine.pages.writer import Writer
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.plan import Plan
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.process.run import Limit, Run
from albumcrawl.engine.process.sites import Sites
from albumcrawl.engine.run import reparse
from albumcrawl.engine.run.exchange import Exchange
from albumcrawl.engine.run.loop import Loop
from albumcrawl.engine.run.pushed import Pushed, takes_pushed_lines
from albumcrawl.engine.run.scheduler import Scheduler
from albumcrawl.engine.run.seeds import Seeds
from albumcrawl.engine.run.sick import SickHosts
from albumcrawl.engine.run.summary import Summary
from albumcrawl.engine.run.turns import Turns
from albumcrawl.engine.run.worker import Supply, Worker

SCHEDULER = f"{__name__}.scheduler"


class Parts:
    """One crawler's parts. With Scrapy's own scheduler, there are only the first few."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler, self.settings = crawler, crawler.settings
        self.policy = Policy.of(crawler)
        self.plan = Plan.of(self.policy, self.settings)
        self.hooks, self.config = self.policy.hooks, self.plan.config
        self.has_worker = self.settings["SCHEDULER"] == SCHEDULER
        if self.has_worker and (archive := self.settings[reparse.SETTING]):
            self._wire_for_the_archive(*archive)
        elif self.has_worker:
            self._wire_for_the_frontier()

    @classmethod
    def of(cls, crawler: Crawler) -> "Parts":
        if "albumcrawl" not in vars(crawler):
            vars(crawler)["albumcrawl"] = cls(crawler)
        return vars(crawler)["albumcrawl"]  # type: ignore[no-any-return]

    def _wire_the_basics(self, crawl_id: str, run: Run, repeats: bool) -> None:
        self.crawl = Crawl(Stores(self.config, self.settings), self.hooks.name, crawl_id)
        self.holdings, self.sites = Holdings(), Sites(self.hooks, self.config)
        self.lifetime = Lifetime(self.crawler, run, repeats, self.holdings.news)
        self.health = Health(
            self.crawler, self.sites, self.crawl, self.lifetime, self.holdings.report
        )

    def _wire_for_the_archive(self, crawl_id: str, files: Any) -> None:
        self._wire_the_basics(crawl_id, Run(Limit(None, ())), repeats=False)
        replay = reparse.Replay(
            self.crawler, files, self.crawl, self.hooks, self.holdings, self.lifetime
        )
        self._wire_a_pages_way(
            replay, partial(reparse.believe, self.crawler.stats), lambda _: False
        )

    def _wire_for_the_frontier(self) -> None:
        self._wire_the_basics(self.hooks.crawl_id, self._run(), self.config.REPEAT_EVERY > 0)
        crawler, policy, crawl, sites = self.crawler, self.policy, self.crawl, self.sites
        holdings, lifetime = self.holdings, self.lifetime
        self.hooks.notes = SharedNotes(
            lambda steps: lifetime.call_store(crawl.frontier.notes, steps)
        )
        self.exchange = exchange = Exchange(crawl, policy, self.plan)
        self.pacer = Pacer(lifetime, lambda host, proxy: exchange.member.book(host, proxy))
        self.usual = Expectations()
        judge = Judge(
            NewsReader(policy, self.plan, sites, self.usual),
            self.usual,
            KnownControls(crawler.signals, crawl, self.usual, self.hooks.pages_last),
            ControlFetcher(crawler, holdings, self.pacer),
            self.health,
            LayoutAlarm(self.config.ALBUMCRAWL_HOME, self.hooks.name),
            lifetime,
            self.config.RETRY_DELAY,
        )
        seeds = Seeds(crawler, policy, sites, holdings, lifetime)
        is_pushed_to = takes_pushed_lines(policy.spider, self.config)
        loop = Loop(
            crawler,
            holdings,
            exchange,
            Turns(crawler, self.plan, sites, holdings, judge, exchange, lifetime),
            seeds,
            Pushed(policy, seeds, exchange, lifetime) if is_pushed_to else None,
            SickHosts(crawl, sites, lifetime),
            Summary(crawl, policy, sites, lifetime),
            lifetime,
            next_run=partial(self._run, is_first=False),
        )
        self._wire_a_pages_way(loop, judge.hear, lambda visit: not holdings.is_stale(visit))

    def _run(self, is_first: bool = True) -> Run:
        return Run(Limit(self.policy.limit, self.hooks.counted), is_first)

    def _wire_a_pages_way(self, supply: Supply, judge: Any, gets_row: Any) -> None:
        crawler, policy, holdings, lifetime = (
            self.crawler,
            self.policy,
            self.holdings,
            self.lifetime,
        )
        collector = Collector(crawler, policy, self.sites)
        writer = Writer(self.crawl, self.hooks, lifetime, gets_row)
        self.pipeline = MongoPipeline(crawler, writer, holdings, lifetime)
        ending = Ending(
            crawler,
            holdings,
            judge,
            self.health,
            Delivery(crawler, collector, self.plan.concurrent_items),
            self.pipeline,
            lifetime,
            keeps_pages_open=policy.reads_content,
        )
        self.tracker = Tracker(collector, ending)
        worker = Worker(crawler, self.crawl, self.hooks, supply, lifetime)
        self.scheduler = Scheduler(
            crawler, policy, worker, holdings, collector, ending, self.tracker.errback
        )


def component(build: Callable[..., Any], base: type = object) -> Any:
    """Make a function of the parts into a class that Scrapy can load by its name."""

    def from_crawler(crawler: Crawler, *args: Any, **options: Any) -> Any:
        if (built := build(Parts.of(crawler), *args, **options)) is None:
            raise NotConfigured
        return built

    return type(build.__name__, (base,), {"from_crawler": staticmethod(from_crawler), "lazy": True})


scheduler = component(lambda parts: parts.scheduler, BaseScheduler)
tracker = component(lambda parts: parts.tracker)
pipeline = component(lambda parts: parts.pipeline)


@component
def links(parts: Parts) -> LinksAsRequests | None:
    is_needed = not parts.has_worker or need_to_be_requests(parts.settings)
    return LinksAsRequests(parts.policy, parts.has_worker) if is_needed else None


@component
def handler(parts: Parts) -> DownloadHandler:
    return DownloadHandler(parts.crawler, max(parts.plan.pace.all_gaps))


@component
def identity(parts: Parts) -> Identity | None:
    is_on = parts.settings.getbool("ROTATE_BROWSERS")
    return Identity(parts.crawler, parts.hooks, parts.config) if is_on else None


@component
def cookies(parts: Parts) -> Cookies | None:
    if not (
        keeps_cookies(parts.config, parts.hooks) or parts.settings.getbool("COOKIES_GIVEN_ARE_SENT")
    ):
        return None
    sharing = (
        Sharing(parts.sites.is_main, parts.holdings.share_cookie) if parts.has_worker else None
    )
    return Cookies(parts.crawler, parts.policy, parts.config, sharing)


@component
def redirects(parts: Parts) -> Redirects:
    middleware = Redirects.from_crawler(parts.crawler)
    middleware.hooks = parts.hooks
    return middleware


@component
def forwards(parts: Parts) -> Forwards | MetaRefreshMiddleware:
    scrapys = MetaRefreshMiddleware.from_crawler(parts.crawler)  # it raises if it is turned off
    return (
        Forwards(parts.hooks, redirects.from_crawler(parts.crawler))
        if parts.policy.browses
        else scrapys
    )


@component
def backoff(parts: Parts) -> Backoff:
    return Backoff(parts.crawler, parts.policy, parts.plan, parts.pacer, parts.lifetime)


@component
def robots(parts: Parts) -> Robots | None:
    is_on = parts.config.ROBOTSTXT_OBEY
    return Robots(parts.crawler, parts.crawl, parts.plan.pace, parts.lifetime) if is_on else None


@component
def render(parts: Parts) -> Render | None:
    return Render(parts.crawler, parts.config) if parts.hooks.render else None


@component
def conditional(parts: Parts) -> Conditional:
    return Conditional(parts.crawl, parts.lifetime)


@component
def route(parts: Parts) -> Route:
    exchange = parts.exchange
    return Route(
        lambda name: exchange.proxies.get(name), parts.settings.getbool("HTTPPROXY_ENABLED")
    )


@component
def progress(parts: Parts) -> Progress:
    return Progress(parts.crawler, parts.crawl, parts.holdings, parts.lifetime)


@component
def run_log(parts: Parts) -> RunLog:
    name = lambda: parts.exchange.member.name  # noqa: E731
    return RunLog(parts.crawler, parts.crawl, parts.hooks, parts.usual, parts.lifetime, name)


@component
def feed_file(parts: Parts, uri: str, **options: Any) -> FeedFile:
    return FeedFile(parts.lifetime, uri, **options)
