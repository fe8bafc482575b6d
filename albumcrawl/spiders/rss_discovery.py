import logging
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, ValidationInfo, model_validator
from scrapy import Request
from scrapy.http import Response

from albumcrawl import responses, urls, userfiles
from albumcrawl.args import CommaList, SpiderArgs
from albumcrawl.errors import BadInput, PageEnd, Skipped
from albumcrawl.fence import Fence
from albumcrawl.links import Links
from albumcrawl.spider import FrontierSpider

if TYPE_CHECKING:
    from albumcrawl.discovery.search import Search

logger = logging.getLogger(__name__)
A_DOMAIN = "a domain or a web address"
MAX_START_REDIRECTS = 10


def site_url(text: str) -> str | None:
    """A domain as people write it. A bare word or number is more likely a heading or a count."""
    url = urls.typed(text.strip().removeprefix("*."))
    host = urls.hostname(url or "")
    named = re.fullmatch(r"(?:[\w-]+\.)+[a-z][\w-]+|\d+\.\d+\.\d+\.\d+|localhost|.*:.*", host)
    return url if named or (url and re.search(r"://|:\d", text)) else None


def ways_in(url: str) -> list[str]:
    """The address as given, then with the other scheme, then with or without `www.`.

    The last is asked once more. Unlike the others, it stays pending while there is no network.
    """
    scheme, _, rest = url.partition("://")
    host = urls.netloc(url)
    addresses = [rest]
    if host.removeprefix("www.") == urls.registered_domain(host) and not re.search(r":|\d$", host):
        addresses.append(rest.removeprefix("www.") if host.startswith("www.") else f"www.{rest}")
    schemes = [scheme, "http" if scheme == "https" else "https"]
    ways = [f"{scheme}://{address}" for address in addresses for scheme in schemes]
    return [*ways, ways[1]]


class DiscoveryArgs(SpiderArgs):
    seeding = ("domain", "domains", "start")

    domain: CommaList = []
    domains: Path | None = None
    start: CommaList = []
    subdomains: bool = True
    max_pages: int = Field(2000, ge=1)

    @model_validator(mode="after")
    def _read_domains(self, info: ValidationInfo) -> Self:
        for text in self.domain:
            if not site_url(text):
                raise ValueError(f"Bad argument 'domain': {text!r} is not {A_DOMAIN}")
        self.domain = [site_url(text) or "" for text in self.domain]
        if self.domains:
            headers = ("domain", "domains", "域名", "url", "website", "site", "网址", "网站")
            self.domain += userfiles.read_list(self.domains, A_DOMAIN, site_url, headers)
        if not self.domain and not info.context:
            raise ValueError("Give the argument 'domain', or 'domains' with a file")
        for index, text in enumerate(self.start):
            url = urls.absolute(text, self.domain[0]) if text.startswith("/") else site_url(text)
            if not url or not any(Fence.around(site).holds(url) for site in self.domain):
                raise ValueError(f"Bad argument 'start': {text!r} is not a page of the domain")
            self.start[index] = url
        return self

    def crawl_key(self) -> Any:
        sites = {urls.identity(url) for url in self.domain + self.start}
        return [sorted(sites), self.subdomains]


class RssDiscovery(FrontierSpider):
    """Every feed of a site, linked or not."""

    name = "rss_discovery"
    Args = DiscoveryArgs
    args: DiscoveryArgs
    watch_layout = False
    gated = True
    custom_settings = {"DOWNLOAD_TIMEOUT": 20}

    def seeds(self) -> Iterator[Links]:
        sites: defaultdict[str, list[str]] = defaultdict(list)
        for url in self.args.domain:
            sites[Fence.around(url).site].append(url)
        for url in self.args.start:
            sites[next(site for site in sites if Fence(site).holds(url))].append(url)
        for domain, (first, *others) in sites.items():
            yield self._start(ways_in(first), domain, others)

    def pushed(self, url: str) -> Iterator[Links]:
        if not (first := site_url(url)):
            raise BadInput(f"{url!r} is not {A_DOMAIN}.")
        yield self._start(ways_in(first), Fence.around(first).site, [])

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

    async def parse_start(
        self, response: Response, ways: list[str], domain: str, others: list[str], hops: int
    ) -> AsyncIterator[Any]:
        if target := responses.location(response):
            if hops >= MAX_START_REDIRECTS:
                raise PageEnd("a bad redirect, or too many")
            yield self._start([target], domain, others, hops + 1)
            return
        fence = Fence(domain, self.args.subdomains)
        if not fence.holds(response.url):
            fence = Fence.around(response.url, self.args.subdomains)
            logger.warning("%s redirects to %s. Searching there.", domain, fence.site)
        async for output in self._search(domain, fence.site).begin(response, others):
            yield output

    async def parse(self, response: Response, **known: Any) -> AsyncIterator[Any]:
        place = known.pop("place", None) or [Fence.around(response.url).site] * 2
        async for output in self._search(*place).read(response, **known):
            yield output

    def follows(self, request: Request, url: str) -> bool:
        return self._search(*request.cb_kwargs["place"]).may_follow(url, request.cb_kwargs["by"])

    def summary(self) -> Iterable[Any]:
        from albumcrawl.discovery.summary import summary

        return summary(self)

    def _search(self, *place: str) -> "Search":
        from albumcrawl.discovery.search import Place, Search

        return Search(self, Place(*place))
