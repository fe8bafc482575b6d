"""Scrapy's decompression, with a short cut for the usual case."""

from typing import Any

from isal import isal_zlib
from scrapy import Request
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.http import Response
from scrapy.responsetypes import responsetypes

#: Below every size limit. Anything larger, cut short or in several parts goes the long way.
SMALL = 2**20


class Compression(HttpCompressionMiddleware):
    def process_response(self, request: Request, response: Response) -> Any:  # type: ignore[override]
        if response.headers.getlist(b"Content-Encoding") == [b"gzip"]:
            inflater = isal_zlib.decompressobj(16 + isal_zlib.MAX_WBITS)
            try:
                body = inflater.decompress(response.body, SMALL)
            except isal_zlib.error:  # type: ignore[misc]
                return super().process_response(request, response)
            if inflater.eof and not inflater.unused_data:
                del response.headers[b"Content-Encoding"]
                kind = responsetypes.from_args(response.headers, response.url, body=body)
                return response.replace(cls=kind, body=body)
        return super().process_response(request, response)
