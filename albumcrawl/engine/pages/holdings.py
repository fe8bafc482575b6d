"""The pages that a worker holds, and what it has yet to tell the frontier about them."""

import asyncio
import math
from collections import deque
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field

from scrapy import Request

from albumcrawl.engine.frontier.lease import Ack, Batch, Lease, Report, Return
from albumcrawl.engine.page import Page
from albumcrawl.engine.pages.visit import Visit


@dataclass
class Outbox:
    """What goes to Redis in the next turn. Each part is emptied once it has been sent."""

    #: The pass now depends on this process's memory, and cannot be resumed.
    is_stateful: bool = False
    reports: list[Report] = field(default_factory=list)
    cookies: dict[str, str] = field(default_factory=dict)
    seeds: list[Page] = field(default_factory=list)
    links: list[Page] = field(default_factory=list)
    #: Each with its page's links.
    acks: list[tuple[Ack, list[Page]]] = field(default_factory=list)
    returns: list[Return] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Holdings:
    """A page is active, then perhaps in doubt, then being stored. It may go back at any time."""

    def __init__(self) -> None:
        #: Every page that has not ended, by its lease's id.
        self.visits: dict[int, Visit] = {}
        #: Those that are being fetched or parsed, and of those, the ones that Scrapy has not had.
        self.active: set[Visit] = set()
        self.ready: deque[Visit] = deque()
        self.storing: set[Visit] = set()
        #: A page that workers have died on. It is visited while no other is held.
        self.lone: Visit | None = None
        #: The requests that stay in this process and are pending, by their stubs' `owner`.
        self.kept: dict[str, Request] = {}
        #: Whether the pass began with pages that an earlier one left pending.
        self.has_leftovers = False
        #: How many more pages may be leased. It has a bound only while the spider closes.
        self.allowance = math.inf
        self.outbox = Outbox()
        #: What the frontier said in the latest turn, and whether more of its pages are on the way.
        self.batch = Batch()
        self.expects_more = False
        #: The hosts whose missed guesses may have been wrong answers.
        self.misleading_hosts: set[str] = set()
        #: Set whenever the loop has something to do.
        self.news = asyncio.Event()
        #: MongoDB was dropped, reset or restored, and the pass must be joined again.
        self.has_database_changed = False
        self._last_id = self._last_stale_id = 0

    def accept(self, leases: Iterable[Lease]) -> None:
        for lease in leases:
            self.visits[lease.id] = visit = Visit.of(lease)
            self._last_id, self.allowance = lease.id, self.allowance - 1
            if lease.alone:
                self.lone = visit
            else:
                self._begin(visit)
        if self.lone and len(self.visits) == 1 and not (self.outbox or self.active):
            self._begin(self.lone)

    def _begin(self, visit: Visit) -> None:
        self.active.add(visit)
        self.ready.append(visit)

    def deactivate(self, visit: Visit) -> None:
        """Note that the page is neither being fetched nor being stored."""
        if visit in self.active:
            self.active.remove(visit)
            self.news.set()
        self.storing.discard(visit)
        if visit is self.lone:
            self.lone = None

    def queue(self, pages: list[Page]) -> None:
        if pages:
            self.outbox.links += pages
            self.news.set()

    def share_cookie(self, key: str, cookie: str) -> None:
        self.outbox.cookies[key] = cookie

    def report(self, report: Report) -> None:
        self.outbox.reports.append(report)
        if report.kind != "ok" or not self.active:
            self.news.set()

    def ask_again(self, visit: Visit, delay: float = 0, retry: Page | None = None) -> None:
        """Make the page pending again: as it was, or as `retry`."""
        if self.visits.pop(visit.lease.id, None):
            if visit.page.request:
                visit.take_back_from(visit.page.request)
                self.kept[visit.page.owner] = copy(visit.page.request)  # Scrapy may still hold it
            self.deactivate(visit)
            self.outbox.returns.append(Return(visit.lease.id, delay, retry))
            self.news.set()

    def drop_unbegun(self) -> None:
        """Give back the pages that Scrapy has not had, since the run is over."""
        if self.lone and self.lone not in self.active:
            self.ask_again(self.lone)
        for visit in self.ready:
            if visit.answered:
                visit.answered.set()
            else:
                self.ask_again(visit)
        self.ready.clear()

    def acknowledge(self, visit: Visit, writes: int) -> None:
        """End the lease of a page whose items and row are in MongoDB."""
        del self.visits[visit.lease.id]
        self.storing.discard(visit)
        ack = Ack(visit.lease, visit.outcome.items > 0, visit.output.refills, writes)
        self.outbox.acks.append((ack, visit.output.links))
        if visit.page.budgets or not self.active:  # otherwise it can go with the next turn
            self.news.set()

    def forget_old_database(self) -> None:
        """Mark the pages that are held now as leased for a database that is gone."""
        self.has_database_changed, self._last_stale_id = False, self._last_id

    def is_stale(self, visit: Visit) -> bool:
        return visit.lease.id <= self._last_stale_id
