"""Drops a download that is neither page nor feed, or is too large, within its one GET."""

import zlib
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from scrapy.http.request import NO_CALLBACK

from albumcrawl.errors import Skipped
from albumcrawl.parsers import sniff
from albumcrawl.parsers.documents import kinds
from albumcrawl.parsers.sniff import MAX_FEED_BYTES, MAX_PAGE_BYTES
from albumcrawl.utils import responses

#: Enough to tell text from anything else.
_FIRST_BYTES = 512


@dataclass
class Download:
    expected: int
    #: False if it is compressed in a way that is not looked into.
    readable: bool
    head: bytes = b""
    received: int = 0
    limit: int = MAX_FEED_BYTES
    dropped: str | None = None


class Gate:
    """The type header is not trusted: feeds are served as anything."""

    def __init__(self, crawler: Crawler) -> None:
        self._downloads: WeakKeyDictionary[Request, Download] = WeakKeyDictionary()
        crawler.signals.connect(self._headers_received, signals.headers_received)
        crawler.signals.connect(self._bytes_received, signals.bytes_received)

    def process_request(self, request: Request) -> None:
        if _is_a_page(request):
            request.meta["download_maxsize"] = 2 * MAX_FEED_BYTES  # we stop sooner, and quietly
            request.headers["Accept-Encoding"] = "gzip"

    def _headers_received(self, headers: Headers, body_length: int | str, request: Request) -> None:
        if _is_a_page(request):
            expected = body_length if isinstance(body_length, int) else 0
            readable = headers.get("Content-Encoding") in (None, b"gzip", b"x-gzip", b"identity")
            self._downloads[request] = download = Download(expected, readable)
            self._check_size(download)

    def _bytes_received(self, data: bytes, request: Request) -> None:
        if not (download := self._downloads.get(request)):
            return
        download.received += len(data)
        if download.readable and len(download.head) < 2 * sniff.HEAD_BYTES:
            download.head += data
            head = _inflated(download.head)
            kind = sniff.kind(head) if len(head) >= _FIRST_BYTES else None
            whole_head = len(head) >= 2 * sniff.HEAD_BYTES
            if kind == "binary" or (
                kind == "text" and whole_head and "robots.txt" not in request.url
            ):
                self._drop(download, "neither a page nor a feed")
            download.limit = MAX_PAGE_BYTES if kind == "page" and whole_head else MAX_FEED_BYTES
        self._check_size(download)

    def _check_size(self, download: Download) -> None:
        if max(download.expected, download.received) > download.limit:
            self._drop(download, "too large")

    def _drop(self, download: Download, reason: str) -> None:
        download.dropped = reason
        raise StopDownload(fail=False)

    def process_response(self, request: Request, response: Response) -> Response:
        if download := self._downloads.pop(request, None):
            request.meta["download_maxsize"] = download.limit  # for the decompressor
            is_expected = download.dropped and _is_an_expected_file(request, response, download)
            if download.dropped and response.status == 200 and not is_expected:
                raise Skipped(download.dropped)
            if download.dropped:  # the status still matters
                response.headers.pop("Content-Encoding", None)
                return response.replace(body=_inflated(download.head) if is_expected else b"")
        return response


def _is_a_page(request: Request) -> bool:
    """Whether it is for a callback, unlike a request for robots.txt or a file."""
    return request.callback is not NO_CALLBACK and not request.meta.get("file")


def _is_an_expected_file(request: Request, response: Response, download: Download) -> bool:
    head, is_offered = _inflated(download.head), responses.is_offered(response)
    return "may_be_file" in request.meta and kinds.is_a_download(head, is_offered)


def _inflated(head: bytes) -> bytes:
    """A .gz file may come gzip-encoded too."""
    for _ in range(2):
        if head.startswith(b"\x1f\x8b"):
            try:
                head = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(
                    head, 2 * sniff.HEAD_BYTES
                )
            except zlib.error:
                break
    return head
