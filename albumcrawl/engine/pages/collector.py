"""Collects what a page gave: its items, its links, or the target of its redirect."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import TextResponse

from albumcrawl.engine.page import Page, State, origin_of
from albumcrawl.engine.pages.requests import Source, method_of, pages_of
from albumcrawl.engine.pages.visit import Visit
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.process.sites import Sites
from albumcrawl.links import Links, Refill
from albumcrawl.utils import responses, urls

_REDIRECT_META = ("redirect_times", "redirect_ttl", "redirect_urls", "redirect_reasons")


class Collector:
    def __init__(self, crawler: Crawler, policy: Policy, sites: Sites) -> None:
        self._crawler, self._policy, self._sites = crawler, policy, sites
        #: The page whose `Request` is on its way through Scrapy's engine to the scheduler.
        self.scheduling: Visit | None = None

    async def collect(self, visit: Visit, values: AsyncIterator[Any]) -> None:
        """Put what a callback or an errback yields into `visit.output`."""
        async for value in values:
            try:
                if isinstance(value, Links | Request):
                    self._follow(visit, value)
                elif isinstance(value, Refill):
                    visit.output.refills.append(value)
                elif value is not None:
                    visit.output.items.append(value)
            except (TypeError, ValueError) as error:  # it cannot be written as JSON
                visit.fail(error)

    def _follow(self, visit: Visit, wanted: Links | Request) -> None:
        if isinstance(wanted, Request) or wanted.urls:
            visit.output.leads_on = True
        if visit.answered:
            return
        if isinstance(wanted, Links):
            self.add_links(visit, wanted)
            return
        if visit.response and visit.response.request:
            self._shed_our_additions(wanted, visit, visit.response.request)
        self.scheduling = visit
        try:
            self._crawler.engine.crawl(wanted)  # so that Scrapy's signals see it
        finally:
            self.scheduling = None

    def _shed_our_additions(self, request: Request, visit: Visit, parent: Request) -> None:
        """Remove what a request copied from its parent and the engine had put there."""
        meta = request.meta
        if visit.is_routed and "proxy" in meta and meta["proxy"] == parent.meta.get("proxy"):
            del meta["proxy"]
            request.headers.pop("Proxy-Authorization", None)
        slot = parent.meta.get("download_slot")
        if slot and meta.get("download_slot") == slot and "download_slot" not in visit.page.meta:
            del meta["download_slot"]
        if request.errback is not None and request.errback == parent.errback:
            request.errback = method_of(self._policy.spider, visit.page.errback)

    def add_links(self, visit: Visit, wanted: Links | Request) -> None:
        response, source, hooks = visit.response, Source(visit.page.url), self._policy.hooks
        is_ascii = "".join(getattr(wanted, "urls", "")).isascii()
        if isinstance(response, TextResponse) and not is_ascii:  # finding the encoding is slow
            source = Source(source.url, response.encoding)
        pages: Iterable[Page] = pages_of(wanted, self._policy, source)
        if hooks.allowed_domains:
            pages = (page for page in pages if page.force or hooks.allows(page.url))
        self._add(visit, pages)

    def _add(self, visit: Visit, pages: Iterable[Page]) -> None:
        parent = visit.page
        is_private = visit.is_private or (visit.outcome.status is None and parent.private)
        for page in pages:
            if page.force and not self._policy.browses:
                page.salt += " again"  # in Scrapy, such a request leaves its URL unseen
            page.source = parent.source
            page.private = is_private and self._may_lead_to_private(parent, page)
            if page.url.startswith("http") or not parent.url.startswith("http"):
                visit.output.links.append(page)  # the web never leads to a `file:`

    def _may_lead_to_private(self, parent: Page, link: Page) -> bool:
        """Whether a private page's link may be private too. If we browse, only within its site."""
        sites = {urls.registered_domain(urls.hostname(page.url)) for page in (parent, link)}
        return len(sites) == 1 or not self._policy.browses

    def add_redirect(self, visit: Visit, request: Request) -> None:
        """Make a redirect's target a page of its own, to be paced and fenced like any other."""
        page, outcome, hooks = visit.page, visit.outcome, self._policy.hooks
        url = outcome.location = urls.absolute(request.url, routes=hooks.render)
        outcome.reason = "redirects"
        if url is None:
            outcome.state, outcome.reason = State.FAILED, "a bad redirect"
        elif not hooks.follows(request.replace(url=page.url), url):
            outcome.state, outcome.reason = State.SKIPPED, "redirects off the site"
        elif not visit.answered:
            target = self._target(page, request, url)
            is_temporary = outcome.status not in responses.PERMANENT_REDIRECTS
            if page.origin or (is_temporary and self._is_judged_by_target(page, target)):
                _answer_for(page, target, f" from {visit.lease.at} {visit.lease.id}")
            if page.is_seed:  # a named site that has moved is still the named site
                self._sites.add_named(target.host)
            self._add(visit, [target])

    def _is_judged_by_target(self, page: Page, target: Page) -> bool:
        """Whether the target is visited for this page, even if another has led there too."""
        is_a_step = target.force or not page.is_repeatable
        return self._policy.reads_content and not (is_a_step or page.meta.get("guess"))

    def _target(self, page: Page, request: Request, url: str) -> Page:
        browses, chain = self._policy.browses, [*(page.via or ()), page.url]
        kept = {name: request.meta[name] for name in _REDIRECT_META if name in request.meta}
        target = Page(
            url if browses else urls.without_login(request.url),
            page.callback,
            page.referer,
            errback=page.errback,
            cb_kwargs=page.cb_kwargs,
            meta=page.meta | kept,
            priority=page.priority if browses else request.priority,
            dont_filter=page.dont_filter,
            is_seed=page.is_seed,
            via=chain,
            first=True,
            distance=page.meta.get("distance") if browses else None,
        )
        if request.method != "GET":
            target.method, target.body = page.method, page.body
        if origin_of(url) == origin_of(page.url):
            headers = (page.headers or {}).items()
            target.headers = {name: value for name, value in headers if name in request.headers}
        # A page may redirect to itself to set a cookie, or to another spelling of itself.
        is_a_return = target.digest() in (replace(target, url=hop).digest() for hop in chain)
        target.force = is_a_return or (page.dont_filter and not browses)
        return target


def _answer_for(page: Page, target: Page, salt: str) -> None:
    """Make the target's answer count as the page's: if it is bad, the page is asked again."""
    target.origin, target.salt = page.origin or page.dumps(), salt
    target.tries, target.answers, target.said = page.tries, page.answers, page.said
    target.cut, target.passes = page.cut, page.passes
