"""What is checked before a crawl starts: the user's input, and settings that cannot work here."""

from collections.abc import Iterator

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from albumcrawl.config import Config
from albumcrawl.engine.download.connections import tls_context
from albumcrawl.errors import BadInput
from albumcrawl.parsers.cookies import read_cookies
from albumcrawl.parsers.proxies import read_proxies

_QUEUE = "pages wait in the frontier, in Redis, by host and priority"
_SEEN = "the frontier drops seen pages itself"
_HANDLER = "the add-on downloads with aiohttp, unless DOWNLOAD_HANDLERS names another handler"
_RETRY = "a page waits in the frontier for its retry, and ends as a row in `pages`"
#: Scrapy's and scrapy-redis's settings that have no effect, and why. docs/addon.md lists them too.
NOT_USED = {
    "SCHEDULER": "the add-on's scheduler takes its place, so that a kill loses no page",
    **dict.fromkeys([
        "SCHEDULER_DEBUG", "SCHEDULER_PRIORITY_QUEUE", "SCHEDULER_DISK_QUEUE",
        "SCHEDULER_START_DISK_QUEUE", "SCHEDULER_START_MEMORY_QUEUE",
        "SCHEDULER_QUEUE_CLASS", "SCHEDULER_QUEUE_KEY", "SCHEDULER_SERIALIZER",
        "SCHEDULER_IDLE_BEFORE_CLOSE",
    ], _QUEUE),
    **dict.fromkeys(["DUPEFILTER_DEBUG", "SCHEDULER_DUPEFILTER_KEY"], _SEEN),
    "RETRY_PRIORITY_ADJUST": _RETRY,
    **dict.fromkeys([
        "DNS_RESOLVER", "TWISTED_DNS_RESOLVER", "DOWNLOADER_CLIENTCONTEXTFACTORY",
        "DOWNLOADER_CLIENT_TLS_METHOD", "DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING",
    ], _HANDLER),
}  # fmt: skip
#: Values that ask for just what the add-on does.
_MEANT = ("scrapy_redis.scheduler.Scheduler",)


def check_input(crawler: Crawler, config: Config) -> None:
    """Raises `BadInput` for all that can be found wrong with no server and no network."""
    settings = crawler.settings
    reactor = settings["TWISTED_REACTOR"] or ""
    if settings.getbool("TWISTED_REACTOR_ENABLED") and "asyncio" not in reactor:
        raise BadInput("The add-on needs asyncio: remove TWISTED_REACTOR from the settings.")
    if config.PROXY_FILE:
        read_proxies(config.PROXY_FILE)
    if config.COOKIES_FILE:
        read_cookies(config.COOKIES_FILE)
    if any(settings.getpriority(name) for name in _TLS_SETTINGS):
        tls_context(settings)


_TLS_SETTINGS = (
    "DOWNLOAD_TLS_MIN_VERSION",
    "DOWNLOAD_TLS_MAX_VERSION",
    "DOWNLOADER_CLIENT_TLS_CIPHERS",
)


def notices(settings: BaseSettings, spider: type[Spider]) -> Iterator[str]:
    """One line for each setting that was given and does not work as Scrapy documents it."""
    has_own_handler = "albumcrawl" not in str(settings["DOWNLOAD_HANDLERS"].get("https"))
    for name, why in NOT_USED.items():
        is_given = settings.getpriority(name) and settings[name] not in _MEANT
        if is_given and not (why is _HANDLER and has_own_handler):
            yield f"{name} has no effect: {why}."
    if settings["JOBDIR"]:
        yield f"JOBDIR only keeps spider.state: {_QUEUE}."
    if settings.getpriority("CONCURRENT_REQUESTS_PER_IP"):
        yield "CONCURRENT_REQUESTS_PER_IP bounds each worker, but the shared pace is by host."
    if has_own_handler:
        yield "With this DOWNLOAD_HANDLERS, names that lead to private addresses are not refused."
    has_no_start = spider.start is Spider.start and not hasattr(spider, "redis_key")
    if hasattr(spider, "start_requests") and has_no_start:
        yield "start_requests() is not called by this version of Scrapy: define start()."
