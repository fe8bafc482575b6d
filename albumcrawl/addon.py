"""The add-on: `ADDONS = {"albumcrawl.addon.Addon": 100}` gives a project the engine."""

import logging
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.pipelines import ItemPipelineManager
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name
from scrapy_redis.spiders import RedisMixin

from albumcrawl.config import Config
from albumcrawl.engine import wiring
from albumcrawl.engine.frontier.connection import is_scrapy_redis_project
from albumcrawl.engine.parts import SCHEDULER, Parts
from albumcrawl.engine.process import internals
from albumcrawl.engine.process.lifetime import Exit
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.run import checks, reparse
from albumcrawl.errors import BadInput, Fatal
from albumcrawl.middlewares.gate import Gate
from albumcrawl.middlewares.identity import Identity
from albumcrawl.middlewares.render import Render, find_browser
from albumcrawl.output import notify
from albumcrawl.output.alerts import Alerts
from albumcrawl.output.progress import Progress

logger = logging.getLogger(__name__)
_OURS, _SCRAPYS = wiring.__name__, "scrapy.downloadermiddlewares"
_HIGHEST = max(SETTINGS_PRIORITIES.values())

#: Ours that take the place of Scrapy's, in its position. Turning Scrapy's off turns ours off.
_SUBCLASSES = {
    f"{_SCRAPYS}.redirect.MetaRefreshMiddleware": f"{_OURS}.forwards",
    f"{_SCRAPYS}.httpcompression.HttpCompressionMiddleware": f"{_OURS}.bodies",
    f"{_SCRAPYS}.redirect.RedirectMiddleware": f"{_OURS}.redirects",
    f"{_SCRAPYS}.cookies.CookiesMiddleware": f"{_OURS}.cookies",
}
_RETRY, _ROBOTS = f"{_SCRAPYS}.retry.RetryMiddleware", f"{_SCRAPYS}.robotstxt.RobotsTxtMiddleware"
#: Those that only make sense on the way to a site. Responses pass through from the bottom up.
_NETWORK_MIDDLEWARES = {
    f"{_OURS}.backoff": 60,
    f"{__name__}.render": 200,
    f"{__name__}.gate": 595,
    f"{_OURS}.conditional": 620,
    f"{_OURS}.route": 740,
}
#: Scrapy's commands that look at a few pages. They need no server, and store nothing.
_LOOKING = {f"scrapy.commands.{name}" for name in ("bench", "check", "fetch", "parse", "shell")}


gate = wiring.component(lambda p: Gate(p.crawler) if p.hooks.gated else None)
identity = wiring.component(lambda p: Identity(p.crawler, p.hooks, p.config))
render = wiring.component(lambda p: Render(p.crawler, p.config) if p.hooks.render else None)
progress = wiring.extension(
    lambda p: Progress(p.crawler, p.crawl, p.steering, p.holdings, p.lifetime)
)


