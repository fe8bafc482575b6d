"""The report's numbers. MongoDB works them out, so memory does not grow with the data."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Any

from albumcrawl.items import COLLECTIONS
from albumcrawl.storage.store import Document, Store, reaching_mongodb

#: Coverage is measured on a random sample of this many records.
SAMPLE = 5000
RECENT_RUNS = 200
_BOOKKEEPING = ["_id", "first_seen", "last_seen", "history", "snapshot", "target", "content_id"]
Tally = list[tuple[Any, int]]


class Figures:
    def __init__(self, store: Store) -> None:
        self._store, self.database = store, store.db.name

    @reaching_mongodb()
    def _run(self, collection: str, *stages: Document) -> list[Document]:
        return list(self._store.db[collection].aggregate(list(stages), allowDiskUse=True))

    def totals(self) -> dict[str, int]:
        return {name: count for name in COLLECTIONS if (count := self._store.count(name))}

    def tally(self, collection: str, field: str, most: int, where: Document | None = None) -> Tally:
        """The commonest values of a field, or of the entries of a list."""
        groups = self._run(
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
        runs = self._run(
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
        groups = self._run(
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

    def best_albums(self, most: int) -> list[Document]:
        """By a rating that is drawn towards the mean, as if by the median number of raters."""
        rated = {"rating": {"$type": "number"}, "rating_count": {"$type": "number"}}
        if not (count := self._store.count("albums", rated)):
            return []
        match = {"$match": rated}
        [whole] = self._run("albums", match, {"$group": {"_id": 0, "mean": {"$avg": "$rating"}}})
        [median] = self._run(
            "albums", match, {"$project": {"rating_count": 1}}, {"$sort": {"rating_count": 1}},
            {"$skip": count // 2}, {"$limit": 1},
        )  # fmt: skip
        prior = max(median["rating_count"], 25)
        points = {"$add": [{"$multiply": ["$rating", "$rating_count"]}, whole["mean"] * prior]}
        shown = dict.fromkeys(["title", "url", "performers", "rating", "rating_count"], 1)
        weighted = {"weighted": {"$divide": [points, {"$add": ["$rating_count", prior]}]}}
        return self._run(
            "albums",
            match,
            {"$project": shown | weighted},
            {"$sort": {"weighted": -1}},
            {"$limit": most},
        )

    def top_stories(self, most: int) -> list[Document]:
        """Of the latest snapshot, by their best rank and then their count."""
        latest = self._run("rankings", {"$sort": {"snapshot": -1}}, {"$limit": 1})
        order = {"$sort": {"rank": 1, "count": -1}}
        return latest and self._run(
            "rankings",
            {"$match": {"snapshot": latest[0].get("snapshot")}},
            order,
            {"$group": {"_id": {"$ifNull": ["$target", "$url"]}, "story": {"$first": "$$ROOT"}}},
            {"$replaceWith": "$story"},
            order,
            {"$limit": most},
        )
