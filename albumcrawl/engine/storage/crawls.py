"""What MongoDB knows of a crawl besides its pages: its epoch, its seeds and its runs."""

import re
import secrets
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from pymongo import UpdateOne

from albumcrawl.engine.page import Page
from albumcrawl.engine.storage.store import BOOKS, Document, Store, reaching_mongodb


class CrawlRecord:
    def __init__(self, store: Store, crawl_id: str) -> None:
        self.store, self.id = store, crawl_id
        self._crawls, self._runs = store.collection("crawls"), store.collection("runs")

    @reaching_mongodb()
    def load(self) -> Document | None:
        return self._crawls.find_one({"_id": self.id})

    @reaching_mongodb()
    def epoch(self) -> str | None:
        """A token that changes when the database is dropped or the crawl is reset."""
        found = self._crawls.find_one({"_id": self.id}, ["epoch"])
        return found and found["epoch"]  # type: ignore[return-value]

    @reaching_mongodb()
    def register(self, spider: str, arguments: Document) -> str:
        """Returns the epoch. `arguments` are kept so that `reparse` can build the spider."""
        now = datetime.now(UTC)
        first = {"epoch": secrets.token_hex(4), "first_seen": now, "collection": None}
        found: Any = self._crawls.find_one_and_update(
            {"_id": self.id},
            {
                "$setOnInsert": first,
                "$set": {"spider": spider, "arguments": arguments, "last_seen": now},
            },
            upsert=True,
            return_document=True,
        )
        return str(found["epoch"])

    @reaching_mongodb()
    def claim_collection(self, spider: str, is_name_wanted: bool) -> str:
        """A collection for the spider's items: the one with its name, unless that is another's.

        `is_name_wanted` says that the project's own pipeline may yet make one with that name.
        """
        taken = self.store.names() | BOOKS
        if is_name_wanted and not self.store.prefix:
            taken.add(spider)
        for crawl in self._crawls.find({"spider": spider}, ["collection"]):
            # Formats 1 and 2 always used the spider's name, and kept no note of it.
            if (name := crawl.get("collection", spider)) and name not in BOOKS:
                return str(name)
        name = re.sub(r"[$\0]|^system\.|^\.|\.$|\.\.", "_", spider)
        while name in taken:
            name += "_items"
        self.update(collection=name)
        return name

    def counted_fields(self, spider: str, collection: str) -> set[str]:
        """The fields that the spider's runs have stored in this collection."""
        start = f"fields/{collection}/"
        runs = self.store.find("runs", {"spider": spider}, ["stats"])
        names = (name for run in runs for name in run["stats"])
        return {name.removeprefix(start) for name in names if name.startswith(start)}

    @reaching_mongodb()
    def count_write(self) -> tuple[str | None, int]:
        """The epoch, and a number that only grows, unless a backup is restored."""
        found: Any = self._crawls.find_one_and_update(
            {"_id": self.id}, {"$inc": {"writes": 1}}, ["epoch", "writes"], return_document=True
        )
        return (found["epoch"], found["writes"]) if found else (None, 0)

    @reaching_mongodb()
    def leave_epoch(self, epoch: str) -> None:
        """Disown the frontier in Redis, unless another worker has just done so."""
        new = {"$set": {"epoch": secrets.token_hex(4)}}
        self._crawls.update_one({"_id": self.id, "epoch": epoch}, new)

    @reaching_mongodb()
    def update(self, **fields: Any) -> None:
        self._crawls.update_one({"_id": self.id}, {"$set": fields})

    @reaching_mongodb()
    def reset(self) -> str:
        """Forget pages, seeds and the learned layout. Returns the new epoch."""
        epoch = secrets.token_hex(4)
        for collection in ("pages", "seeds", "owed", "copies", "sources"):
            self.store.collection(collection).delete_many({"crawl": self.id})
        self.update(epoch=epoch, signs={}, sick_hosts=[], reset=datetime.now(UTC))
        return epoch

    @reaching_mongodb()
    def keep_seeds(self, pages: Sequence[Page]) -> None:
        """Keep them for a rebuild, but not those that the spider asks for again by itself."""
        now = datetime.now(UTC)
        updates = [
            UpdateOne(
                {"_id": f"{self.id}:{page.digest().hex()}"},
                {
                    "$setOnInsert": {"crawl": self.id, "request": request, "first_seen": now},
                    "$set": {"last_seen": now},
                },
                upsert=True,
            )
            for page in pages
            if not page.meta.keys() & {"revision", "recurs"} and (request := page.for_storage())
        ]
        if updates:
            self.store.collection("seeds").bulk_write(updates)

    def seeds(self) -> Iterator[Page]:
        return (Page.loads(s["request"]) for s in self.store.find("seeds", {"crawl": self.id}))

    @reaching_mongodb()
    def save_run(self, run: Document, signs: Document) -> None:
        """`signs` is how often the crawl's pages give each field."""
        if signs:
            self.update(signs=signs)
        self._runs.replace_one({"_id": run["_id"]}, run, upsert=True)

    def keep_latest_passes(self, most: int) -> None:
        """Drop the older `runs` of workers that repeat."""
        query = {"crawl": self.id, "repeats": True}
        for run in self.store.find(
            "runs", query, ["start"], sort=[("start", -1)], skip=most, limit=1
        ):
            self.store.delete("runs", query | {"start": {"$lte": run["start"]}})

    @reaching_mongodb()
    def recent_runs(self, most: int) -> list[Document]:
        """Newest first, and only those since the last reset."""
        reset = (self.load() or {}).get("reset")
        query = {"crawl": self.id, **({"start": {"$gt": reset}} if reset else {})}
        runs = self._runs.find(query, {"stats": False, "timeline": False})
        return list(runs.sort("start", -1).limit(most))


@reaching_mongodb()
def proxies_required(store: Store) -> bool:
    """Whether the pool was ever filled. MongoDB remembers, so a wiped Redis exposes nobody."""
    return store.collection("options").find_one({"_id": "proxies_required"}) is not None


@reaching_mongodb()
def require_proxies(store: Store, required: bool) -> None:
    if required:
        store.collection("options").replace_one({"_id": "proxies_required"}, {}, upsert=True)
    else:
        store.collection("options").delete_one({"_id": "proxies_required"})
