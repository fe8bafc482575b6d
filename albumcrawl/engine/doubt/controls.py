"""Controls: pages that gave good news before, and so can show whether their host is well."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from isal import isal_zlib

from albumcrawl.engine import internals
from albumcrawl.engine.doubt.signs import ANY
from albumcrawl.engine.frontier.lease import Lease
from albumcrawl.engine.page import Page, State
from albumcrawl.engine.storage.ledger import Ledger, on_host
from albumcrawl.engine.visit import Visit
from albumcrawl.errors import Postponed

if TYPE_CHECKING:
    from albumcrawl.engine.worker import Worker

#: One may have been deleted since, so a second gets a say.
KEPT = 2


class Control(NamedTuple):
    page: Page
    #: Of the body that it gave, where that is known.
    size: int = 0
    checksum: int | None = None

    def is_like(self, other: "Control") -> bool:
        """One body at two addresses may be a notice, so it gets only one say."""
        is_same_body = self.checksum is not None and self.checksum == other.checksum
        return is_same_body or self.page.url == other.page.url

    def is_unchanged(self, answer: Visit) -> bool:
        return form_of(answer) == (200, self.checksum)

    def looks_whole(self, answer: Visit) -> bool:
        """Whether the answer may be this page in another layout, and not a notice in its place."""
        size = len(answer.response.body) if answer.response else 0
        return answer.outcome.status == 200 and not answer.trouble and size > self.size / 2


Form = tuple[int | None, int | None]


def form_of(visit: Visit) -> Form:
    """The same for answers that say the same: a status, and a checksum of a page or a target."""
    status, response = visit.outcome.status, visit.response
    if location := visit.outcome.location:
        return status, isal_zlib.crc32(location.partition("?")[0].encode())
    return status, isal_zlib.crc32(response.body) if response and status == 200 else None


@dataclass(slots=True)
class Controls:
    """The latest of one host, for each sign."""

    #: The newest first, each with the signs for which it is one of the latest two.
    latest: list[tuple[Control, set[str]]] = field(default_factory=list)
    #: The URLs of those that have moved, or that robots.txt now forbids.
    dropped: set[str] = field(default_factory=set)

    def __getitem__(self, sign: str) -> list[Control]:
        return [control for control, signs in self.latest if sign in signs]

    def add(self, control: Control, signs: set[str]) -> None:
        if control.page.url in self.dropped:
            return
        kept, lack_a_second = [(control, set(signs))], set(signs)
        for other, its_signs in self.latest:
            its_signs = its_signs - (signs if other.is_like(control) else signs - lack_a_second)
            lack_a_second -= its_signs
            if its_signs:
                kept.append((other, its_signs))
        self.latest = kept

    def remember(self, visit: Visit) -> None:
        if visit.response and visit.outcome.status == 200 and visit.page.is_repeatable:
            visit.outcome.checksum = form_of(visit)[1]
            control = Control(visit.page, len(visit.response.body), visit.outcome.checksum)
            self.add(control, visit.signs)

    def drop(self, control: Control) -> None:
        self.dropped.add(control.page.url)
        self.latest = [each for each in self.latest if each[0].page.url != control.page.url]


def from_ledger(ledger: Ledger, host: str) -> Iterator[tuple[Control, set[str]]]:
    """Good pages of earlier runs and of other workers, with their signs. It blocks."""
    query = {
        "state": State.DONE,
        "reason": None,
        "status": 200,
        "proof": None,
        "request": {"$ne": None},
        **on_host(host),
    }
    rows = ledger.store.find("pages", {"crawl": ledger.crawl_id, **query}, limit=50)
    for row in rows:
        page = Page.loads(row["request"])
        if page.is_repeatable and (row["items"] or "checksum" in row):
            gave_rows = [f"rows/{page.kind}"] if row["items"] else []
            yield (
                Control(page, row.get("size", 0), row.get("checksum")),
                {ANY, f"pages/{page.kind}", *gave_rows},
            )


async def fetch(worker: "Worker", page: Page, like: Lease) -> Visit | None:
    """Fetch and parse a control, by the way that `like` took. None if that way is paused."""
    while at := await worker.loop.wait_for_turn(page.host, like.proxy):
        visit = Visit.of(replace(like, id=0, page=page, at=at, state=None))
        visit.answered = asyncio.Event()
        worker.holdings.ready.append(visit)
        internals.wake(worker.crawler)
        await visit.answered.wait()
        if not isinstance(visit.error, Postponed):
            return None if worker.run.reason else visit
        await asyncio.sleep(visit.error.delay)
    return None
