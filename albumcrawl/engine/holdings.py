"""The pages that a worker holds, and what it has yet to tell the frontier about them."""

import asyncio
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from albumcrawl.engine.frontier.lease import Ack, Lease, Report, Return
from albumcrawl.engine.page import Page, State
from albumcrawl.engine.visit import Stage, Visit


@dataclass
class Outbox:
    """Each part is emptied once it has been sent, so that a failed turn can be repeated."""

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
    def __init__(self) -> None:
        #: Every page that has not ended, by its lease's id.
        self.visits: dict[int, Visit] = {}
        self.active: set[Visit] = set()
        self.storing: set[Visit] = set()
        #: Those that Scrapy has yet to ask for.
        self.ready: deque[Visit] = deque()
        #: A page that workers have died on. It is visited while no other is held.
        self.lone: Visit | None = None
        self.last_lease_id = 0
        self.outbox = Outbox()
        #: Set whenever the loop has something to do.
        self.news = asyncio.Event()

    def accept(self, leases: Iterable[Lease]) -> None:
        for lease in leases:
            self.visits[lease.id] = visit = Visit.of(lease)
            self.last_lease_id = lease.id
            if lease.alone:
                self.lone, visit.stage = visit, Stage.WAITING
            else:
                self._begin(visit)
        if self.lone and self.lone.stage is Stage.WAITING:
            if len(self.visits) == 1 and not self.outbox:
                self._begin(self.lone)
        elif self.lone and self.lone.stage is not Stage.ACTIVE:
            self.lone = None

    def _begin(self, visit: Visit) -> None:
        visit.stage = Stage.ACTIVE
        self.active.add(visit)
        self.ready.append(visit)

    def advance(self, visit: Visit, stage: Stage) -> None:
        if visit.stage is Stage.ACTIVE or stage is Stage.WAITING:
            self.news.set()
        visit.stage = stage
        self.active.discard(visit)
        (self.storing.add if stage is Stage.STORING else self.storing.discard)(visit)
        if stage is Stage.ENDED:
            del self.visits[visit.lease.id]

    def queue(self, pages: list[Page]) -> None:
        if pages:
            self.outbox.links += pages
            self.news.set()

    def report(self, report: Report) -> None:
        self.outbox.reports.append(report)
        self.news.set()

    def give_back(self, visit: Visit, delay: float = 0, retry: Page | None = None) -> None:
        """The page is pending again: as it was, or as `retry`."""
        if visit.stage is not Stage.ENDED:
            self.advance(visit, Stage.ENDED)
            self.outbox.returns.append(Return(visit.lease.id, delay, retry))
            self.news.set()

    def give_back_unbegun(self) -> None:
        for visit in [*self.ready, *([self.lone] if self.lone else [])]:
            if visit.answered:
                visit.answered.set()
            elif visit.stage is Stage.WAITING or visit in self.ready:
                self.give_back(visit)
        self.ready.clear()
        self.lone = None

    def acknowledge(self, visit: Visit, writes: int) -> None:
        """The page's items and its row are safe in MongoDB."""
        self.advance(visit, Stage.ENDED)
        outcome = visit.outcome
        answered = outcome.status == 200 and outcome.state is not State.FAILED and not outcome.proof
        ack = Ack(visit.lease, answered, outcome.items > 0, visit.refills, writes)
        self.outbox.acks.append((ack, visit.links))
        if visit.page.budgets or not self.active:  # otherwise it can go with the next turn
            self.news.set()

    def busy_hosts(self) -> set[str]:
        """Those from which news is on its way."""
        return {visit.page.host for visit in (*self.active, *self.storing)}

    async def until_quiet(self, host: str) -> None:
        while host in self.busy_hosts():
            await asyncio.sleep(0.02)
