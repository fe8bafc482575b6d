"""One leased page on its way through Scrapy."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.python.failure import Failure

from albumcrawl.engine.frontier.lease import Lease
from albumcrawl.engine.page import Page, State
from albumcrawl.engine.pages.requests import META
from albumcrawl.engine.storage.archive import Raw
from albumcrawl.engine.storage.copies import Copy
from albumcrawl.engine.storage.items import Place
from albumcrawl.engine.storage.ledger import Outcome
from albumcrawl.engine.storage.records import Result, Write
from albumcrawl.errors import PageEnd, Unchanged
from albumcrawl.links import Refill


class Trouble(NamedTuple):
    """A failure that may pass. A `route` one is the proxy's or the network's, not the host's."""

    kind: Literal["block", "fault", "route", "cut"]
    reason: str
    #: The host said in so many words that we must back off, for at least `retry_after` seconds.
    is_explicit: bool = False
    retry_after: float = 0
    #: For a body that seems cut short: a digest of its end.
    cut: str = ""


@dataclass(slots=True, eq=False, kw_only=True)
class Trip:
    """What the downloader's middlewares know of a request. It is `meta["albumcrawl"]`."""

    #: The pool's name for the proxy to use, or "".
    proxy: str = ""
    may_be_private: bool = False
    trouble: Trouble | None = None
    #: Whether the engine chose `meta["proxy"]`, and what it chose, without its login.
    is_routed: bool = False
    route: str | None = None
    #: Whether it was on a private network, so that its site's other pages may be too.
    is_private: bool = False
    #: The project asked for it past the scheduler, as for a file; and on behalf of which page.
    is_file: bool = False
    source: "Visit | None" = None
    #: For robots.txt: the page that waits for it.
    asker: "Visit | None" = None
    #: It has no lease, and must wait for a turn on its lane.
    needs_turn: bool = False
    #: It only asks whether the network is up.
    is_a_check: bool = False

    def __deepcopy__(self, _: object) -> Self:
        return self


@dataclass(slots=True)
class Output:
    """What the spider made of a page."""

    items: list[Any] = field(default_factory=list)
    links: list[Page] = field(default_factory=list)
    refills: list[Refill] = field(default_factory=list)
    #: Whether it gave any link, even one that was then dropped.
    leads_on: bool = False
    #: Whether those links, or its items, are the page's own content.
    has_content: bool = False
    #: The keys that its items have taken, their writes, and what became of each item.
    keys: set[str] = field(default_factory=set)
    writes: list[asyncio.Future[None]] = field(default_factory=list)
    results: list[tuple[Write, Result]] = field(default_factory=list)


@dataclass(slots=True, eq=False, kw_only=True)
class Visit(Trip):
    """The trip of a page: its lease, its answer, and how it ends."""

    lease: Lease
    #: For a control, which is only looked at: set once it has answered.
    answered: asyncio.Event | None = None
    #: The request that was last sent for it, its own errback, and when that was, on our clock.
    request: Request | None = None
    errback: Callable[[Failure], Any] | None = None
    asked: float = 0

    response: Response | None = None
    #: The answer as it arrived, for the archive.
    raw: Raw | None = None
    #: For a `conditional` page: its last good answer, and then this one.
    copy: Copy | None = None
    #: What went wrong, and the same for the spider's errback if that is still to be called.
    error: BaseException | None = None
    failure: Failure | None = None

    output: Output = field(default_factory=Output)
    #: Its row in `pages`, if the answer stands.
    outcome: Outcome = field(default_factory=Outcome)

    @classmethod
    def of(cls, lease: Lease) -> Self:
        return cls(lease=lease, proxy=lease.proxy, may_be_private=lease.page.private)

    @property
    def page(self) -> Page:
        return self.lease.page

    @property
    def seen(self) -> datetime:
        """When it was asked for, on the clock that all workers share."""
        return datetime.fromtimestamp(self.lease.at / 1000, UTC)

    def fail(self, error: BaseException) -> None:
        """Note what went wrong, and how the page ends if that stands."""
        self.error, outcome = error, self.outcome
        if isinstance(error, PageEnd):
            outcome.state, outcome.reason = State(error.state), str(error)
            self.output.leads_on |= isinstance(error, Unchanged)
        elif isinstance(error, HttpError):
            status = error.response.status
            is_absent = status in (404, 410, 451) or self.page.meta.get("guess")
            outcome.state = State.MISSING if is_absent else State.FAILED
            outcome.reason = self.trouble.reason if self.trouble else f"HTTP {status}"
        elif self.trouble:
            outcome.state, outcome.reason = State.FAILED, self.trouble.reason
        elif isinstance(error, DownloadCancelledError):
            outcome.state, outcome.reason = State.SKIPPED, "too large"
        elif isinstance(error, IgnoreRequest):
            outcome.state, outcome.reason = State.SKIPPED, str(error) or "a middleware ignored it"
        else:
            outcome.state, outcome.reason = State.FAILED, f"{type(error).__name__}: {error}"

    def take_back_from(self, request: Request) -> None:
        """Remove what the engine added to the visit's request, from it or from a copy of it."""
        meta, sent = request.meta, self.request.meta if self.request else {}
        meta.pop(META, None)
        if self.is_routed and "proxy" in meta and meta["proxy"] == sent.get("proxy"):
            del meta["proxy"]
            request.headers.pop("Proxy-Authorization", None)
        slot = sent.get("download_slot")
        if slot and meta.get("download_slot") == slot and "download_slot" not in self.page.meta:
            del meta["download_slot"]

    def drop_traceback(self) -> None:
        """Drop a traceback that will not be logged: it would keep the parsed page in memory."""
        error = self.error
        if self.trouble or isinstance(error, IgnoreRequest):
            while error:
                error.__traceback__, error = None, error.__context__
            if self.failure:
                self.failure.tb = None


#: In the item pipelines: the page that the item came from, and the item's place on it.
item_source: ContextVar[tuple[Visit, Place] | None] = ContextVar("item_source", default=None)


def trip_of(request: Request) -> Trip:
    """The request's trip. One that has none, such as a media pipeline's, goes its page's way."""
    if not isinstance(trip := request.meta.get(META), Trip):
        source = item_source.get()
        page = source[0] if source else None
        trip = request.meta[META] = Trip(
            proxy=page.proxy if page else "",
            may_be_private=page.is_private if page else True,
            is_file=True,
            needs_turn=True,
            source=page,
        )
    return trip


def visit_of(request: Request) -> Visit | None:
    visit = request.meta.get(META)
    return visit if isinstance(visit, Visit) else None


async def fetch_aside(crawler: Crawler, request: Request, trip: Trip) -> Response:
    """Fetch something that a page needs, such as robots.txt, by the way that `trip` says."""
    request.meta.setdefault("dont_obey_robotstxt", True)
    request.meta.update({META: trip, "allow_offsite": True})
    return await crawler.engine.download_async(request)
