"""The `pages` collection: the latest outcome of every page of every crawl."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from pymongo import DeleteOne, UpdateOne

from albumcrawl.engine.page import Page, State
from albumcrawl.engine.storage.store import Document, Store, reaching_mongodb, refusals
from albumcrawl.errors import Fatal
from albumcrawl.items import identity

QUEUE_FULL = "the queue was full (FRONTIER_MAX_PENDING)"
#: A page that is left open is asked for in this many passes: the first, and three more.
MAX_PASSES = 4
#: Fields that few rows have.
_OPTIONAL = ("label", "proof", "once", "leads_to", "passes")


class Proof(StrEnum):
    """What a page's bad news rests on."""

    #: Nothing showed that the host was well.
    NONE = "none"
    CONFIRMED = "confirmed"


@dataclass(slots=True)
class Outcome:
    state: State = State.DONE
    status: int | None = None
    reason: str | None = None
    #: Where the page redirects.
    location: str | None = None
    items: int = 0
    #: The length of its body, if that reached the spider.
    size: int | None = None
    #: Set if the page is left open: later passes ask for it again.
    proof: Proof | None = None


class Ledger:
    def __init__(self, store: Store, spider: str, crawl_id: str) -> None:
        self.store, self.spider, self.crawl_id = store, spider, crawl_id
        self.pass_id = ""
        self._pages = store.collection("pages")

    def prepare(self) -> None:
        self.store.ensure_index("pages", ["crawl", "state", "reason"])
        for name in ("once", "leads_to", "passes", "proof"):
            self.store.ensure_index("pages", [name], sparse=True)

    def key(self, page: Page) -> str:
        return f"{self.crawl_id}:{page.digest().hex()}"

    def row(self, page: Page, outcome: Outcome, seen: datetime) -> Document:
        reason = outcome.reason and outcome.reason[:300].encode(errors="replace").decode()
        row: Document = {
            "_id": self.key(page),
            "spider": self.spider,
            "crawl": self.crawl_id,
            "pass": self.pass_id,
            "url": page.public_url,
            "callback": page.callback,
            "state": outcome.state.value,
            "status": outcome.status,
            "reason": reason,
            "location": outcome.location,
            "items": outcome.items,
            "size": outcome.size,
            "request": page.for_storage(),
            "last_seen": seen,
        }
        if isinstance(label := page.meta.get("label"), str):
            row["label"] = label
        if outcome.proof:
            row["proof"], row["passes"] = outcome.proof.value, page.passes + 1
        if page.meta.get("once"):
            row["once"] = identity(page.url)
            row["leads_to"] = outcome.location and identity(outcome.location)
        return row

    @reaching_mongodb()
    def write(self, rows: Sequence[Document]) -> None:
        """Write these rows. One that a later visit has written is left alone."""
        documents = [row | {"first_seen": row["last_seen"]} for row in rows]
        errors = refusals(self._pages.insert_many, documents, ordered=False) if rows else {}
        known = [rows[i] for i, error in errors.items() if "_id" in error.get("keyPattern", ())]
        if len(known) == len(errors):
            errors = refusals(self._pages.bulk_write, list(map(_update, known))) if known else {}
        for error in errors.values():
            raise Fatal(f"The `pages` collection cannot be written: {error['errmsg']}")

    def left_open(self) -> Document:
        """The query for pages that earlier passes left open, and that have passes left."""
        return {
            "pass": {"$ne": self.pass_id},
            "request": {"$ne": None},
            "$or": [
                {"passes": {"$lt": MAX_PASSES}},
                {"proof": {"$in": ["none", "one answer"]}, "passes": None},  # as format 2 has them
            ],
        }

    def set_aside(self, pages: Sequence[Page]) -> None:
        """Record pages that a full queue turned away. They are queued when it has drained."""
        outcome, now = Outcome(State.SKIPPED, reason=QUEUE_FULL), datetime.now(UTC)
        self.write([self.row(page, outcome, now) for page in pages])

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

    def without_rows(self, pages: Sequence[Page]) -> list[Page]:
        """The pages that no pass of this crawl has visited."""
        query = {"_id": {"$in": [self.key(page) for page in pages]}}
        known = {row["_id"] for row in self.store.find("pages", query, ["_id"])}
        return [page for page in pages if self.key(page) not in known]

    @reaching_mongodb()
    def counts(self) -> dict[str, int]:
        return {
            state.value: self._pages.count_documents({"crawl": self.crawl_id, "state": state})
            for state in State
        }

    def reasons(self, state: str, most: int = 20) -> dict[str, int]:
        groups = self.store.aggregate(
            "pages",
            {"$match": {"crawl": self.crawl_id, "state": state}},
            {"$group": {"_id": "$reason", "count": {"$sum": 1}}},
            {"$sort": {"count": -1, "_id": 1}},
            {"$limit": most},
        )
        return {group["_id"]: group["count"] for group in groups}


def _update(row: Document) -> UpdateOne:
    not_newer = {"_id": row["_id"], "last_seen": {"$not": {"$gt": row["last_seen"]}}}
    absent = {name: True for name in _OPTIONAL if name not in row}
    return UpdateOne(not_newer, {"$set": row, "$unset": absent})


def on_hosts(*hosts: str) -> Document:
    """The query for the rows of these hosts."""
    names = "|".join(map(re.escape, hosts))
    return {"url": {"$regex": f"^https?://(?:{names})([/?]|$)"}}
