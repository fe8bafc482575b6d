"""The add-on: `ADDONS = {"albumcrawl.addon.Addon": 100}` gives a project the engine."""

import logging
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name
from scrapy_redis.spiders import RedisMixin

from albumcrawl.config import Config
from albumcrawl.engine import checks, internals, process, pushed, reparse
from albumcrawl.engine.frontier.connection import is_scrapy_redis_project
from albumcrawl.engine.middlewares import links
from albumcrawl.errors import BadInput, Fatal
from albumcrawl.output import notify
from albumcrawl.spider import FrontierSpider

logger = logging.getLogger(__name__)
_OURS, _SCRAPYS = "albumcrawl.engine", "scrapy.downloadermiddlewares"
_HIGHEST = max(SETTINGS_PRIORITIES.values())

#: Ours that take the place of Scrapy's, in its position. Turning Scrapy's off turns ours off.
_SUBCLASSES = {
    f"{_SCRAPYS}.redirect.MetaRefreshMiddleware": f"{_OURS}.middlewares.redirects.Forwards",
    f"{_SCRAPYS}.httpcompression.HttpCompressionMiddleware": f"{_OURS}.middlewares.bodies.Bodies",
    f"{_SCRAPYS}.redirect.RedirectMiddleware": f"{_OURS}.middlewares.redirects.Redirects",
    f"{_SCRAPYS}.cookies.CookiesMiddleware": f"{_OURS}.middlewares.cookies.Cookies",
}
_RETRY, _ROBOTS = f"{_SCRAPYS}.retry.RetryMiddleware", f"{_SCRAPYS}.robotstxt.RobotsTxtMiddleware"
#: Those that only make sense on the way to a site. Responses pass through from the bottom up.
_NETWORK_MIDDLEWARES = {
    f"{_OURS}.middlewares.backoff.Backoff": 60,
    f"{_OURS}.middlewares.render.Render": 200,
    f"{_OURS}.middlewares.gate.Gate": 595,
    f"{_OURS}.middlewares.conditional.Conditional": 620,
    f"{_OURS}.middlewares.route.Route": 740,
}
#: Scrapy's spider middlewares that act on `Request`s alone. Redirects need the one for Referer.
_FOR_REQUESTS = [
    f"scrapy.spidermiddlewares.{name}Middleware"
    for name in (
        "depth.Depth",
        "metacopy.MetaCopyDetection",
        "start.StartSpider",
        "urllength.UrlLength",
    )
]
#: Scrapy's commands that look at a few pages. They need no server, and store nothing.
_LOOKING = {f"scrapy.commands.{name}" for name in ("bench", "check", "fetch", "parse", "shell")}


class Addon:
    """Adds the engine's components to Scrapy's `_BASE` settings.

    A project, a spider or `-s` can replace `DOWNLOADER_MIDDLEWARES` and the like, but not those.
    """

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        try:
            config = Config.from_settings(settings)
            checks.check_input(self.crawler, config)
            if config.ALERT_URL and not notify.services(config.ALERT_URL):
                raise BadInput("ALERT_URL is no Apprise URL, such as json://host/path.")
        except Fatal as error:
            self._refuse(error, settings)
            return
        _add_what_needs_no_server(settings, config)
        command = type(internals.running_command())
        if settings[reparse.SETTING]:
            _add_storage(settings, f"{_OURS}.reparse.Reparser")
            _add_the_archive_as_the_web(settings)
        elif config.FRONTIER_ENABLED and not any(c.__module__ in _LOOKING for c in command.__mro__):
            assert self.crawler.spider
            for notice in checks.notices(settings, self.crawler.spider):
                logger.warning("%s", notice)
            self._find_redis(settings, config)
            _add_storage(settings, f"{_OURS}.worker.Worker")
            _add_the_frontier(settings, config)
            _leave_out_what_is_idle(settings, self.crawler.spider)
        else:
            return
        pushed.take_over(self.crawler.spider)

    def _find_redis(self, settings: BaseSettings, config: Config) -> None:
        """So that scrapy-redis's components and ours use the same server."""
        if config.REDIS_URL:
            settings.set("REDIS_URL", config.REDIS_URL, _HIGHEST)
        elif is_scrapy_redis_project(settings) or isinstance(self.crawler.spider, RedisMixin):
            settings.set("REDIS_HOST", "localhost", "addon")

    def _refuse(self, error: Fatal, settings: BaseSettings) -> None:
        """Close the spider as it opens, with one line, and before any file is written."""
        self._error, self._report = error, process.Report(self.crawler)
        settings.set("FEEDS", {}, _HIGHEST)
        settings.set("ITEM_PIPELINES", {}, _HIGHEST)
        self.crawler.signals.connect(self._close, signals.spider_opened)

    def _close(self) -> None:
        self._report.tell(self._error)
        raise CloseSpider(self._error.reason)


