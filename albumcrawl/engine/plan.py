"""What the engine needs to know of a spider and its settings, read once."""

import os
import re
from dataclasses import dataclass
from typing import Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from albumcrawl.args import SCRAPYD_ARGS, LimitArgs, SpiderArgs
from albumcrawl.config import Config
from albumcrawl.engine import internals
from albumcrawl.engine.frontier.member import Pace
from albumcrawl.spider import FrontierSpider, Rerun

_SECRET = re.compile(r"(?i)pass(?:wd|word)?$|pwd|token|secret|cookie|api.?key")
HIDDEN = "…"


class _AnyArgs(LimitArgs, extra="allow"):
    pass


class _OtherArgs(SpiderArgs, extra="allow"):
    def crawl_key(self) -> Any:
        return self.model_dump(mode="json")


class _Defaults(FrontierSpider):
    """The policy of an ordinary spider. Of its attributes, only `own_hosts` is taken for ours."""

    def __init__(self, spider: Spider, arguments: dict[str, Any], settings: BaseSettings) -> None:
        self.name = spider.name
        shown = {
            name: HIDDEN if _SECRET.search(name) else _plain(value)
            for name, value in arguments.items()
            if name not in SCRAPYD_ARGS
        }
        super().__init__(_OtherArgs(), **shown)
        if settings.getbool("FRONTIER_LIMITS_ANY_SPIDER"):
            self.args = _AnyArgs.parse(shown)
        else:  # in another project, a spider's `limit` means whatever its author meant
            self.args = _OtherArgs.parse(shown)
        self.own_hosts = getattr(spider, "own_hosts", ())
        if settings.getbool("SCHEDULER_PERSIST"):
            self.rerun = Rerun.CONTINUE


def _plain(value: Any) -> Any:
    """An argument from a script, in a form that is the same in every process."""
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    return re.sub(r" at 0x[0-9a-f]+|(?<=://)[^/\s]*@", "", str(value))


@dataclass
class Plan:
    config: Config
    #: The spider if it is a `FrontierSpider`, else one with the defaults.
    policy: FrontierSpider
    pace: Pace
    #: How many pages may be in flight, in all and on one host.
    slots: int
    slots_per_host: int
    #: How many items of a page may be in the pipelines at once.
    concurrent_items: int

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        """Call it while the crawler is being set up."""
        settings, policy = crawler.settings, crawler.spider
        assert policy and crawler.spider
        if not isinstance(policy, FrontierSpider):
            policy = _Defaults(policy, internals.spider_arguments(crawler), settings)
        config = Config.from_settings(settings)
        per_host = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        others = (
            slot.get("concurrency", 0) for slot in settings.getdict("DOWNLOAD_SLOTS").values()
        )
        return cls(
            config,
            policy,
            _pace(crawler.spider, policy, config, settings),
            settings.getint("CONCURRENT_REQUESTS") or 1000,
            max(per_host, *others, 1),
            settings.getint("CONCURRENT_ITEMS") or 100,
        )

    @property
    def limit(self) -> int | None:
        args = self.policy.args
        return args.limit if "limit" in type(args).model_fields else None


def _pace(spider: Spider, policy: FrontierSpider, config: Config, settings: BaseSettings) -> Pace:
    """From HOST_RATE or DOWNLOAD_DELAY, whichever was given nearer to the command line."""
    delay, delay_rank = settings.getfloat("DOWNLOAD_DELAY"), settings.getpriority("DOWNLOAD_DELAY")
    if hasattr(spider, "download_delay") and (delay_rank or 0) < SETTINGS_PRIORITIES["spider"]:
        delay, delay_rank = float(spider.download_delay), SETTINGS_PRIORITIES["spider"]
    rate_rank = settings.getpriority("HOST_RATE") or -1
    if os.environ.get("HOST_RATE"):
        rate_rank = max(rate_rank, SETTINGS_PRIORITIES["cmdline"] - 1)
    by_rate = rate_rank >= (delay_rank or 0)
    is_given = by_rate or (delay_rank or 0) > SETTINGS_PRIORITIES["project"]
    is_even = not settings.getbool("RANDOMIZE_DOWNLOAD_DELAY")
    gaps = {} if is_given else {host: 1 / rate for host, rate in policy.host_rates.items()}
    slots = settings.getdict("DOWNLOAD_SLOTS")
    return Pace(
        gap=(config.HOST_RATE and 1 / config.HOST_RATE) if by_rate else delay,
        gaps=gaps | {host: slot["delay"] for host, slot in slots.items() if "delay" in slot},
        jitter=0 if is_even else settings.getfloat("DOWNLOAD_DELAY_JITTER"),
        obeys_crawl_delay=not by_rate or config.HOST_RATE > 0,
        probe_seconds=2 * settings.getfloat("DOWNLOAD_TIMEOUT") + 10,
    )
