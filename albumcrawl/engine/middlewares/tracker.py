"""The outermost spider middleware: it sees every way in which a page can end."""

from collections.abc import AsyncIterator
from typing import Any, Self
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from twisted.python.failure import Failure

from albumcrawl.engine.requests import META
from albumcrawl.engine.visit import Visit, visit_of
from albumcrawl.engine.worker import Worker


class Tracker:
    """Takes a page's output from Scrapy, and hands it to `Ending`."""

    def __init__(self, worker: Worker) -> None:
        self.ending = worker.ending
        self._is_first_start = True
        # Spiders copy `meta` into requests and items, so the visit leaves it on the way in.
        self._parsing: WeakKeyDictionary[Request, Visit] = WeakKeyDictionary()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Worker.of(crawler))

    def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """The engine's own call gets nothing: the worker reads `start()`, once for each pass."""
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
            await self.ending.collect(visit, result)
            del self._parsing[response.request]
            await self.ending.conclude(visit)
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
            return self.ending.conclude(visit)
        # A spider middleware refused the response. With no errback, the others hear of that.
        return None if visit.page.errback else failure
