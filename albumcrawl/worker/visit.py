"""One leased page on its way through Scrapy."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from scrapy.spidermiddlewares.httperror import HttpError

from albumcrawl.errors import PageEnd
from albumcrawl.frontier.lease import Lease
from albumcrawl.links import Refill
from albumcrawl.page import Page
from albumcrawl.storage.archive import Raw
from albumcrawl.storage.ledger import Outcome
from albumcrawl.storage.records import Write


@dataclass(slots=True, eq=False)
class Visit:
    """Travels in `meta["visit"]` until it is finished or given back."""

    lease: Lease
    outcome: Outcome = field(default_factory=Outcome)
    error: BaseException | None = None
    #: For the archive.
    raw: Raw | None = None
    #: Whether the page is on a private network, so that its site's other pages may be too.
    private: bool = False
    links: list[Page] = field(default_factory=list)
    refills: list[Refill] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    #: The places that its items took within the run's `limit`.
    tickets: list[int] = field(default_factory=list)
    #: How many items went into the pipelines, and how many are still there.
    admitted: int = 0
    outstanding: int = 0
    #: The limit left some of its items out, so the page stays pending.
    cut_short: bool = False
    #: Its callback's output is being read.
    tracked: bool = False
    closed: bool = False

    @property
    def page(self) -> Page:
        return self.lease.page

    @property
    def seen(self) -> datetime:
        """When it was asked for, on the clock that all workers share."""
        return datetime.fromtimestamp(self.lease.at / 1000, UTC)

    def end_with(self, error: BaseException) -> None:
        self.error, outcome = error, self.outcome
        if isinstance(error, PageEnd):
            outcome.state, outcome.reason = error.state, str(error)
        elif isinstance(error, HttpError):
            status = error.response.status
            absent = status in (404, 410, 451) or self.page.meta.get("guess")
            outcome.state, outcome.reason = "missing" if absent else "failed", f"HTTP {status}"
        elif "DOWNLOAD_MAXSIZE" in str(error):  # the decompressor's only sign
            outcome.state, outcome.reason = "skipped", "too large"
        else:
            outcome.state, outcome.reason = "failed", f"{type(error).__name__}: {error}"
