"""Follows each page's request through Scrapy, and sees every way in which it can end."""

import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from twisted.python.failure import Failure

from albumcrawl.engine.pages.collector import Collector
from albumcrawl.engine.pages.ending import Ending
from albumcrawl.engine.pages.requests import META
from albumcrawl.engine.pages.visit import Visit, visit_of


@dataclass(eq=False)
class _Errback:
    """Takes the place of a request's own errback, which is called once the failure stands."""

    ours: Callable[[Failure], Any]
    own: Callable[[Failure], Any] | None

    def __call__(self, failure: Failure) -> Any:
        return self.ours(failure)


def restore_errback(request: Request) -> None:
    """Give a request that was sent, or is a copy of one, its own errback again."""
    if isinstance(request.errback, _Errback):
        request.errback = request.errback.own


class Tracker:
    """It is both the outermost downloader middleware and the outermost spider middleware."""

    def __init__(self, crawler: Crawler, collector: Collector, ending: Ending) -> None:
        self._crawler, self._collector, self._ending = crawler, collector, ending
        self._is_first_start = True
        self._sent: dict[Request, Visit] = {}
        # A response may name any request as its own, so it is known by itself.
        self._parsing: WeakKeyDictionary[Response, Visit] = WeakKeyDictionary()

    def send(self, request: Request, visit: Visit) -> Request:
        """Note that Scrapy is about to download this request for the visit."""
        restore_errback(request)
        visit.request, visit.errback, visit.asked = request, request.errback, time.monotonic()
        request.meta[META], request.errback = visit, _Errback(self._errback, request.errback)
        self._sent[request] = visit
        return request

    def abandoned(self) -> list[Visit]:
        """Take the visits that Scrapy is done with, though they came to no callback or errback."""
        return [self._sent.pop(request) for request in self._let_go()]

    def replaced_by(self, request: Request) -> Visit | None:
        """Take the visit for which a downloader middleware has just returned this request."""
        named = visit_of(request)  # none, if the middleware made the request afresh
        for sent in self._let_go():
            if self._sent[sent].response is None and named in (None, self._sent[sent]):
                return self._sent.pop(sent)
        return None

    def _let_go(self) -> set[Request]:
        engine = self._crawler.engine
        assert engine.scraper.slot
        return self._sent.keys() - engine.downloader.active - engine.scraper.slot.active

    async def _end(self, visit: Visit) -> None:
        assert visit.request
        del self._sent[visit.request]
        await self._ending.end(visit)

    def process_response(self, request: Request, response: Response) -> Response:
        if visit := self._sent.get(request):
            request.meta.pop(META, None)  # spiders copy `meta` into requests and items
            if response in self._parsing:  # a middleware gives one object to several requests
                response = response.replace()
            if response.request:
                response.meta.pop(META, None)
            visit.response, self._parsing[response] = response, visit
        return response

    def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """Give Scrapy's own call no seeds: `Seeds` reads `start()`, once for each pass."""
        is_the_engines, self._is_first_start = self._is_first_start, False
        return as_async_generator(()) if is_the_engines else start

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        if visit := self._parsing.get(response):
            await self._collector.collect(visit, result)
            del self._parsing[response]
            await self._end(visit)
        async for value in result:
            yield value

    def process_spider_exception(self, response: Response, exception: Exception) -> Any:
        if not (visit := self._parsing.get(response)):
            return None
        visit.fail(exception)
        # If the output is being read, that ends the page, and this finds nothing to do.
        return self.process_spider_output(response, as_async_generator(()))

    def _errback(self, failure: Failure) -> Any:
        request: Request = failure.request  # type: ignore[attr-defined]
        visit = self._sent[request]
        request.meta.pop(META, None)
        restore_errback(request)
        assert failure.value
        visit.fail(failure.value)
        visit.failure = failure
        if visit.response is None:
            return self._end(visit)
        # A spider middleware refused the response. With no errback, the others hear of that.
        return None if visit.errback else failure
