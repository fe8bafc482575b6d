"""Decompresses a body, and doubts one that may have been cut short."""

import json
import re
import zlib
from typing import Any

from isal import isal_zlib
from scrapy import Request
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from albumcrawl.engine.pages.visit import Trouble, Visit, trip_of
from albumcrawl.errors import Skipped
from albumcrawl.items import digest

#: Anything larger, cut short or in several parts is left to Scrapy's slower decompression.
SMALL = 2**20
_FIRST_TAG = re.compile(rb"<([A-Za-z][\w:.-]*)")
_CUT = "the answer was cut short"


class Bodies(HttpCompressionMiddleware):
    """A body is whole if its length, its compression or its own last words show that.

    Any other is taken for whole once the page has ended in the same way twice.
    """

    _fails_on_data_loss: bool
    _most: int
    #: Whether a second answer stands, however it ends.
    believes_second_answer = False

    @classmethod
    def from_crawler(cls, crawler: Any) -> Any:
        middleware = super().from_crawler(crawler)
        middleware._fails_on_data_loss = crawler.settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")
        middleware._most = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        return middleware

    def process_response(self, request: Request, response: Response) -> Any:  # type: ignore[override]
        encoding, sent = response.headers.get(b"Content-Encoding"), response.body
        if encoding == b"gzip" and (body := self._small_gzip(request, response)) is not None:
            del response.headers[b"Content-Encoding"]
            kind = responsetypes.from_args(response.headers, response.url, body=body)
            inflated = response.replace(cls=kind, body=body, headers=None)
            inflated.headers = response.headers  # `replace` would copy them
            return inflated
        trip = trip_of(request)
        try:
            decoded: Any = super().process_response(request, response) if encoding else response
        except IgnoreRequest:
            raise Skipped("too large") from None
        except Exception:  # each codec has errors of its own
            trip.trouble = Trouble("fault", "the answer could not be decompressed")
            return response
        if not (encoding or "partial" in response.flags) or response.status != 200:
            return decoded
        allows_loss = not request.meta.get("download_fail_on_dataloss", self._fails_on_data_loss)
        if allows_loss or request.method == "HEAD" or "download_stopped" in response.flags:
            return decoded
        has_ended = _stream_has_ended(encoding, sent) if encoding else None
        if has_ended is None and "partial" not in response.flags:
            return decoded
        if has_ended or _ends_well(decoded.body):
            return decoded
        if not isinstance(trip, Visit):
            trip.trouble = Trouble("fault", _CUT) if has_ended is False else None
        elif (end := self._ending(decoded.body)) != trip.page.cut and trip.page.is_repeatable:
            trip.trouble = Trouble("cut", _CUT, cut=end)
        return decoded

    def _ending(self, body: bytes) -> str:
        return "any" if self.believes_second_answer else digest(body[-200:])[:8]

    def _small_gzip(self, request: Request, response: Response) -> bytes | None:
        most = min(SMALL, request.meta.get("download_maxsize", self._most) or SMALL)
        inflater = isal_zlib.decompressobj(16 + isal_zlib.MAX_WBITS)
        try:
            body = inflater.decompress(response.body, most)
        except isal_zlib.error:  # type: ignore[misc]
            return None
        is_once = len(response.headers.getlist(b"Content-Encoding")) == 1
        return body if inflater.eof and not inflater.unused_data and is_once else None


def _stream_has_ended(encoding: bytes, sent: bytes) -> bool | None:
    """Whether a compressed stream is whole. None for an encoding that is not looked into."""
    try:
        if encoding.lower() in (b"gzip", b"x-gzip", b"deflate"):
            has_header = sent[:1] in (b"\x1f", b"\x78")
            inflater = zlib.decompressobj(32 + zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
            inflater.decompress(sent)
            return inflater.eof
        if encoding.lower() == b"br":
            import brotli

            (decoder := brotli.Decompressor()).process(sent)
            return bool(decoder.is_finished())
    except Exception:
        return False
    return None


def _ends_well(body: bytes) -> bool:
    """Whether the body is whole JSON, or markup that closes its outermost element."""
    if body.lstrip()[:1] not in (b"{", b"["):
        root = _FIRST_TAG.search(body)
        closed = root and body.rstrip().endswith(b"</%s>" % root[1]) and body.count(root[0]) == 1
        return bool(closed) or b"</html>" in body[-8192:].lower()
    try:
        json.loads(body.decode("latin-1"))
    except (ValueError, RecursionError):
        return False
    return True
