"""Collects what a page gave: its items, its links, or the target of its redirect."""

from collections.abc import AsyncIterator, Iterable
from copy import copy
from dataclasses import replace
from typing import Any

from scrapy import Request
from scrapy.exceptions import CloseSpider
from scrapy.http import TextResponse

from albumcrawl.engine.page import Page, State, origin_of
from albumcrawl.engine.pages.intake import Intake
from albumcrawl.engine.pages.requests import Source
from albumcrawl.engine.pages.visit import Visit
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.process.sites import Sites
from albumcrawl.links import Links, Refill
from albumcrawl.utils import responses, urls

_REDIRECT_META = ("redirect_times", "redirect_ttl", "redirect_urls", "redirect_reasons")


class Collector:
    def __init__(self, policy: Policy, intake: Intake, sites: Sites) -> None:
        self._policy, self._intake, self._sites = policy, intake, sites

    async def collect(self, visit: Visit, values: AsyncIterator[Any]) -> None:
        """Put what a callback or an errback yields into `visit.output`."""
        output, wanted = visit.output, list[Links | Request]()
        try:
            async for value in values:
                if isinstance(value, Links | Request):
                    wanted.append(value)
                elif isinstance(value, Refill):
                    output.refills.append(value)
                elif value is not None:
                    output.items.append(value)
        finally:
            output.leads_on |= any(isinstance(each, Request) or each.urls for each in wanted)
            if wanted and not (visit.answered or self._leads_nowhere(visit)):
                self._follow(visit, wanted)

    def _leads_nowhere(self, visit: Visit) -> bool:
        """Whether the page is left from an earlier pass, and is where its spider wants to stop."""
        is_stop = isinstance(visit.error, CloseSpider)
        return is_stop and visit.page.is_left_over(self._policy.hooks.pass_id)

    def _follow(self, visit: Visit, wanted: list[Links | Request]) -> None:
        response, source, hooks = visit.response, Source(visit.page.url), self._policy.hooks
        links = [url for each in wanted if isinstance(each, Links) for url in each.urls]
        if isinstance(response, TextResponse) and not "".join(links).isascii():
            source = Source(source.url, response.encoding)  # finding the encoding is slow
        wanted = [copy(each) if each is visit.request else each for each in wanted]
        for request in wanted:
            if isinstance(request, Request):
                visit.take_back_from(request)
        pages = self._intake.pages([*wanted, *visit.output.items], source, visit.page)
        if hooks.allowed_domains:
            pages = (page for page in pages if page.force or hooks.allows(page.url))
        try:
            self._add(visit, pages)
        except (TypeError, ValueError) as error:  # one cannot be written as JSON
            visit.fail(error)

    def _add(self, visit: Visit, pages: Iterable[Page]) -> None:
        """Make these pages links of the visit's."""
        parent = visit.page
        is_private = visit.is_private or (visit.outcome.status is None and parent.private)
        for page in pages:
            page.source, page.of_pass = parent.source, parent.of_pass
            page.private = is_private and self._may_lead_to_private(parent, page)
            if page.url.startswith("http") or not parent.url.startswith("http"):
                visit.output.links.append(page)  # the web never leads to a `file:`

    def _may_lead_to_private(self, parent: Page, link: Page) -> bool:
        """Whether a private page's link may be private too. If we browse, only within its site."""
        return urls.is_same_site(parent.url, link.url) or not self._policy.browses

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
            visit.take_back_from(request)
            self._add(visit, filter(None, [self._intake.redirected(request, page, target)]))

    def _is_judged_by_target(self, page: Page, target: Page) -> bool:
        """Whether the target is visited for this page, even if another has led there too."""
        is_a_step = target.force or not page.is_repeatable
        return self._policy.reads_content and not (is_a_step or page.meta.get("guess"))

    def _target(self, page: Page, request: Request, url: str) -> Page:
        chain = [*(page.via or ()), page.url]
        kept = {name: request.meta[name] for name in _REDIRECT_META if name in request.meta}
        target = Page(
            url,
            page.callback,
            page.referer,
            errback=page.errback,
            cb_kwargs=page.cb_kwargs,
            meta=page.meta | kept,
            priority=page.priority,
            dont_filter=page.dont_filter,
            is_seed=page.is_seed,
            via=chain,
            first=True,
            distance=page.meta.get("distance"),
            request_class=page.request_class,
            encoding=page.encoding,
        )
        if request.method != "GET":
            target.method, target.body = page.method, page.body
        if origin_of(url) == origin_of(page.url):
            headers = (page.headers or {}).items()
            target.headers = {name: value for name, value in headers if name in request.headers}
        # A page may redirect to itself to set a cookie, or to another spelling of itself.
        target.force = target.digest() in (replace(target, url=hop).digest() for hop in chain)
        return target


def _answer_for(page: Page, target: Page, salt: str) -> None:
    """Make the target's answer count as the page's: if it is bad, the page is asked again."""
    target.origin, target.salt = page.origin or page.dumps(), salt
    target.tries, target.answers, target.said = page.tries, page.answers, page.said
    target.cut, target.passes = page.cut, page.passes
