"""What a worker and the frontier tell each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from albumcrawl.links import Refill
from albumcrawl.page import Page


@dataclass(slots=True)
class Lease:
    """The right to visit a page, until it is acknowledged or returned, or the worker dies."""

    id: int
    page: Page
    #: When it was granted, in milliseconds on Redis's clock.
    at: int
    #: The pool's proxy to use, or "" for none.
    proxy: str = ""
    #: The host is in doubt, and this is the one request that may find out.
    probe: bool = False
    #: The lane has something to recover from, so a success is worth reporting.
    watched: bool = False
    #: A page that worked before, fetched again only as a probe.
    canary: bool = False
    #: Workers have died holding this page: hold no other while visiting it.
    alone: bool = False
    #: If set, do not fetch the page: record it with this state, or leave it "pending".
    state: str | None = None
    reason: str | None = None
    status: int | None = None


class Batch(NamedTuple):
    leases: list[Lease]
    #: Seconds until another page may be due.
    wait: float
    pending: int
    #: Pages held by all workers together.
    leased: int
    pass_id: str = ""
    #: Set once the spider's own site has used up its tries.
    halt: dict[str, Any] | None = None


class Ack(NamedTuple):
    """The page's outcome is in MongoDB."""

    id: int
    fetched: bool = True
    #: The page is fit to probe its host with.
    canary: bool = False
    fruitful: bool = False
    refills: Sequence[Refill] = ()


class Return(NamedTuple):
    """The page goes back to its queue. With `suspect`, in that form, after trouble."""

    id: int
    delay: float = 0
    suspect: Page | None = None


class Report(NamedTuple):
    """How a request went. A `route` failure is the proxy's or the network's, not the host's."""

    lease: Lease
    kind: Literal["ok", "block", "fault", "route"]
    reason: str = ""
    retry_after: float = 0
    own: bool = False


class Pause(NamedTuple):
    #: None if it is the proxy or the network itself that is paused.
    host: str | None
    proxy: str | None
    reason: str
    blocked: bool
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
            blocked=lane["kind"] == "block",
            seconds=(lane["resume"] - now) / 1000,
            tries=max(1, lane["strikes"]),
            max_tries=lane["max_tries"],
        )

    def __str__(self) -> str:
        if self.host is None:
            subject = f"The proxy {self.proxy}" if self.proxy else "The network"
            return f"{subject} is down ({self.reason})"
        verb = "is refusing requests" if self.blocked else "is not answering"
        through = f" through {self.proxy}" if self.proxy else ""
        return f"{self.host} {verb}{through} ({self.reason})"
