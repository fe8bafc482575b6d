"""The `limit` argument: exactly so many records, and no page fetched beyond them."""

import math
from typing import Any

from albumcrawl.items import Record
from albumcrawl.worker.visit import Visit


class Limit:
    def __init__(self, most: int | None, counted: tuple[type, ...]) -> None:
        self.most = most or math.inf
        self._counted = counted
        # Hashes of keys, so that two URLs of one record count once.
        self._admitted: set[int] = set()
        self.stored = 0

    @property
    def room(self) -> float:
        return self.most - len(self._admitted)

    @property
    def reached(self) -> bool:
        return self.stored >= self.most

    def admit(self, visit: Visit, item: Any) -> bool:
        if self.most == math.inf or not isinstance(item, self._counted):
            return True
        ticket = hash(item.key if isinstance(item, Record) else (visit.lease.id, id(item)))
        if ticket not in self._admitted:
            if self.room <= 0:
                return False
            self._admitted.add(ticket)
            visit.tickets.append(ticket)
        return True

    def settle(self, visit: Visit, stored: int) -> None:
        """Count what a page stored, and free the places of items that were dropped or refused."""
        kept = max(0, len(visit.tickets) - (visit.admitted - stored))
        self.stored += kept
        self._admitted.difference_update(visit.tickets[kept:])
