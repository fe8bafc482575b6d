"""Makes pages of a plain spider's requests, and keeps those that cannot travel through Redis.

A request is kept if a copy of it would differ, or if it shares an object with anything else. A stub
takes its place in the frontier, so that it is ordered, paced and doubted like any page. The stub
carries its nearest ancestor that did travel. If the worker dies, that ancestor is visited again.
"""

import itertools
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.datatypes import LocalCache

from albumcrawl.engine.frontier.member import Member
from albumcrawl.engine.page import Page
from albumcrawl.engine.pages import codec
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.intake import Intake
from albumcrawl.engine.pages.requests import REQUEST_CLASSES, Source, page_of
from albumcrawl.engine.pages.visit import Visit
from albumcrawl.engine.plain.pictures import ATOMS, Attributes, Painter
from albumcrawl.engine.plain.seen import Seen, SeenByProject, has_own_dupefilter
from albumcrawl.engine.process.plan import Plan
from albumcrawl.engine.process.policy import Policy
from albumcrawl.utils import urls

#: Keys of `meta` that would mean something to the engine if they were in a page.
_OUR_KEYS = frozenset({"budgets", "guess", "once", "revision", "verbatim_url"})
#: What the engine needs to know of a kept request's `meta`.
_STUB_KEYS = "dont_retry", "download_slot", "max_retry_times", "redirect_urls", "repeatable", "rule"
#: Redis moves this many entries at most to queue a page's links.
MAX_TAKEN = 64