@wiring.extension
def alerts(p: Parts) -> Alerts | None:
    is_on = p.config.ALERT_URL
    return Alerts(p.crawler, p.crawl, p.sites, p.lifetime) if is_on else None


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
            if Policy.of(self.crawler).hooks.render:
                find_browser(config)
            if config.ALERT_URL and not notify.services(config.ALERT_URL):
                raise BadInput("ALERT_URL is no Apprise URL, such as json://host/path.")
        except Fatal as error:
            self._refuse(error, settings)
            return
        _add_what_needs_no_server(settings, config)
        command = type(internals.running_command())
        if settings[reparse.SETTING]:
            _add_storage(settings)
            _add_the_archive_as_the_web(settings)
        elif config.FRONTIER_ENABLED and not any(c.__module__ in _LOOKING for c in command.__mro__):
            for notice in checks.notices(settings, self.crawler.spidercls):
                logger.warning("%s", notice)
            self._find_redis(settings, config)
            _add_storage(settings)
            _add_the_frontier(settings)

    def _find_redis(self, settings: BaseSettings, config: Config) -> None:
        """Make scrapy-redis's components and ours use the same server."""
        if config.REDIS_URL:
            settings.set("REDIS_URL", config.REDIS_URL, _HIGHEST)
        elif is_scrapy_redis_project(settings) or issubclass(self.crawler.spidercls, RedisMixin):
            settings.set("REDIS_HOST", "localhost", "addon")

    def _refuse(self, error: Fatal, settings: BaseSettings) -> None:
        """Close the spider as it opens, with one line, and before any file is written."""
        self._error, self._exit = error, Exit(self.crawler)
        settings.set("FEEDS", {}, _HIGHEST)
        settings.set("ITEM_PIPELINES", {}, _HIGHEST)
        self.crawler.signals.connect(self._close, signals.spider_opened)

    def _close(self) -> None:
        self._exit.tell(self._error)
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
    """Add the handler, but not to `_BASE`, which Scrapy overwrites when it has no reactor."""
    handlers = dict.fromkeys(["http", "https"], handler) | settings.getdict("DOWNLOAD_HANDLERS")
    settings.set("DOWNLOAD_HANDLERS", handlers, settings.getpriority("DOWNLOAD_HANDLERS") or 0)


def _add_what_needs_no_server(settings: BaseSettings, config: Config) -> None:
    settings.set("ROBOTSTXT_OBEY", config.ROBOTSTXT_OBEY, _HIGHEST)
    for scrapys, ours in _SUBCLASSES.items():
        _replace(settings, scrapys, ours)
    _add(settings, "DOWNLOADER_MIDDLEWARES", {f"{__name__}.identity": 450})
    _add(settings, "SPIDER_MIDDLEWARES", {f"{_OURS}.links": 1100})
    _add_handler(settings, f"{_OURS}.handler")


def _add_storage(settings: BaseSettings) -> None:
    settings.set("SCHEDULER", SCHEDULER, _HIGHEST)
    for name in ("SPIDER_MIDDLEWARES", "DOWNLOADER_MIDDLEWARES"):
        _add(settings, name, {f"{_OURS}.tracker": -(10**6)})
    last = max((n for n in settings.getdict("ITEM_PIPELINES").values() if n is not None), default=0)
    if issubclass(load_object(settings["ITEM_PROCESSOR"]), ItemPipelineManager):
        _add(settings, "ITEM_PIPELINES", {f"{_OURS}.pipeline": max(1000, last + 1)})
    else:
        _add(settings, "EXTENSIONS", {f"{_OURS}.pipeline_by_signal": 100})
    _replace(settings, _RETRY, None)


def _add_the_frontier(settings: BaseSettings) -> None:
    _replace(settings, _ROBOTS, f"{_OURS}.robots")
    _add(settings, "DOWNLOADER_MIDDLEWARES", _NETWORK_MIDDLEWARES)
    extensions = [f"{__name__}.progress", f"{_OURS}.run_log", f"{__name__}.alerts"]
    _add(settings, "EXTENSIONS", dict.fromkeys(extensions, 100))
    _add(settings, "FEED_STORAGES", dict.fromkeys(["", "file"], f"{_OURS}.feed_file"))


def _add_the_archive_as_the_web(settings: BaseSettings) -> None:
    _replace(settings, _ROBOTS, None)
    schemes = [*settings.getwithbase("DOWNLOAD_HANDLERS")]
    offline = {
        "DOWNLOAD_HANDLERS": dict.fromkeys(schemes, f"{reparse.__name__}.ArchiveHandler"),
        "FEEDS": {},
        **dict.fromkeys(["HTTPCACHE_ENABLED", "AUTOTHROTTLE_ENABLED"], False),
        **dict.fromkeys(["METAREFRESH_ENABLED", "DOWNLOAD_FAIL_ON_DATALOSS"], False),
        **{f"CLOSESPIDER_{name}": 0 for name in ("ITEMCOUNT", "PAGECOUNT", "TIMEOUT")},
        "DOWNLOAD_SLOTS": {},
    }
    settings.setdict(offline, _HIGHEST)
