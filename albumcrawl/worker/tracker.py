"""The outermost spider middleware: it sees every way in which a page's callback can end."""

import logging
from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.misc import arg_to_iter

from albumcrawl import urls
from albumcrawl.errors import Fatal, Postponed, Unavailable
from albumcrawl.page import Page, method_of, pages_of
from albumcrawl.worker.alarm import LayoutAlarm
from albumcrawl.worker.pipeline import MongoPipeline
from albumcrawl.worker.replay import Output
from albumcrawl.worker.visit import Visit
from albumcrawl.worker.worker import Worker

logger = logging.getLogger(__name__)


class Tracker:
    """Sends a page's links to the frontier and its items on, and then finishes the page."""

    pipeline: MongoPipeline

    def __init__(self, worker: Worker) -> None:
        self.worker, self.spider = worker, worker.spider
        self.alarm = LayoutAlarm(worker)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Worker.of(crawler))

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        tracker = crawler.get_spider_middleware(cls)
        assert tracker, "Tracker must be in SPIDER_MIDDLEWARES"
        return tracker

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """The worker reads `start()` itself, and again whenever it rebuilds the frontier."""
        nothing: list[Any] = []
        for value in nothing:
            yield value

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        visit: Visit | None = response.meta.get("visit")
        if visit and not visit.tracked:
            visit.tracked = True
            result = self._track(visit, response, result)
        async for value in result:
            yield value

    def process_spider_exception(self, response: Response, exception: Exception) -> Any:
        visit: Visit | None = response.meta.get("visit")
        if visit is None:
            return None
        self._note(visit, exception)
        if visit.tracked:
            return ()
        visit.tracked = True
        return self._track(visit, response, as_async_generator(()))

    def errback(self, failure: Any) -> AsyncIterator[Any] | None:
        """Every request's errback. It calls the spider's own, if the request has one."""
        visit: Visit = failure.request.meta["visit"]
        if visit.closed:
            return None
        if isinstance(failure.value, Fatal | Postponed):
            self._note(visit, failure.value)
            return None
        visit.end_with(failure.value)
        visit.tracked = True
        return self._track(visit, None, self._call_errback(visit, failure))

    async def _call_errback(self, visit: Visit, failure: Any) -> AsyncIterator[Any]:
        try:
            if errback := method_of(self.spider, visit.page.extra.get("errback")):
                result = errback(failure)
                if not isinstance(result, AsyncIterator):
                    result = arg_to_iter(None if result is failure else result)
                async for value in as_async_generator(result):
                    yield value
        except Exception as error:
            self._note(visit, error)

    def _note(self, visit: Visit, error: BaseException) -> None:
        if isinstance(error, Postponed | Unavailable):
            self.worker.give_back(visit)
        elif isinstance(error, Fatal):
            self.worker.give_back(visit)
            self.worker.fail(error)
        elif isinstance(error, CloseSpider):
            self.worker.stop(error.reason)
        else:
            visit.end_with(error)
            if not isinstance(error, IgnoreRequest | HttpError):
                logger.error("The spider failed on %s", visit.page.url, exc_info=error)

    async def _track(
        self, visit: Visit, response: Response | None, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        output = Output.empty()
        async for value in result:
            output.add(value)
        try:
            if not visit.closed:
                self.follow(visit, self._pages(visit, output))
                if response and not await self.alarm.review(visit, response, output.items):
                    self.worker.give_back(visit)
        except Exception as error:
            self._note(visit, error)
            output.items.clear()
        if visit.closed:
            return
        items = [item for item in output.items if self.worker.limit.admit(visit, item)]
        visit.refills, visit.cut_short = output.refills, len(items) < len(output.items)
        visit.admitted = visit.outstanding = len(items)
        self.pipeline.finish(visit)
        for item in items:
            yield item

    def _pages(self, visit: Visit, output: Output) -> list[Page]:
        return [
            page
            for source in output.links
            for page in pages_of(source, self.spider, visit.page.url)
            if page.force or self.spider.allows(page.url)
        ]

    def follow(self, visit: Visit, pages: list[Page]) -> None:
        """Queue a page's links. Only a private page's own site may be private too."""
        if visit.private or (visit.outcome.status is None and "private" in visit.page.extra):
            site = urls.registered_domain(urls.hostname(visit.page.url))
            pages = [
                page.changed(private=True)
                if urls.registered_domain(urls.hostname(page.url)) == site
                else page
                for page in pages
            ]
        visit.links += pages
        self.worker.queue(pages)

    def redirect(self, visit: Visit, redirected: Request) -> None:
        """End a page that redirects. Its target is paced, fenced and deduplicated like any page."""
        page, outcome = visit.page, visit.outcome
        url, chain = urls.absolute(redirected.url), [*page.extra.get("via", ()), page.url]
        outcome.location = url
        if url is None or len(chain) > self.spider.settings.getint("REDIRECT_MAX_TIMES"):
            outcome.state, outcome.reason = "failed", "a bad redirect, or too many"
        elif not self.spider.follows(page.request(self.spider), url):
            outcome.state, outcome.reason = "skipped", "redirects off the site"
        else:
            dropped = ["private", "tries", "accused", "budgets", "guessed", "claim"]
            if redirected.method == "GET":
                dropped += ["method", "body"]
            if urls.origin(url) != urls.origin(page.url):
                dropped += ["headers", "cookies"]
            extra = page.changed(**dict.fromkeys(dropped), via=chain).extra
            # A page may redirect to itself to set a cookie, or to another spelling of itself.
            target = Page(url, page.callback, page.referer, extra, first=True)
            target.force = target.digest() in (Page(hop, extra=extra).digest() for hop in chain)
            self.follow(visit, [target])
            outcome.reason = "redirects"
        self.pipeline.finish(visit)