class PlainIntake(Intake):
    def __init__(
        self,
        crawler: Crawler,
        policy: Policy,
        plan: Plan,
        holdings: Holdings,
        attributes: Attributes,
        member: Callable[[], Member],
    ) -> None:
        super().__init__(crawler, policy)
        self._holdings, self._attributes, self._member = holdings, attributes, member
        self._is_filtered_here = has_own_dupefilter(crawler)
        self._seen = SeenByProject(crawler) if self._is_filtered_here else Seen(crawler)
        self._is_depth_first = "Lifo" in str(crawler.settings["SCHEDULER_MEMORY_QUEUE"])
        # Scrapy would have taken so many from its queue, to wait in the downloader for their host.
        self._taken = min(max(0, plan.slots - plan.slots_per_host) + 1, MAX_TAKEN)
        self._sharing: set[Request] = set()
        self._stood_in: LocalCache[tuple[bytes, str], int] = LocalCache(10_000)
        self._redone: set[tuple[str, str]] = set()
        self._numbers, self._doubts = itertools.count(), 0

    def stands_alone(self, value: Any) -> bool:
        return not isinstance(value, Request) or not _cargo(value)

    def pages(self, values: Sequence[Any], source: Source, parent: Page | None) -> Iterator[Page]:
        self._sharing = self._find_sharing(values, parent)
        yield from super().pages(values, source, parent)
        self._sharing = set()

    def _find_sharing(self, values: Sequence[Any], parent: Page | None) -> set[Request]:
        """The requests with an object that is also in another value, the spider or a kept page."""
        found = ((value, _objects(value)) for value in values if not self.stands_alone(value))
        held = {request: objects for request, objects in found if objects}
        if not held:
            return set()
        everywhere = _objects([value for value in values if not isinstance(value, Request)])
        for objects in held.values():
            everywhere.update(objects)
        self._attributes.look()
        return {
            request
            for request, objects in held.items()
            if (parent and parent.owner)
            or any(everywhere[each] > 1 for each in objects)
            or self._attributes.may_hold(objects)
        }

    def admits(self, request: Request) -> bool:
        self._forget_if_redis_may_have()
        return request.dont_filter or self._seen.is_new(request)

    def admits_in_place(self, request: Request, visit: Visit) -> bool:
        """It is no duplicate if it was sent for an earlier try of the same page."""
        key, lease = (visit.page.digest(), request.url), visit.lease.id
        is_admitted = self._stood_in.get(key, lease) != lease or self.admits(request)
        if is_admitted:
            self._stood_in[key] = lease
        return is_admitted

    def _forget_if_redis_may_have(self) -> None:
        if self._doubts != (doubts := self._member().doubts):
            self._doubts = doubts
            self._seen.clear()
            self._redone.clear()

    def convert(self, request: Request, source: Source, parent: Page | None) -> Iterator[Page]:
        page = None if request in self._sharing else self._travelling(request)
        yield self._placed(page or self._stub(request, parent), request)

    def adopt(self, request: Request, parent: Page | None) -> Iterator[Page]:
        """Nothing shows what it shares. With no parent, only starting over can make it again."""
        page = (not _objects(request) and self._travelling(request)) or self._stub(request, parent)
        self._holdings.outbox.is_stateful |= bool(page.owner and not parent)
        yield self._placed(page, request)

    def _travelling(self, request: Request) -> Page | None:
        """The request as a page, if another process could make just this request of it."""
        if type(request) not in REQUEST_CLASSES.values() or not _OUR_KEYS.isdisjoint(request.meta):
            return None
        if getattr(request, "dumps_kwargs", None) not in (None, {"sort_keys": True}):
            return None
        try:
            if cargo := _cargo(request):
                copy = codec.decode(codec.encode(cargo))
                if Painter().draw(copy) != Painter().draw(cargo):
                    return None
            return page_of(request, self._policy)
        except Exception:  # an item's class may raise anything when it is made again
            return None

    def _stub(self, request: Request, parent: Page | None) -> Page:
        owner = f"{self._member().name} {next(self._numbers)}"
        self._holdings.kept[owner] = request
        if not request.dont_filter:
            self._seen.keep(request)
        meta = {name: request.meta[name] for name in _STUB_KEYS if name in request.meta}
        is_a_get = request.method == "GET"
        return Page(
            urls.without_login(request.url),
            request.callback and getattr(request.callback, "__name__", "kept"),
            errback=request.errback and "kept",
            meta={name: value for name, value in meta.items() if _is_json(value)},
            priority=request.priority,
            method="" if is_a_get else request.method,
            body="" if is_a_get else self._crawler.request_fingerprinter.fingerprint(request).hex(),
            salt=" kept",
            force=True,
            owner=owner,
            ancestor=(parent.ancestor if parent.owner else parent.dumps()) if parent else "",
        )

    def _placed(self, page: Page, request: Request) -> Page:
        """Have the page queued as Scrapy would queue the request."""
        if request.dont_filter or self._is_filtered_here:
            # It leaves its URL unseen, and its items are not those of an earlier visit.
            page.force, page.salt = True, f" again {secrets.token_hex(4)}"
        page.first = self._is_depth_first and not self._holdings.has_leftovers
        page.behind = self._taken
        return page

    def redirected(self, request: Request, page: Page, target: Page) -> Page | None:
        if not self.admits(request):
            return None
        if page.owner:
            target = replace(self._stub(request, page), is_seed=page.is_seed, via=target.via)
        else:
            url, priority = urls.without_login(request.url), request.priority
            target = replace(target, url=url, priority=priority, force=False, distance=None)
        return self._placed(target, request)

    def request_for(self, visit: Visit) -> Request | None:
        page = visit.page
        request = self._kept_request(visit) if page.owner else super().request_for(visit)
        if request and page.retries:  # as Scrapy's RetryMiddleware would have left it
            request.dont_filter, request.meta["retry_times"] = True, page.retries
        return request

    def _kept_request(self, visit: Visit) -> Request | None:
        page = visit.page
        if visit.answered:  # a control must leave the request as it is
            return page.request and page.request.replace()
        page.request = self._holdings.kept.pop(page.owner, None)
        if page.request is None:
            self._visit_ancestor_again(visit)
        return page.request

    def _visit_ancestor_again(self, visit: Visit) -> None:
        """End a stub whose request is gone, and queue the page that can make it again."""
        self._forget_if_redis_may_have()
        stub = visit.page
        if stub.ancestor and (key := (stub.owner.split()[0], stub.ancestor)) not in self._redone:
            self._redone.add(key)
            is_seen = not stub.is_left_over(self._policy.hooks.pass_id)  # in this pass
            visit.output.links.append(replace(Page.loads(stub.ancestor), force=is_seen))
            self._holdings.queue(visit.output.links)
        self._holdings.deactivate(visit)
        self._holdings.acknowledge(visit, writes=0)


def _cargo(request: Request) -> list[Any]:
    """The values in `meta` and `cb_kwargs` that are more than text or whole numbers."""
    values = *request.meta.values(), *request.cb_kwargs.values()
    return [value for value in values if type(value) not in ATOMS]


def _objects(value: Any) -> Counter[int]:
    """How often each object that can change is in a request's cargo, or in any other value."""
    painter = Painter()
    painter.draw(tuple(_cargo(value)) if isinstance(value, Request) else value)
    return painter.objects


def _is_json(value: Any) -> bool:
    values = value if type(value) is list else [value]
    return all(type(each) in (bool, int, str) for each in values)
