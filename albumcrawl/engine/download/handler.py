"""The download handler for http and https, on aiohttp."""

import ipaddress
import logging
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any

import aiohttp
from scrapy import Request, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, ResponseDataLossError, StopDownload
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes
from twisted.python.failure import Failure
from yarl import URL

from albumcrawl.engine.download import connections
from albumcrawl.engine.download.sloppy import SloppyServers
from albumcrawl.engine.pages.requests import META
from albumcrawl.engine.pages.visit import visit_of
from albumcrawl.errors import PageEnd

logger = logging.getLogger(__name__)


class DownloadHandler(BaseDownloadHandler):
    def __init__(self, crawler: Crawler, gap: float) -> None:
        """`gap` is the longest usual time between two requests to a host."""
        super().__init__(crawler)
        settings = crawler.settings
        self._pools = connections.Pools(settings, gap)
        self._sloppy = SloppyServers(crawler, self._pools)
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE")
        self._warn_size = settings.getint("DOWNLOAD_WARNSIZE")
        self._fails_on_data_loss = settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")

    async def close(self) -> None:
        await self._sloppy.close()
        await self._pools.close()

    async def download_request(self, request: Request) -> Response:
        proxy = request.meta.get("proxy") or None
        if proxy and "://" not in proxy:
            proxy = f"http://{proxy}"
        if proxy and not proxy.startswith("http"):
            raise PageEnd("only http and https proxies can be used")
        may_be_private = bool(proxy) or getattr(request.meta.get(META), "may_be_private", True)
        if not self._sloppy.has(request):
            try:
                return await self._download(request, proxy, may_be_private)
            except (aiohttp.ClientError, TimeoutError, UnicodeError) as error:
                if not self._sloppy.takes_over(request, error):
                    raise connections.for_scrapy(error, bool(proxy)) from None
        return await self._sloppy.download(request, may_be_private)

    async def _download(
        self, request: Request, proxy: str | None, may_be_private: bool
    ) -> Response:
        meta, url, began = request.meta, URL(request.url, encoded=True), time.monotonic()
        headers, for_proxy = list[tuple[str, str]](), list[tuple[str, str]]()
        for name, values in dict.items(request.headers):
            pairs = [(name.decode(), value.decode(errors="replace")) for value in values]
            if name != b"Proxy-Authorization":
                headers += pairs
            elif proxy:
                (for_proxy if url.scheme == "https" else headers).extend(pairs)
        async with self._pools.session(may_be_private, meta.get("bindaddress")).request(
            request.method,
            url.with_user(None) if "@" in url.raw_authority else url,
            headers=headers,
            data=request.body or None,
            proxy=proxy,
            proxy_headers=for_proxy or None,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(meta.get("download_timeout", self._timeout) or None),
        ) as answer:
            meta["download_latency"] = time.monotonic() - began
            try:
                return await self._read(request, answer)
            finally:
                _drop_useless_connection(request, answer)

    async def _read(self, request: Request, answer: Any) -> Response:
        headers, chunks, size, flags = Headers(answer.raw_headers), [], 0, []
        length = answer.content_length if request.method != "HEAD" else 0
        self._check_size(request, length or 0)
        stop = self._send(signals.headers_received, request, headers=headers, body_length=length)
        try:
            while not stop and (chunk := await answer.content.readany()):
                chunks.append(chunk)
                size += len(chunk)
                stop = self._send(signals.bytes_received, request, data=chunk)
                self._check_size(request, size)
        except (aiohttp.ClientPayloadError, aiohttp.ClientOSError):
            if request.meta.get("download_fail_on_dataloss", self._fails_on_data_loss):
                raise ResponseDataLossError("the answer was cut short") from None
            flags.append("dataloss")
        if stop:
            flags.append("download_stopped")
        elif (
            length is None
            and b"Transfer-Encoding" not in headers
            and answer.status not in (204, 304)
        ):
            flags.append("partial")  # only the end of the connection marked the end of the body
        if 0 < request.meta.get("download_warnsize", self._warn_size) < size:
            logger.warning("Received %s bytes, more than DOWNLOAD_WARNSIZE, in %s.", size, request)
        response = _response(request, answer, headers, b"".join(chunks), flags)
        if stop and stop.fail:
            stop.response = response
            raise stop
        return response

    def _check_size(self, request: Request, size: int) -> None:
        if 0 < (most := request.meta.get("download_maxsize", self._max_size)) < size:
            raise DownloadCancelledError(
                f"The body is larger than DOWNLOAD_MAXSIZE ({most} bytes)."
            )

    def _send(self, signal: object, request: Request, **facts: Any) -> StopDownload | None:
        send, spider = self.crawler.signals.send_catch_log, self.crawler.spider
        for handler, result in send(signal, request=request, spider=spider, **facts):
            if isinstance(result, Failure) and isinstance(result.value, StopDownload):
                name = handler.__qualname__
                logger.debug("Download stopped for %s from signal handler %s", request, name)
                return result.value
        return None


def _drop_useless_connection(request: Request, answer: Any) -> None:
    """Abort a connection whose body we do not want, or whose source has not changed.

    A polite close of TLS would go on reading. After a 304, no page of the host is likely to follow.
    """
    is_unchanged = answer.status == 304 and (visit := visit_of(request)) and visit.page.is_seed
    if answer.transport and (answer.connection or is_unchanged):
        answer.transport.abort()


@lru_cache(maxsize=1024)
def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(text)
    return None


def _response(
    request: Request, answer: Any, headers: Headers, body: bytes, flags: list[str]
) -> Response:
    response = responsetypes.from_args(headers, request.url, body=body)(
        request.url,
        status=answer.status,
        body=body,
        flags=flags,
        certificate=answer.certificate,
        ip_address=_address(answer.address),
        protocol=f"HTTP/{answer.version.major}.{answer.version.minor}",
    )
    response.headers = headers  # the constructor would copy them
    return response
