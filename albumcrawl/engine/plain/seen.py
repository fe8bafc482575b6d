"""Drops the requests that Scrapy's dupefilter would, as far as this process has seen them."""

from functools import cached_property

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter, RFPDupeFilter
from scrapy.utils.datatypes import LocalCache
from scrapy.utils.misc import build_from_crawler, load_object
from scrapy.utils.request import RequestFingerprinter

from albumcrawl.utils import urls

#: Of the requests that go to Redis, so many are remembered. The frontier drops older ones.
REMEMBERED = 100_000


class Seen:
    """The requests that stay in this process are remembered for good, as Redis does not."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._sent: LocalCache[int, None] = LocalCache(REMEMBERED)
        self._kept: set[int] = set()

    def is_new(self, request: Request) -> bool:
        if (key := self._key(request)) in self._sent or key in self._kept:
            self._crawler.stats.inc_value("dupefilter/filtered")
            return False
        self._sent[key] = None
        return True

    def keep(self, request: Request) -> None:
        self._kept.add(self._key(request))

    def clear(self) -> None:
        self._sent.clear()
        self._kept.clear()

    def _key(self, request: Request) -> int:
        fingerprinter = self._crawler.request_fingerprinter
        if type(fingerprinter) is not RequestFingerprinter or request.meta.get("verbatim_url"):
            return hash(fingerprinter.fingerprint(request))
        return hash((request.method, urls.canonical(request.url.partition("#")[0]), request.body))


class SeenByProject:
    """The project's own DUPEFILTER_CLASS decides, and the frontier drops nothing."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawler.signals.connect(self._close, signals.spider_closed)

    @cached_property
    def _filter(self) -> BaseDupeFilter:
        made = build_from_crawler(_dupefilter(self._crawler), self._crawler)
        made.open()
        return made

    def _close(self, reason: str) -> None:
        if made := vars(self).pop("_filter", None):
            made.close(reason)

    def keep(self, request: Request) -> None:
        """The project's filter remembers every request anyway."""

    def clear(self) -> None:
        self._close("finished")

    def is_new(self, request: Request) -> bool:
        assert self._crawler.spider
        if is_seen := self._filter.request_seen(request):
            self._filter.log(request, self._crawler.spider)
        return not is_seen


def _dupefilter(crawler: Crawler) -> type[BaseDupeFilter]:
    return load_object(crawler.settings["DUPEFILTER_CLASS"])  # type: ignore[no-any-return]


def has_own_dupefilter(crawler: Crawler) -> bool:
    """One that keeps its marks in Redis does not count: after a kill, they would lose pages."""
    kind = _dupefilter(crawler)
    return kind is not RFPDupeFilter and not any("redis" in k.__module__ for k in kind.__mro__)
