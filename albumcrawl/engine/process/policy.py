"""How the engine treats a spider. Only this module tells a `FrontierSpider` from a plain one."""

import re
from dataclasses import dataclass
from typing import Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler

from albumcrawl.args import SCRAPYD_ARGS, LimitArgs, SpiderArgs
from albumcrawl.engine.process import internals
from albumcrawl.redact import without_logins
from albumcrawl.spider import FrontierSpider, Rerun

_SECRET = re.compile(r"(?i)pass(?:wd|word)?$|pwd|token|secret|cookie|api.?key")
HIDDEN = "…"


@dataclass(frozen=True)
class Policy:
    crawler: Crawler
    spider: Spider
    #: What the engine asks about the crawl: the spider itself, or defaults for a plain one.
    hooks: FrontierSpider
    #: What its callbacks make of a page is news of the site. Otherwise only the status is.
    reads_content: bool
    #: Links, redirects and private addresses follow a browser's rules, and not Scrapy's.
    browses: bool
    #: Its seeds are known to end, and each is wanted once in a pass, whatever its `dont_filter`.
    has_listed_seeds: bool
    #: It may log in by itself, on a page that is not fetched again, so workers share its cookies.
    shares_cookies: bool
    #: It was written for Scrapy's own scheduler, and so needs the parts in `plain/`.
    expects_scrapys_queue: bool
    #: The pages of a host that has used up its tries, or has no readable robots.txt, are not tried.
    gives_up_hosts: bool

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        """Call it while the crawler is being set up."""
        spider = crawler.spider or Spider("shell")  # `scrapy shell` and tests make theirs later
        if isinstance(spider, FrontierSpider):
            hooks, is_ours = spider, True
        else:
            hooks, is_ours = _PlainHooks(spider, crawler), False
        return cls(
            crawler,
            spider,
            hooks,
            reads_content=is_ours,
            browses=is_ours,
            has_listed_seeds=is_ours,
            shares_cookies=not is_ours,
            expects_scrapys_queue=not is_ours,
            gives_up_hosts=is_ours,
        )

    @property
    def limit(self) -> int | None:
        args = self.hooks.args
        return args.limit if "limit" in type(args).model_fields else None


class _AnyArgs(LimitArgs, extra="allow"):
    pass


class _OtherArgs(SpiderArgs, extra="allow"):
    def crawl_key(self) -> Any:
        return self.model_dump(mode="json")


class _PlainHooks(FrontierSpider):
    """The defaults for a plain spider. Of its attributes, only `own_hosts` is taken for ours."""

    watch_layout = False

    def __init__(self, spider: Spider, crawler: Crawler) -> None:
        self.name, settings = spider.name, crawler.settings
        shown = {
            name: HIDDEN if _SECRET.search(name) else _portable(value)
            for name, value in internals.spider_arguments(crawler).items()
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


def _portable(value: Any) -> Any:
    """An argument from a script, in a form that is the same in every process."""
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, list | tuple):
        return list(map(_portable, value))
    if isinstance(value, dict):
        return {str(key): _portable(each) for key, each in value.items()}
    return without_logins(re.sub(r" at 0x[0-9a-f]+", "", str(value)))
