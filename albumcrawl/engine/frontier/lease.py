"""What a worker and the frontier tell each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from albumcrawl.engine.page import Page
from albumcrawl.links import Refill


@dataclass(slots=True)
class Lease:
    """The right to visit a page, until it is acknowledged or returned, or the worker dies."""

    id: int
    page: Page
    #: When it was granted, in milliseconds on Redis's clock.
    at: int
    #: The pool's proxy to use, or "" for none.
    proxy: str = ""
    #: The lane was paused, and this is the one request that may find out if it works again.
    probe: bool = False
    #: The lane has something to recover from, so a success is worth reporting.
    watched: bool = False
    #: The host has given this crawl a page, in this pass or an earlier one.
    known: bool = False
    #: How many workers have died holding this page. After several, it is visited `alone`.
    deaths: int = 0
    alone: bool = False
    #: If set, do not fetch the page, but record it with this state.
    state: str | None = None
    reason: str | None = None
    #: Its host has used up its tries. With no `state`, the page is asked for all the same.
    given_up: bool = False


class SickHost(NamedTuple):
    """A host that has been paused, and has given no page since."""

    host: str
    kind: str
    reason: str
    max_tries: int
    #: It is one of the crawl's own and has used up its tries. Its pages stay pending.
    is_halted: bool


class Batch(NamedTuple):
    leases: Sequence[Lease] = ()
    #: Seconds until another page may be due.
    wait: float = 0
    pending: int = 0
    #: Pages held by all workers together.
    leased: int = 0
    workers: int = 1
    pass_id: str = ""
    #: Seconds since the pass began.
    age: float = 0
    #: Of the hosts that were asked about, those that have no page to give until leases end.
    dry: Sequence[str] = ()
    #: Empty, unless all that is left of the pass are the pages of these hosts.
    sick: Sequence[SickHost] = ()
    #: Changes whenever a worker shares the cookies of a login.
    cookies: int = 0
    #: False once a worker at its limit has found no file left to fetch.
    may_have_files: bool = True


class Outlook(NamedTuple):
    """What `scrapy status` needs of a worker, to tell the time that is left."""

    #: Its pages a second, and how many more records it may store.
    rate: float = 0
    quota: float = math.inf


class Ack(NamedTuple):
    """The page's outcome is in MongoDB."""

    lease: Lease
    #: Whether it gave an item.
    fruitful: bool = False
    refills: Sequence[Refill] = ()
    #: MongoDB's count of this crawl's writes, by which a restored backup shows.
    writes: int = 0


class Return(NamedTuple):
    """The page is pending again: as it was, or as `retry`, which goes before other pages."""

    id: int
    delay: float = 0
    retry: Page | None = None


#: A `route` failure is the proxy's or the network's, and not the host's.
Kind = Literal["ok", "block", "fault", "route"]


class Report(NamedTuple):
    """News of a lane, from a request that began `at`. All but "ok" pause it."""

    host: str
    proxy: str
    at: int
    kind: Kind
    reason: str = ""
    retry_after: float = 0
    own: bool = False
    max_tries: int = 1


class Pause(NamedTuple):
    #: None if it is the proxy or the network itself that is paused.
    host: str | None
    proxy: str | None
    reason: str
    kind: Kind
    seconds: float
    tries: int
    max_tries: int

    @classmethod
    def of(cls, key: str, lane: dict[str, Any], now: float) -> Self:
        host, _, route = key.removeprefix("albumcrawl:lane:").partition("|")
        return cls(
            host=None if host == "*" else host,
            proxy=route.rpartition("@")[2] if "://" in route else None,
            reason=lane["reason"],
            kind=lane["kind"],
            seconds=(lane["resume"] - now) / 1000,
            tries=max(1, lane["strikes"]),
            max_tries=lane["max_tries"],
        )

    def __str__(self) -> str:
        if self.host is None:
            subject = f"The proxy {self.proxy}" if self.proxy else "The network"
            return f"{subject} is down ({self.reason})"
        verb = "is refusing requests" if self.kind == "block" else "is not giving its pages"
        through = f" through {self.proxy}" if self.proxy else ""
        return f"{self.host} {verb}{through} ({self.reason})"
