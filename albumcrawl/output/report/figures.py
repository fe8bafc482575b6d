"""The report's numbers. MongoDB works them out, so memory does not grow with the data."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Any

from albumcrawl.spider import Document, Records

COLLECTIONS = ["albums", "articles", "rankings", "search_results", "listings", "feeds", "entries"]
#: Coverage is measured on a random sample of this many records.
SAMPLE = 5000
RECENT_RUNS = 200
_BOOKKEEPING = ["_id", "first_seen", "last_seen", "history", "snapshot", "target", "content_id"]
_BOOKKEEPING += ["search_slot", "is_sifted"]
Tally = list[tuple[Any, int]]


class Figures:
    def __init__(self, store: Records, database: str) -> None:
        self.store, self.database = store, database

    def totals(self) -> dict[str, int]:
        return {name: count for name in COLLECTIONS if (count := self.store.count(name))}

    def tally(self, collection: str, field: str, most: int, where: Document | None = None) -> Tally:
        """The commonest values of a field, or of the entries of a list."""
        groups = self.store.aggregate(
            collection,
            {"$match": where or {}},
            {"$unwind": f"${field}"},
            {"$group": {"_id": f"${field}", "count": {"$sum": 1}}},
            {"$sort": {"count": -1, "_id": 1}},
            {"$limit": most},
        )
        return [(group["_id"], group["count"]) for group in groups]

    def progress(self) -> dict[str, list[tuple[datetime, int, int]]]:
        """For each spider, the pages and blocks that each moment added, over all its workers."""
        runs = self.store.aggregate(
            "runs", {"$sort": {"start": -1}}, {"$limit": RECENT_RUNS}, {"$unset": "stats"}
        )
        steps = defaultdict(list)
        for run in runs:
            pages = blocks = 0
            for sample in run.get("timeline", ()):
                added = sample["pages"] - pages, sample["blocks"] - blocks
                steps[run["spider"]].append((sample["at"], *added))
                pages, blocks = sample["pages"], sample["blocks"]
        return {spider: sorted(steps[spider]) for spider in sorted(steps)}

    def coverage(self, collection: str) -> list[tuple[str, float]]:
        """The share of records that fill each field."""
        groups = self.store.aggregate(
            collection,
            {"$sample": {"size": SAMPLE}},
            {"$project": {"field": {"$objectToArray": "$$ROOT"}}},
            {"$unwind": "$field"},
            {"$project": {"name": "$field.k", "empty": {"$in": ["$field.v", [None, "", []]]}}},
            {"$group": {"_id": "$name", "filled": {"$sum": {"$cond": ["$empty", 0, 1]}}}},
        )
        filled = Counter({group["_id"]: group["filled"] for group in groups})
        names = sorted(filled.keys() - set(_BOOKKEEPING), key=lambda name: (-filled[name], name))
        return [(name, filled[name] / filled["_id"]) for name in names]