def _add(settings: BaseSettings, name: str, components: dict[str, Any]) -> None:
    merged = settings.getdict(f"{name}_BASE") | components
    settings.set(f"{name}_BASE", merged, settings.getpriority(f"{name}_BASE") or 0)


def _replace(settings: BaseSettings, scrapys: str, ours: str | None) -> None:
    """Put `ours` where Scrapy's downloader middleware is, even if the project has moved it."""
    given, name = settings.getdict("DOWNLOADER_MIDDLEWARES"), "DOWNLOADER_MIDDLEWARES"
    position = settings.getdict(f"{name}_BASE").get(scrapys)
    for key in list(given):
        if (key if isinstance(key, str) else global_object_name(load_object(key))) == scrapys:
            position = given.pop(key)
            settings.set(name, given, settings.getpriority(name) or 0)
    _add(settings, name, {scrapys: None} | ({ours: position} if ours else {}))


def _add_handler(settings: BaseSettings, handler: str) -> None:
    """Not in `_BASE`, which Scrapy overwrites when it runs with no reactor."""
    handlers = dict.fromkeys(["http", "https"], handler) | settings.getdict("DOWNLOAD_HANDLERS")
    settings.set("DOWNLOAD_HANDLERS", handlers, settings.getpriority("DOWNLOAD_HANDLERS") or 0)


def _add_what_needs_no_server(settings: BaseSettings, config: Config) -> None:
    settings.set("ROBOTSTXT_OBEY", config.ROBOTSTXT_OBEY, _HIGHEST)
    for scrapys, ours in _SUBCLASSES.items():
        _replace(settings, scrapys, ours)
    _add(settings, "DOWNLOADER_MIDDLEWARES", {f"{_OURS}.middlewares.identity.Identity": 450})
    _add(settings, "SPIDER_MIDDLEWARES", {f"{_OURS}.middlewares.links.LinksAsRequests": 1100})
    _add_handler(settings, f"{_OURS}.handler.DownloadHandler")


def _add_storage(settings: BaseSettings, worker: str) -> None:
    settings.set("SCHEDULER", f"{_OURS}.scheduler.Scheduler", _HIGHEST)
    _add(settings, "EXTENSIONS", {worker: -10})
    _add(settings, "SPIDER_MIDDLEWARES", {f"{_OURS}.middlewares.tracker.Tracker": -(10**6)})
    last = max((n for n in settings.getdict("ITEM_PIPELINES").values() if n is not None), default=0)
    _add(settings, "ITEM_PIPELINES", {f"{_OURS}.pipeline.MongoPipeline": max(1000, last + 1)})
    _replace(settings, _RETRY, None)


def _add_the_frontier(settings: BaseSettings, config: Config) -> None:
    _replace(settings, _ROBOTS, f"{_OURS}.middlewares.robots.Robots")
    _add(settings, "DOWNLOADER_MIDDLEWARES", _NETWORK_MIDDLEWARES)
    settings.set("DOWNLOADER", f"{_OURS}.downloader.Downloader", "addon")
    settings.set("STATS_CLASS", f"{_OURS}.downloader.Stats", "addon")
    extensions = ["progress.Progress", "runlog.RunLog"]
    _add(settings, "EXTENSIONS", {f"{_OURS}.extensions.{name}": 100 for name in extensions})
    if config.ALERT_URL:
        _add(settings, "EXTENSIONS", {"albumcrawl.output.alerts.Alerts": 100})
    file = f"{_OURS}.extensions.feedfile.FeedFile"
    _add(settings, "FEED_STORAGES", dict.fromkeys(["", "file"], file))


def _leave_out_what_is_idle(settings: BaseSettings, spider: Spider) -> None:
    if (
        isinstance(spider, FrontierSpider)
        and spider.only_links
        and not links.need_to_be_requests(settings)
    ):
        _add(settings, "SPIDER_MIDDLEWARES", dict.fromkeys(_FOR_REQUESTS))


def _add_the_archive_as_the_web(settings: BaseSettings) -> None:
    _replace(settings, _ROBOTS, None)
    schemes = [*settings.getwithbase("DOWNLOAD_HANDLERS")]
    offline = {
        "DOWNLOAD_HANDLERS": dict.fromkeys(schemes, f"{_OURS}.reparse.ArchiveHandler"),
        "FEEDS": {},
        **dict.fromkeys(["HTTPCACHE_ENABLED", "AUTOTHROTTLE_ENABLED"], False),
        **dict.fromkeys(["METAREFRESH_ENABLED", "DOWNLOAD_FAIL_ON_DATALOSS"], False),
        **{f"CLOSESPIDER_{name}": 0 for name in ("ITEMCOUNT", "PAGECOUNT", "TIMEOUT")},
        "DOWNLOAD_SLOTS": {},
    }
    settings.setdict(offline, _HIGHEST)
