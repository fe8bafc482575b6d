"""The outermost spider middleware: it sees every way in which a page can end."""

from collections.abc import AsyncIterator
from typing import Any
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from twisted.python.failure import Failure

from albumcrawl.engine.pages.collector import Collector
from albumcrawl.engine.pages.ending import Ending
from albumcrawl.engine.pages.requests import META
from albumcrawl.engine.pages.visit import Visit, visit_of


class Tracker:
    """Takes a page's output or error from Scrapy, and then ends the page."""

    def __init__(self, collector: Collector, ending: Ending) -> None:
        self._collector, self._ending = collector, ending
        self._is_first_start = True
        # Spiders copy `meta` into requests and items, so the visit leaves it on the way in.
        self._parsing: WeakKeyDictionary[Request, Visit] = WeakKeyDictionary()

    def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """Give Scrapy's own call no seeds: `Seeds` reads `start()`, once for each pass."""
        is_the_engines, self._is_first_start = self._is_first_start, False
        return as_async_generator(()) if is_the_engines else start

    def process_spider_input(self, response: Response) -> None:
        assert response.request
        if visit := visit_of(response.request):
            del response.meta[META]
            visit.response, self._parsing[response.request] = response, visit

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        assert response.request
        if visit := self._parsing.get(response.request):
            await self._collector.collect(visit, result)
            del self._parsing[response.request]
            await self._ending.end(visit)
        async for value in result:
            yield value

    def process_spider_exception(self, response: Response, exception: Exception) -> Any:
        assert response.request
        if not (visit := self._parsing.get(response.request)):
            return None
        visit.fail(exception)
        # If the output is being read, that ends the page, and this finds nothing to do.
        return self.process_spider_output(response, as_async_generator(()))

    def errback(self, failure: Failure) -> Any:
        """Every page's errback. The spider's own is called once the failure is known to stand."""
        request: Request = failure.request  # type: ignore[attr-defined]
        visit = self._parsing.get(request) or request.meta.pop(META)
        visit.failure = failure
        assert failure.value
        visit.fail(failure.value)
        if request not in self._parsing:
            return self._ending.end(visit)
        # A spider middleware refused the response. With no errback, the others hear of that.
        return None if visit.page.errback else failure
