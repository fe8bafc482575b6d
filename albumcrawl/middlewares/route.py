"""Chooses a request's proxy, and keeps links on public pages away from private addresses."""

from functools import lru_cache
from typing import Self
from urllib.request import getproxies, proxy_bypass

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpproxy import HttpProxyMiddleware
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.exceptions import CannotResolveHostError
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.error import DNSLookupError

from albumcrawl import urls
from albumcrawl.errors import Postponed, Skipped
from albumcrawl.storage.archive import Raw
from albumcrawl.worker.worker import Worker


@lru_cache(maxsize=4096)
def environment_proxy(origin: str) -> str | None:
    """Cached, since urllib reads the whole environment on each call."""
    scheme, _, host = origin.partition("://")
    proxy = getproxies().get(scheme)
    if not proxy or proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


async def leads_to_private_address(host: str, proxied: bool) -> bool:
    """A proxy looks names up itself. Otherwise, the download uses the answer cached here."""
    if urls.is_private(host) or proxied or ":" in host:
        return urls.is_private(host)
    from twisted.internet import reactor

    try:
        lookup = reactor.resolve(host)  # type: ignore[arg-type]
        return urls.is_private(await maybe_deferred_to_future(lookup))
    except DNSLookupError as error:
        raise CannotResolveHostError(host) from error


class Route:
    def __init__(self, crawler: Crawler) -> None:
        self._worker = crawler.get_extension(Worker)
        self._stats = crawler.stats
        self._credentials = HttpProxyMiddleware.from_crawler(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        meta, visit = request.meta, request.meta.get("visit")
        if not meta.setdefault("_routed", "proxy" not in meta):
            pass  # the spider, or a middleware of the user's, has chosen one
        elif self._worker and meta.get("identity"):
            meta["proxy"] = self._worker.exchange.proxies.get(meta["identity"])
            if meta["proxy"] is None:  # it has just left the pool
                raise Postponed
        else:
            meta["proxy"] = environment_proxy(urls.origin(request.url))
        if "@" in (meta["proxy"] or "") or "_auth_proxy" in meta:
            self._credentials.process_request(request)

        host = urls.hostname(request.url)
        private = await leads_to_private_address(host, bool(meta["proxy"]))
        # Outside a crawl, as in `scrapy shell`, the user has typed the address.
        if private and not meta.get("private", self._worker is None):
            raise Skipped("a private address")
        if visit:
            visit.private = private

    def process_response(self, request: Request, response: Response) -> Response:
        self._stats.inc_value(f"downloader/response_status_count/{response.status}")
        if visit := request.meta.get("visit"):
            visit.raw, visit.outcome.status = Raw.of(response), response.status
        return response


class Redirects(RedirectMiddleware):
    """For pages, the scheduler takes over from here. Side requests follow at once."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls(crawler.settings)  # Scrapy's would ask for its Referer middleware
        middleware.crawler = crawler
        return middleware

    def handle_referer(self, request: Request, response: Response) -> None:
        if urls.hostname(request.url) != urls.hostname(response.url):
            request.meta["private"] = False
