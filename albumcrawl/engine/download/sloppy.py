"""Downloads from servers whose headers aiohttp refuses, with Scrapy's own, more lenient handler."""

from functools import cached_property
from typing import Any

import aiohttp
from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadFailedError, DownloadTimeoutError
from scrapy.http import Response
from scrapy.utils.datatypes import LocalCache
from scrapy.utils.misc import build_from_crawler

from albumcrawl.engine.download.connections import NO_HTTP, Pools
from albumcrawl.engine.page import origin_of
from albumcrawl.utils import urls

MAX_SERVERS = 10_000


class CheckedNames:
    """A Twisted name resolver that gives some names the address that we have checked.

    Looked up a second time, a name could lead to a private address after all.
    """

    def __init__(self) -> None:
        from twisted.internet import reactor

        self.addresses: LocalCache[str, str] = LocalCache(MAX_SERVERS)
        self._usual = reactor.installNameResolver(self)

    def resolveHostName(self, receiver: Any, hostName: str, *args: Any, **options: Any) -> Any:
        name = self.addresses.get(hostName, hostName)
        return self._usual.resolveHostName(receiver, name, *args, **options)


class SloppyServers:
    def __init__(self, crawler: Crawler, pools: Pools) -> None:
        self._crawler, self._pools = crawler, pools
        self._origins: LocalCache[str, bool] = LocalCache(MAX_SERVERS)

    @cached_property
    def _handler(self) -> BaseDownloadHandler:
        """Few crawls need it, and its import would be a sixth of each start."""
        from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler

        return build_from_crawler(HTTP11DownloadHandler, self._crawler)

    @cached_property
    def _names(self) -> CheckedNames:
        return CheckedNames()

    def has(self, request: Request) -> bool:
        """Whether its server is sloppy, or it has a header that aiohttp cannot send."""
        if self._origins and origin_of(request.url) in self._origins:
            return True
        values = b" ".join(value for values in dict.values(request.headers) for value in values)
        is_utf8 = values.isascii() or values.decode(errors="replace").encode() == values
        return not is_utf8 and self._crawler.settings.getbool("TWISTED_REACTOR_ENABLED")

    def takes_over(self, request: Request, error: Exception) -> bool:
        """Note a server whose answer aiohttp could not parse. True if it can be asked again now."""
        is_unparsed = type(error) is aiohttp.ClientResponseError
        if not (is_unparsed and self._crawler.settings.getbool("TWISTED_REACTOR_ENABLED")):
            return False
        self._origins[origin_of(request.url)] = True
        return request.method in ("GET", "HEAD")  # any other waits for its retry

    async def download(self, request: Request, may_be_private: bool) -> Response:
        from scrapy.core.downloader.handlers.http11 import TunnelError

        if not may_be_private:
            host = urls.hostname(request.url)
            first, *_ = await self._pools.resolver(may_be_private).resolve(host)
            self._names.addresses[host] = first["host"]
        try:
            return await self._handler.download_request(request)
        except DownloadTimeoutError:
            raise DownloadTimeoutError("timed out") from None
        except (DownloadFailedError, TunnelError, ValueError) as error:
            if type(error) not in (DownloadFailedError, TunnelError, ValueError):
                raise
            raise DownloadFailedError(f"{NO_HTTP}, or the connection failed") from None

    async def close(self) -> None:
        if "_handler" in vars(self):
            await self._handler.close()
