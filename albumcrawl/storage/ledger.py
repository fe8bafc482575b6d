"""The `pages` collection: the latest outcome of every page of every crawl."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from pymongo import DeleteOne, UpdateOne

from albumcrawl import urls
from albumcrawl.page import Page
from albumcrawl.storage.records import Write, ensure_indexes
from albumcrawl.storage.store import Document, Store, reaching_mongodb

QUEUE_FULL = "the queue was full (FRONTIER_MAX_PENDING)"
STATES = ("done", "missing", "failed", "skipped")


@dataclass(slots=True)
class Outcome:
    state: str = "done"
    status: int | None = None
    reason: str | None = None
    #: Where the page redirects.
    location: str | None = None
    items: int = 0


class Ledger:
    def __init__(self, store: Store, spider: str, crawl_id: str) -> None:
        self.store, self.spider, self.crawl_id = store, spider, crawl_id
        self.pass_id = ""
        self._pages = store.db.pages

    @reaching_mongodb()
    def prepare(self) -> None:
        ensure_indexes(self.store, "pages", [["crawl", "state", "reason"]])
        ensure_indexes(self.store, "pages", [["once"], ["leads_to"]], sparse=True)

    def _key(self, page: Page) -> str:
        return f"{self.crawl_id}:{page.digest().hex()}"

    def row(self, page: Page, outcome: Outcome) -> Write:
        reason = outcome.reason and outcome.reason[:300].encode(errors="replace").decode()
        complete = outcome.state == "done" and outcome.items
        fields = {
            "spider": self.spider,
            "crawl": self.crawl_id,
            "pass": self.pass_id,
            "url": page.url,
            "callback": page.callback,
            "state": outcome.state,
            "status": outcome.status,
            "reason": reason,
            "location": outcome.location,
            "items": outcome.items,
            "request": None if complete else page.for_storage(),
        }
        if label := page.meta.get("label"):
            fields["label"] = label
        if page.meta.get("once"):
            fields["once"] = urls.identity(page.url)
            fields["leads_to"] = outcome.location and urls.identity(outcome.location)
        return Write("pages", self._key(page), fields)

    @reaching_mongodb()
    def set_aside(self, pages: Sequence[Page]) -> None:
        """Record pages that a full queue turned away. They are queued when it has drained."""
        now = datetime.now(UTC)
        rows = [self.row(page, Outcome("skipped", reason=QUEUE_FULL)) for page in pages]
        self._pages.bulk_write(
            [
                UpdateOne(
                    {"_id": row.key},
                    {"$set": row.fields | {"last_seen": now}, "$setOnInsert": {"first_seen": now}},
                    upsert=True,
                )
                for row in rows
            ]
        )

    def rows(self, query: Document | None = None, fields: Sequence[str] = ()) -> Iterator[Document]:
        return self.store.find("pages", {"crawl": self.crawl_id, **(query or {})}, fields)

    @reaching_mongodb()
    def first(self, query: Document | None = None) -> Document | None:
        return self._pages.find_one({"crawl": self.crawl_id, **(query or {})})

    @staticmethod
    def digest(row: Document) -> bytes:
        return bytes.fromhex(row["_id"].rpartition(":")[2])

    @reaching_mongodb()
    def forget(self, rows: Sequence[Document]) -> None:
        """Drop the rows of pages that are pending again, unless they have been visited since."""
        if rows:
            same = [DeleteOne({"_id": row["_id"], "last_seen": row["last_seen"]}) for row in rows]
            self._pages.bulk_write(same, ordered=False)

    @reaching_mongodb()
    def forget_pages(self, pages: Sequence[Page]) -> None:
        self._pages.delete_many({"_id": {"$in": [self._key(page) for page in pages]}})

    def without_rows(self, pages: Sequence[Page]) -> list[Page]:
        """The pages that no pass of this crawl has visited."""
        query = {"_id": {"$in": [self._key(page) for page in pages]}}
        known = {row["_id"] for row in self.store.find("pages", query, ["_id"])}
        return [page for page in pages if self._key(page) not in known]

    def unfetched(self, pages: Sequence[Page]) -> list[Page]:
        """`pages` less the `once` ones that some crawl has read. Known redirects are followed."""
        result: list[Page] = []
        once: dict[str, Page] = {}
        for page in pages:
            if page.meta.get("once") and not page.force:
                once.setdefault(urls.identity(page.url), page)
            else:
                result.append(page)
        asked: set[str] = set()
        while once:
            asked |= once.keys()
            read = {
                "once": {"$in": list(once)},
                "state": {"$ne": "failed"},
                "status": {"$ne": None},
            }
            targets = {}
            for row in self.store.find("pages", read, ["once", "location", "leads_to"]):
                if row["leads_to"] == row["once"]:  # to https, say: its end was not recorded
                    continue
                known = once.pop(row["once"], None)
                if known and row["location"] and row["leads_to"] not in asked:
                    targets[row["leads_to"]] = replace(known, url=row["location"])
            result += once.values()
            once = targets
        return result

    @reaching_mongodb()
    def counts(self) -> dict[str, int]:
        return {
            state: self._pages.count_documents({"crawl": self.crawl_id, "state": state})
            for state in STATES
        }

    @reaching_mongodb()
    def reasons(self, state: str, most: int = 20) -> dict[str, int]:
        groups: list[dict[str, Any]] = [
            {"$match": {"crawl": self.crawl_id, "state": state}},
            {"$group": {"_id": "$reason", "count": {"$sum": 1}}},
            {"$sort": {"count": -1, "_id": 1}},
            {"$limit": most},
        ]
        return {group["_id"]: group["count"] for group in self._pages.aggregate(groups)}
