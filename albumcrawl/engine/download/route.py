"""Chooses a request's proxy, and keeps links on public pages away from private addresses."""

from collections.abc import Callable
from functools import cache, lru_cache
from urllib.request import getproxies, proxy_bypass

from scrapy import Request
from scrapy.http import Response
from scrapy.settings import BaseSettings

from albumcrawl.engine.download.connections import PRIVATE_ADDRESS
from albumcrawl.engine.page import origin_of
from albumcrawl.engine.pages.visit import Visit, trip_of
from albumcrawl.engine.storage.archive import Raw
from albumcrawl.errors import Postponed, Skipped
from albumcrawl.utils import urls

_environment_proxies = cache(getproxies)


@lru_cache(maxsize=4096)
def environment_proxy(origin: str) -> str | None:
    """The proxy that the environment names. Cached, as urllib reads it all on each call."""
    scheme, _, host = origin.partition("://")
    proxy = _environment_proxies().get(scheme)
    if not proxy or any(map(proxy_bypass, {host, urls.hostname(f"{origin}/")})):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


class Route:
    """Addresses and local names are refused here. The download handler checks what DNS says."""

    def __init__(self, settings: BaseSettings, url_of: Callable[[str], str | None]) -> None:
        """`url_of` gives the URL of a proxy in the pool, by its name."""
        self._url_of, self._uses_environment = url_of, settings.getbool("HTTPPROXY_ENABLED")

    def process_request(self, request: Request) -> None:
        meta, trip = request.meta, trip_of(request)
        if not request.url.startswith("http"):
            return
        if not trip.may_be_private and urls.is_private(urls.hostname(request.url)):
            raise Skipped(PRIVATE_ADDRESS)
        if "proxy" in meta and not (trip.is_routed and meta["proxy"] == trip.route):
            trip.is_routed = False  # the spider, or a middleware of the user's, has chosen one
            return
        if not trip.proxy:
            proxy = environment_proxy(origin_of(request.url)) if self._uses_environment else None
        elif not (proxy := self._url_of(trip.proxy)):
            raise Postponed  # it has just left the pool
        trip.is_routed, meta["proxy"] = True, proxy
        trip.route = proxy and urls.without_login(proxy).rstrip("/")

    def process_response(self, request: Request, response: Response) -> Response:
        trip, address = trip_of(request), response.ip_address
        is_direct = address and not request.meta.get("proxy")
        name = str(address) if is_direct else urls.hostname(request.url)
        trip.is_private = trip.may_be_private and urls.is_private(name)
        if not isinstance(trip, Visit):
            trip.may_be_private = trip.is_private  # for where it may redirect to
        elif trip.outcome.status is None or response.ip_address:
            trip.raw, trip.outcome.status = Raw.of(response), response.status
        return response
