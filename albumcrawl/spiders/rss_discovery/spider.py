import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.datatypes import LocalCache

from albumcrawl.errors import BadInput, PageEnd, Skipped
from albumcrawl.links import Links
from albumcrawl.parsers.links import Link
from albumcrawl.spider import Document, FrontierSpider
from albumcrawl.spiders.common.addresses import site_url
from albumcrawl.spiders.common.fence import Fence, site_of
from albumcrawl.spiders.rss_discovery import duplicates
from albumcrawl.spiders.rss_discovery.args import A_DOMAIN, DiscoveryArgs, ways_in
from albumcrawl.spiders.rss_discovery.summary import summary
from albumcrawl.spiders.rss_discovery.targets import Place, Targets
from albumcrawl.utils import responses

logger = logging.getLogger(__name__)
MAX_START_REDIRECTS = 10


class RssDiscovery(FrontierSpider):
    """Every feed of a site, linked or not."""

    name = "rss_discovery"
    Args = DiscoveryArgs
    args: DiscoveryArgs
    watch_layout = watch_sources = False
    gated = True
    custom_settings = {"DOWNLOAD_TIMEOUT": 20}

    def __init__(self, *args: Any, **arguments: Any) -> None:
        super().__init__(*args, **arguments)
        #: This worker's copy of the notes on where each site first answered, by pass and site.
        self.origins: LocalCache[tuple[str, str], str] = LocalCache(2000)

    def seeds(self) -> Iterator[Links]:
        sites: defaultdict[str, list[str]] = defaultdict(list)
        for url in self.args.domain:
            sites[site_of(url)].append(url)
        for url in self.args.start:
            sites[next(site for site in sites if Fence(site).holds(url))].append(url)
        for domain, (first, *others) in sites.items():
            yield self._start(ways_in(first), domain, others)

    def pushed(self, line: str) -> Iterator[Links]:
        if not (first := site_url(line)):
            raise BadInput(f"{line!r} is not {A_DOMAIN}.")
        yield self._start(ways_in(first), site_of(first), [])

    def _start(self, ways: list[str], domain: str, others: list[str], hops: int = 0) -> Links:
        """Ask for the first of `ways`. If that fails, `start_failed` goes on to the next."""
        meta = {"label": domain, "handle_httpstatus_list": sorted(responses.REDIRECTS)}
        return Links(
            ways[:1],
            self.parse_start,
            errback=self.start_failed,
            cb_kwargs={"ways": ways[1:], "domain": domain, "others": others, "hops": hops},
            meta=meta | ({"dont_retry": True} if ways[1:] else {"max_retry_times": min(hops, 2)}),
            priority=100,
            dont_filter=True,
        )

    def start_failed(self, failure: Any) -> Iterator[Links]:
        known = dict(failure.request.cb_kwargs)
        ways = known.pop("ways")
        if "timed out" in str(failure.value):  # each further way would take as long
            ways = ways[-1:]
        elif hasattr(failure.value, "response") and len(ways) <= 1:
            ways = []
        if ways and not failure.check(Skipped):
            yield self._start(ways, **known)
            raise Skipped(f"{failure.value}; trying {ways[0]}")

    async def parse_start(
        self, response: Response, ways: list[str], domain: str, others: list[str], hops: int
    ) -> Any:
        from albumcrawl.spiders.rss_discovery.search import Search

        if target := responses.location(response):
            if hops >= MAX_START_REDIRECTS:
                raise PageEnd("a bad redirect, or too many")
            return [self._start([target], domain, others, hops + 1)]
        site = domain
        if not Fence(domain, self.args.subdomains).holds(response.url):
            site = site_of(response.url)
            logger.warning("%s redirects to %s. Searching there.", domain, site)
        return await Search(self, self.origins, response, [domain, site]).begin(others)

    async def parse(self, response: Response, place: Iterable[str] = (), **found: Any) -> Any:
        from albumcrawl.spiders.rss_discovery.search import Search

        return await Search(
            self, self.origins, response, place or [site_of(response.url)] * 2, **found
        ).read()

    def try_as_linked(self, failure: Any) -> Iterator[Links]:
        known, (url, kind) = failure.request.cb_kwargs, failure.request.meta["as_linked"]
        yield Targets(self, Place(*known["place"])).link(Link(url, kind, known["by"]), known["on"])

    def follows(self, request: Request, url: str) -> bool:
        known = request.cb_kwargs
        return Targets(self, Place(*known["place"])).may_follow(url, known["by"])

    def relate(self, stored: Mapping[str, Sequence[Document]]) -> None:
        if feeds := stored.get("feeds"):
            duplicates.mark(self.records, feeds)

    def summary(self) -> Iterable[Any]:
        return summary(self)
