"""The `limit` argument: exactly so many records, and no page fetched beyond them."""

import math
from typing import Any


class Limit:
    def __init__(self, most: int | None, counted: tuple[type, ...]) -> None:
        self.most = most or math.inf
        self._counted = counted
        # Hashes of keys, so that two URLs of one record count once.
        self._admitted: set[int] = set()

    @property
    def room(self) -> float:
        return self.most - len(self._admitted)

    def admit(self, item: Any, key: Any) -> bool:
        if self.most == math.inf or not isinstance(item, self._counted):
            return True
        if self.room > 0:
            self._admitted.add(hash(repr(key)))
        return hash(repr(key)) in self._admitted

    def withdraw(self, key: Any) -> None:
        """Free the place of a record that was not stored after all."""
        self._admitted.discard(hash(repr(key)))
