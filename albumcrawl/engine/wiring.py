"""The engine's parts as Scrapy components. The add-on's settings name them."""

from collections.abc import Callable
from typing import Any, Self

from scrapy import signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import MetaRefreshMiddleware
from scrapy.exceptions import NotConfigured
from scrapy.extensions import feedexport

from albumcrawl.engine.download.backoff import Backoff
from albumcrawl.engine.download.bodies import Bodies
from albumcrawl.engine.download.conditional import Conditional
from albumcrawl.engine.download.cookies import Cookies, Sharing
from albumcrawl.engine.download.handler import DownloadHandler
from albumcrawl.engine.download.redirects import Forwards, Redirects
from albumcrawl.engine.download.robots import Robots
from albumcrawl.engine.download.route import Route
from albumcrawl.engine.extensions.feedfile import FileFeedStorage
from albumcrawl.engine.extensions.runlog import RunLog
from albumcrawl.engine.pages.links import LinksAsRequests
from albumcrawl.engine.parts import Parts


def component(build: Callable[..., Any], base: type = object) -> Any:
    """Make a function of the parts into a class that Scrapy can load. None turns it off."""

    def from_crawler(crawler: Crawler, *args: Any, **options: Any) -> Any:
        if (built := build(Parts.of(crawler), *args, **options)) is None:
            raise NotConfigured
        return built

    return type("Component", (base,), {"from_crawler": staticmethod(from_crawler), "lazy": True})


def crawl_component(build: Callable[[Parts], Any]) -> Any:
    """The same for a component that needs the frontier, and so a spider."""
    return component(lambda parts: build(parts) if parts.has_frontier else None)


def extension(build: Callable[[Parts], Any]) -> Any:
    """The same for an extension. It is built once the spider opens, as it may not exist before."""

    class Extension:
        def __init__(self, crawler: Crawler) -> None:
            self._crawler = crawler
            crawler.signals.connect(self._open, signals.spider_opened)

        @classmethod
        def from_crawler(cls, crawler: Crawler) -> Self:
            return cls(crawler)

        def _open(self) -> None:
            self.built = build(Parts.of(self._crawler))

    return Extension


scheduler = component(lambda p: p.scheduler, BaseScheduler)
tracker = crawl_component(lambda p: p.tracker)
pipeline = crawl_component(lambda p: p.pipeline)
pipeline_by_signal = extension(lambda p: p.pipeline.listen())
links = component(lambda p: LinksAsRequests(p.policy, p.has_frontier))
handler = component(lambda p: DownloadHandler(p.crawler, max(p.plan.pace.all_gaps)))
backoff = crawl_component(lambda p: Backoff(p.crawler, p.policy, p.plan, p.pacer, p.lifetime))
robots = crawl_component(
    lambda p: Robots(p.crawler, p.crawl, p.plan, p.lifetime, is_strict=p.policy.gives_up_hosts)
)
conditional = crawl_component(lambda p: Conditional(p.crawl, p.lifetime))
route = component(lambda p: Route(p.settings, lambda name: p.exchange.proxies.get(name)))


@component
def feed_file(p: Parts, uri: str, **options: Any) -> feedexport.FileFeedStorage:
    if not p.has_frontier:  # Scrapy only checks the URI
        return feedexport.FileFeedStorage(uri, **options)
    return FileFeedStorage(p.lifetime, uri, **options)


@component
def bodies(p: Parts) -> Bodies:
    middleware: Bodies = Bodies.from_crawler(p.crawler)
    middleware.believes_second_answer = not p.policy.reads_content
    return middleware


@extension
def run_log(p: Parts) -> RunLog:
    return RunLog(p.crawler, p.crawl, p.hooks, p.usual, p.lifetime, lambda: p.exchange.member.name)


@component
def cookies(p: Parts) -> Cookies:
    sharing = Sharing(p.sites.is_main, p.holdings.share_cookie) if p.has_frontier else None
    return Cookies(p.crawler, p.policy, p.config, p.cookie_file, sharing)


@component
def redirects(p: Parts) -> Redirects:
    middleware = Redirects.from_crawler(p.crawler)
    middleware.hooks = p.hooks
    return middleware


@component
def forwards(p: Parts) -> Forwards | MetaRefreshMiddleware:
    scrapys = MetaRefreshMiddleware.from_crawler(p.crawler)  # it raises if it is turned off
    return Forwards(p.hooks, redirects.from_crawler(p.crawler)) if p.policy.browses else scrapys
