"""Hands a page whose answer stands to the project: its error to the errback, its items onward."""

import asyncio
import logging

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.log import failure_to_exc_info, logformatter_adapter
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from albumcrawl.engine.pages.collector import Collector
from albumcrawl.engine.pages.requests import method_of
from albumcrawl.engine.pages.visit import Visit, item_source
from albumcrawl.engine.storage import items
from albumcrawl.errors import Fatal

logger = logging.getLogger(__name__)


class Delivery:
    def __init__(self, crawler: Crawler, collector: Collector, concurrent_items: int) -> None:
        assert crawler.spider
        self._crawler, self._spider, self._collector = crawler, crawler.spider, collector
        self._concurrent_items = concurrent_items
        crawler.signals.connect(self._item_failed, signals.item_error)

    async def report_error(self, visit: Visit) -> None:
        """Call the errback, and log what nobody handled, as Scrapy would have at once."""
        failure, error = visit.failure, visit.error
        visit.failure = None
        if failure and visit.page.errback:
            visit.error = None
            await self._call_errback(visit, failure)
        if visit.error is None or isinstance(visit.error, IgnoreRequest | Fatal | CloseSpider):
            return
        request = getattr(failure, "request", None) or (visit.response and visit.response.request)
        source = visit.response or failure
        if not (request and source):
            return
        if not failure or visit.error is not error:
            self._crawler.engine.scraper.handle_spider_error(Failure(visit.error), request, source)
        elif not visit.trouble:
            message = self._crawler.logformatter.download_error(failure, request, self._spider)
            logger.log(*logformatter_adapter(message), exc_info=failure_to_exc_info(failure))

    async def _call_errback(self, visit: Visit, failure: Failure) -> None:
        try:
            errback = method_of(self._spider, visit.page.errback)
            assert errback
            if isinstance(output := errback(failure), Failure):
                output.raiseException()
            output = await ensure_awaitable(iterate_spider_output(output))
            await self._collector.collect(visit, as_async_generator(output))
        except Exception as error:
            visit.fail(error)

    async def send_items(self, visit: Visit) -> None:
        """Send the page's items through the pipelines, of which ours waits for MongoDB."""
        scraper, found = self._crawler.engine.scraper, visit.output.items
        waiting = iter(list(zip(found, items.places(found), strict=True)))

        async def send() -> None:
            for item, place in waiting:
                token = item_source.set((visit, place))
                await scraper.start_itemproc_async(item, response=visit.response)
                item_source.reset(token)

        at_once = min(len(found), self._concurrent_items)
        await (asyncio.gather(*(send() for _ in range(at_once))) if at_once > 1 else send())

    def _item_failed(self, failure: Failure) -> None:
        if (source := item_source.get()) and failure.value:
            source[0].fail(failure.value)
