"""A run: one worker's part in one pass."""

import math
import uuid
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from scrapy.statscollectors import StatsCollector

from albumcrawl.engine.crawl.total import Total
from albumcrawl.errors import Fatal


class Limit:
    """The `limit` argument: exactly so many records, and no page fetched beyond them."""

    def __init__(self, most: float | None, counted: tuple[type, ...], total: Total) -> None:
        """The database's `total` may leave room for fewer."""
        self.most, self.counted, self.total = most or math.inf, counted, total
        # Hashes of keys, so that two URLs of one record count once.
        self._admitted: set[int] = set()

    @property
    def room(self) -> float:
        return self.share(workers=1)

    def share(self, workers: int) -> float:
        """How many more records this worker may store, if so many fill the database alike."""
        return min(self.most - len(self._admitted), self.total.room / workers)

    def admit(self, item: Any, key: Any) -> bool:
        """Whether the record may be stored. If so, it takes a place."""
        if self.most == math.inf or not isinstance(item, self.counted):
            return True
        if len(self._admitted) < self.most:
            self._admitted.add(hash(repr(key)))
        return hash(repr(key)) in self._admitted

    def withdraw(self, key: Any) -> None:
        """Free the place of a record that was not stored after all."""
        self._admitted.discard(hash(repr(key)))


@dataclass
class Run:
    limit: Limit
    #: False for the later runs of a worker that repeats.
    is_first: bool = True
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

    def following(self) -> "Run":
        return Run(Limit(self.limit.most, self.limit.counted, self.limit.total), is_first=False)

    def fail(self, error: Fatal) -> bool:
        """Note the error. Returns False if the run had failed already."""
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
