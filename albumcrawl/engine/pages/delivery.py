"""Hands a page whose answer stands to the project: its error to the errback, its items onward."""

import asyncio
import logging
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.log import failure_to_exc_info, logformatter_adapter
from twisted.python.failure import Failure

from albumcrawl.engine.pages.collector import Collector
from albumcrawl.engine.pages.visit import Visit, item_source
from albumcrawl.engine.storage import items
from albumcrawl.errors import Fatal

logger = logging.getLogger(__name__)


class Delivery:
    def __init__(
        self, crawler: Crawler, collector: Collector, concurrent_items: int, is_quiet: bool
    ) -> None:
        """If it `is_quiet`, failed downloads are in `pages` only, and not in the log as well."""
        assert crawler.spider
        self._crawler, self._spider, self._collector = crawler, crawler.spider, collector
        self._concurrent_items, self._is_quiet = concurrent_items, is_quiet
        crawler.signals.connect(self._item_failed, signals.item_error)

    def report_retry(self, visit: Visit, is_last: bool) -> None:
        """Log and count a failed download, as Scrapy's RetryMiddleware would have."""
        if visit.trouble and visit.trouble.kind == "fault" and not self._is_quiet:
            tries = visit.page.answers
            request = Request(visit.page.public_url, meta={"retry_times": tries})
            most, reason = tries + (not is_last), visit.trouble.reason
            get_retry_request(request, spider=self._spider, reason=reason, max_retry_times=most)

    async def report_error(self, visit: Visit) -> None:
        """Do with an error that stands what Scrapy would have done with it at once."""
        failure, error, request = visit.failure, visit.error, visit.request
        visit.failure = None
        if not request:
            return
        if failure and (visit.errback or _refused_response(visit)):
            await self._call_spider(visit, failure, request)
        if visit.error is None or isinstance(visit.error, Fatal | CloseSpider):
            return
        is_untold = isinstance(error, IgnoreRequest) or (visit.trouble and self._is_quiet)
        if failure and not is_untold:
            message = self._crawler.logformatter.download_error(failure, request, self._spider)
            logger.log(*logformatter_adapter(message), exc_info=failure_to_exc_info(failure))
        is_the_spiders = not failure or visit.error is not error
        source = visit.response or failure
        if is_the_spiders and source and not isinstance(visit.error, IgnoreRequest):
            self._crawler.engine.scraper.handle_spider_error(Failure(visit.error), request, source)

    async def _call_spider(self, visit: Visit, failure: Failure, request: Request) -> None:
        """Give the errback its failure. A response goes by way of the spider middlewares."""
        scraper, response = self._crawler.engine.scraper, _refused_response(visit)
        call, visit.error = scraper.call_spider_async, None
        try:
            if response:
                visit.response = response
                facts = {"response": response, "request": request, "spider": self._spider}
                self._crawler.signals.send_catch_log(signals.response_received, **facts)
                output: Any = await scraper.spidermw.scrape_response_async(call, response, request)
            else:
                output = await call(failure, request)
            await self._collector.collect(visit, as_async_generator(output))
        except Exception as error:
            visit.fail(error)

    async def send_items(self, visit: Visit, failure: Failure | None) -> None:
        """Send the page's items through the pipelines, and wait until they are in MongoDB."""
        scraper, found = self._crawler.engine.scraper, visit.output.items
        waiting = iter(items.places(found))
        source = visit.response or failure

        async def send() -> None:
            for place in waiting:
                token = item_source.set((visit, place))
                await scraper.start_itemproc_async(place.item, response=source)
                item_source.reset(token)

        at_once = min(len(found), self._concurrent_items)
        await (asyncio.gather(*(send() for _ in range(at_once))) if at_once > 1 else send())
        for written in visit.output.writes:
            await written

    def _item_failed(self, failure: Failure) -> None:
        if (source := item_source.get()) and failure.value:
            source[0].fail(failure.value)


def _refused_response(visit: Visit) -> Response | None:
    """The response that was kept from the spider for its status, while that was in doubt."""
    if isinstance(error := visit.error, HttpError) and visit.response is None:
        return error.response if error.response.status >= 300 else None
    return None
