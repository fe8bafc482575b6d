"""Holds a collection to a number of records, over all runs and workers. Every call blocks."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.items import Record


class Total:
    def __init__(self, crawl: Crawl, most: int | None, counted: Sequence[type]) -> None:
        """With no `most`, it admits everything, and asks no store."""
        self._crawl, self.most = crawl, most
        self.collection = counted[0].collection if most and issubclass(counted[0], Record) else ""
        #: How many more records there was room for, at the latest look.
        self.room = math.inf

    def look(self) -> None:
        if self.most and self.collection:
            # By the index: MongoDB's own quick count is wrong after it has crashed.
            self.room = self.most - self._crawl.store.count(self.collection, {"_id": {"$gte": ""}})

    @contextmanager
    def writing(self, keys: Sequence[str]) -> Iterator[set[str]]:
        """A turn to write these records, one worker at a time. Gives the keys that have no room."""
        if not keys:
            yield set()
            return
        store = self._crawl.store
        with self._crawl.frontier.lock(f"total:{self.collection}"):
            self.look()
            found = store.find(self.collection, {"_id": {"$in": keys}}, ["_id"])
            had = {record["_id"] for record in found}
            new = [key for key in dict.fromkeys(keys) if key not in had]
            yield set(new[max(0, int(self.room)) :])
            self.room -= store.count(self.collection, {"_id": {"$in": new}})
