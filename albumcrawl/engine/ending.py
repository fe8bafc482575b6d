"""The end of every page: its links, the judge's word, its errback, its items, and its row."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from scrapy import Request, signals
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import TextResponse
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.log import failure_to_exc_info, logformatter_adapter
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from albumcrawl.engine import internals
from albumcrawl.engine.doubt import signs
from albumcrawl.engine.page import Page, State, origin_of
from albumcrawl.engine.requests import Source, method_of, pages_of
from albumcrawl.engine.storage import items
from albumcrawl.engine.storage.records import STORED, Fate
from albumcrawl.engine.visit import Stage, Visit, item_source
from albumcrawl.errors import Fatal, Postponed, Unavailable
from albumcrawl.links import Links, Refill
from albumcrawl.utils import urls

if TYPE_CHECKING:
    from albumcrawl.engine.pipeline import MongoPipeline
    from albumcrawl.engine.worker import Worker

logger = logging.getLogger(__name__)


class Ending:
    pipeline: "MongoPipeline"

    def __init__(self, worker: "Worker") -> None:
        self.worker, self.crawler, self.holdings = worker, worker.crawler, worker.holdings
        self.spider, self.policy = worker.spider, worker.plan.policy
        #: The page whose `Request` is on its way through the engine to the scheduler.
        self.scheduling: Visit | None = None
        self.crawler.signals.connect(self._item_failed, signals.item_error)

    # What the spider gives.

    async def collect(self, visit: Visit, output: AsyncIterator[Any]) -> None:
        async for value in output:
            try:
                if isinstance(value, Links | Request):
                    self._follow(visit, value)
                elif isinstance(value, Refill):
                    visit.refills.append(value)
                elif value is not None:
                    visit.items.append(value)
            except (TypeError, ValueError) as error:  # it cannot be written as JSON
                visit.fail(error)

    def _follow(self, visit: Visit, wanted: Links | Request) -> None:
        visit.leads_on = visit.leads_on or not isinstance(wanted, Links) or bool(wanted.urls)
        if visit.answered:
            return
        if isinstance(wanted, Links):
            self.add_links(visit, wanted)
            return
        if visit.response and visit.response.request:
            _shed_our_additions(wanted, visit, visit.response.request, self.spider)
        self.scheduling = visit
        try:
            self.crawler.engine.crawl(wanted)
        finally:
            self.scheduling = None

    def add_links(self, visit: Visit, wanted: Links | Request) -> None:
        response, source = visit.response, Source(visit.page.url)
        if (
            isinstance(response, TextResponse)
            and not "".join(getattr(wanted, "urls", "")).isascii()
        ):
            source = Source(source.url, response.encoding)
        pages: Iterable[Page] = pages_of(wanted, self.spider, source)
        if self.policy.allowed_domains:
            pages = (page for page in pages if page.force or self.policy.allows(page.url))
        self._add(visit, pages)

    def _add(self, visit: Visit, pages: Iterable[Page]) -> None:
        is_private = visit.is_private or (visit.outcome.status is None and visit.page.private)
        for page in pages:
            if page.force and self.policy is not self.spider:
                page.salt += " again"  # in Scrapy, such a request leaves its URL unseen
            page.source = visit.page.source
            page.private = is_private and self._may_lead_to_private(visit.page, page)
            if page.url.startswith("http") or not visit.page.url.startswith("http"):
                visit.links.append(page)  # the web never leads to a `file:`

    def _may_lead_to_private(self, source: Page, link: Page) -> bool:
        """Our spiders roam, so only a private page's own site may be private too."""
        sites = (urls.registered_domain(urls.hostname(page.url)) for page in (source, link))
        return self.policy is not self.spider or len(set(sites)) == 1

    def redirect(self, visit: Visit, request: Request) -> None:
        """A redirect ends its page. The target is paced, fenced and deduplicated like any other."""
        page, outcome, chain = visit.page, visit.outcome, [*(visit.page.via or ()), visit.page.url]
        is_ours = self.policy is self.spider
        url = outcome.location = urls.absolute(request.url, routes=self.policy.render)
        outcome.reason = "redirects"
        if url is None:
            outcome.state, outcome.reason = State.FAILED, "a bad redirect"
        elif not self.policy.follows(request.replace(url=page.url), url):
            outcome.state, outcome.reason = State.SKIPPED, "redirects off the site"
        elif not visit.answered:
            kept = {name: request.meta[name] for name in _REDIRECT_META if name in request.meta}
            target = Page(
                url if is_ours else urls.without_login(request.url),
                page.callback,
                page.referer,
                errback=page.errback,
                cb_kwargs=page.cb_kwargs,
                meta=page.meta | kept,
                priority=page.priority if is_ours else request.priority,
                dont_filter=page.dont_filter,
                via=chain,
                first=True,
                distance=page.meta.get("distance") if is_ours else None,
            )
            if request.method != "GET":
                target.method, target.body = page.method, page.body
            if origin_of(url) == origin_of(page.url):
                target.headers = {
                    name: value
                    for name, value in (page.headers or {}).items()
                    if name in request.headers
                }
            # A page may redirect to itself to set a cookie, or to another spelling of itself.
            is_a_return = target.digest() in (replace(target, url=hop).digest() for hop in chain)
            target.force = is_a_return or (page.dont_filter and not is_ours)
            self.worker.seeds.follow(page, target)
            self._add(visit, [target])

    # The end.

    async def conclude(self, visit: Visit) -> None:
        """The page has given all that it will, or has failed."""
        internals.drop_tree(visit.response)
        visit.drop_traceback()
        if visit.answered:
            visit.answered.set()
        elif not self._is_interrupted(visit):
            self.holdings.queue(visit.links)
            await self._guarded(visit, is_judged=False)

    def end_later(self, visit: Visit) -> None:
        """End a page that the judge has held."""
        if self.worker.is_stopping:
            self.holdings.give_back(visit)
            return
        self.holdings.advance(visit, Stage.STORING)
        end = partial(self._guarded, visit, is_judged=True)
        if visit.items or visit.page.errback:
            internals.scrape(self.crawler, end)
        else:  # it needs no item pipeline, so it is spared the scraper
            self.worker.spawn(end())

    async def _guarded(self, visit: Visit, is_judged: bool) -> None:
        with self.worker.failing_on_errors():
            if is_judged or self.worker.judge.believes(visit):
                await self._end(visit)
            return
        self.holdings.give_back(visit)

    def _is_interrupted(self, visit: Visit) -> bool:
        """Give the page back, if what was raised is no news of the page itself."""
        error = visit.error
        if not isinstance(error, Postponed | Fatal | CloseSpider):
            return False
        self.holdings.give_back(visit, getattr(error, "delay", 0))
        if isinstance(error, CloseSpider):
            self.worker.close(error.reason)
        elif isinstance(error, Fatal) and not isinstance(error, Unavailable):
            self.worker.fail(error)
        return True

    async def _end(self, visit: Visit) -> None:
        """The answer stands: run its errback, store its items, and have its row written."""
        self.holdings.advance(visit, Stage.STORING)
        outcome, was_withheld = visit.outcome, bool(visit.results)
        if not was_withheld:
            await self._report_error(visit)
            if self._is_interrupted(visit):
                return
            self.worker.judge.learn(visit)  # now: the pages behind it do not wait for MongoDB
            await self._deliver(visit)
        left = [result for _, result in visit.results if result.fate not in STORED]
        outcome.items = len(visit.results) - len(left)
        if any(result.fate is Fate.LEFT for result in left) or self._is_interrupted(visit):
            self.holdings.give_back(visit)
            return
        if left and left[0].fate is Fate.REFUSED:
            outcome.state, outcome.reason = State.FAILED, left[0].reason
            logger.warning("%s: %s", visit.page.public_url, outcome.reason)
        elif left:
            outcome.state, outcome.reason = State.SKIPPED, f"not stored: {left[0].reason}"
            visit.signs.clear()
            if not was_withheld:
                self.worker.judge.withhold(
                    visit, left[0], signs.group_of(visit.items[0], visit.page)
                )
                return
        self.worker.judge.hear(visit)
        if not outcome.items:
            visit.raw = None
        request = visit.response and visit.response.request
        is_wanted = request and request.meta.get("conditional")  # the callback may turn it off
        if outcome.state is State.FAILED or not visit.signs or not is_wanted:
            visit.copy = None
        outcome.size = len(visit.response.body) if visit.response else outcome.size
        visit.response, visit.items, visit.error = None, [], None
        self.pipeline.record(visit)

    async def _report_error(self, visit: Visit) -> None:
        """Call the errback, and log what nobody handled, as Scrapy would have at once."""
        failure, error = visit.failure, visit.error
        visit.failure = None
        if failure and visit.page.errback:
            known_links, visit.error = len(visit.links), None
            await self._call_errback(visit, failure)
            self.holdings.queue(visit.links[known_links:])
        if visit.error is None or isinstance(visit.error, IgnoreRequest | Fatal | CloseSpider):
            return
        request = getattr(failure, "request", None) or (visit.response and visit.response.request)
        if not request:
            return
        if failure and visit.error is error:
            if not visit.trouble:
                message = self.crawler.logformatter.download_error(failure, request, self.spider)
                logger.log(*logformatter_adapter(message), exc_info=failure_to_exc_info(failure))
        else:
            source = visit.response or failure
            assert source
            self.crawler.engine.scraper.handle_spider_error(Failure(visit.error), request, source)

    async def _call_errback(self, visit: Visit, failure: Failure) -> None:
        try:
            errback = method_of(self.spider, visit.page.errback)
            assert errback
            if isinstance(output := errback(failure), Failure):
                output.raiseException()
            output = await ensure_awaitable(iterate_spider_output(output))
            await self.collect(visit, as_async_generator(output))
        except Exception as error:
            visit.fail(error)

    async def _deliver(self, visit: Visit) -> None:
        """Send the page's items through the pipelines, of which ours waits for MongoDB."""
        scraper = self.crawler.engine.scraper
        waiting = iter(list(zip(visit.items, items.places(visit.items), strict=True)))

        async def deliver() -> None:
            for item, place in waiting:
                token = item_source.set((visit, place))
                await scraper.start_itemproc_async(item, response=visit.response)
                item_source.reset(token)

        at_once = min(len(visit.items), self.worker.plan.concurrent_items)
        await (asyncio.gather(*(deliver() for _ in range(at_once))) if at_once > 1 else deliver())

    def _item_failed(self, failure: Failure) -> None:
        if (source := item_source.get()) and failure.value:
            source[0].fail(failure.value)


_REDIRECT_META = ("redirect_times", "redirect_ttl", "redirect_urls", "redirect_reasons")


def _shed_our_additions(request: Request, visit: Visit, parent: Request, spider: Any) -> None:
    """A request made with `meta=response.meta` or `replace` must choose its own way."""
    meta = request.meta
    if visit.is_routed and "proxy" in meta and meta["proxy"] == parent.meta.get("proxy"):
        del meta["proxy"]
        request.headers.pop("Proxy-Authorization", None)
    slot = parent.meta.get("download_slot")
    if slot and meta.get("download_slot") == slot and "download_slot" not in visit.page.meta:
        del meta["download_slot"]
    if request.errback is not None and request.errback == parent.errback:
        request.errback = method_of(spider, visit.page.errback)
