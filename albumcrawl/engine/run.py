"""A run: one worker's part in one pass."""

import uuid
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

from scrapy.statscollectors import StatsCollector

from albumcrawl.engine.limit import Limit
from albumcrawl.errors import Fatal


@dataclass
class Run:
    limit: Limit
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    #: On Redis's clock, once the worker has joined.
    start: datetime = field(default_factory=lambda: datetime.now(UTC))
    has_joined: bool = False
    #: Such as `pages/done`, `stored/albums` and `new/albums`. They go into Scrapy's stats too.
    counts: Counter[str] = field(default_factory=Counter)
    #: Why it is ending, once it is: "finished", "limit", or the error's or Scrapy's reason.
    reason: str | None = None
    error: Fatal | None = None
    #: Whether its summary has been given.
    is_over: bool = False
    #: Its pages a second, lately.
    rate: float = 0
    _published: Counter[str] = field(default_factory=Counter)

    def fail(self, error: Fatal) -> bool:
        """False if it had failed already."""
        self.error = self.error or error
        self.reason = self.error.reason
        return self.error is error

    def publish(self, stats: StatsCollector) -> None:
        """Bring Scrapy's stats, which are for all passes together, up to date."""
        for name, count in dict(self.counts).items():
            stats.inc_value(name, count - self._published[name])
            self._published[name] = count

    def group(self, name: str) -> dict[str, int]:
        """The counts under `name/`, by the rest of their names."""
        found = (each.partition("/") for each in sorted(self.counts))
        return {rest: self.counts[f"{name}/{rest}"] for first, _, rest in found if first == name}

    def total(self, name: str) -> int:
        return sum(self.group(name).values())
