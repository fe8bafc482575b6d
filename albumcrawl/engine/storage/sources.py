"""The `sources` collection: the health of each seed, such as a feed, a site or a search."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from albumcrawl.engine.storage.ledger import Ledger
from albumcrawl.spider import Document, Records

#: A source that gave links or items is silent once it has given none in this many passes.
SILENT_PASSES = 3


class News(NamedTuple):
    """What one page says of its source."""

    key: str
    at: datetime
    #: The source's own page gave links or items, or else this error.
    gave: bool
    error: str | None
    #: The page gave a record that was not stored before.
    is_new: bool


class Sources:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.store = ledger, ledger.store

    def _id(self, key: str) -> Document:
        return {"_id": f"{self.ledger.crawl_id}:{key}"}

    def note(self, news: Iterable[News]) -> None:
        changes: dict[str, Document] = {}
        for each in news:
            fields = changes.setdefault(each.key, {"crawl": self.ledger.crawl_id})
            if each.gave:
                fields |= {"gave_in": self.ledger.pass_id, "empty_passes": []}
            if each.error:
                fields |= {"error": each.error, "error_at": each.at}
            if each.is_new:
                fields["new_at"] = each.at
        updates = [(self._id(key), {"$set": new}) for key, new in changes.items() if len(new) > 1]
        self.store.update("sources", updates, upsert=True)

    def end_pass(self, names: Mapping[str, str], errors: Mapping[str, str], is_whole: bool) -> None:
        """`names` are all of the pass's sources. `errors` are of those that stay pending."""
        now, ledger = datetime.now(UTC), self.ledger
        self.note(News(key, now, False, error, False) for key, error in errors.items())
        ours = {"crawl": ledger.crawl_id, "spider": ledger.spider, "pass": ledger.pass_id}
        seeded = ((self._id(key), {"$set": ours | {"name": name}}) for key, name in names.items())
        self.store.update("sources", seeded, upsert=True)
        if not is_whole:
            return
        self.store.delete("sources", {"crawl": ledger.crawl_id, "pass": {"$lt": ledger.pass_id}})
        empty = {
            "gave_in": {"$lt": ledger.pass_id},
            f"empty_passes.{SILENT_PASSES - 1}": {"$exists": False},
        }
        found = self.store.find("sources", {"crawl": ledger.crawl_id} | empty, ["_id"])
        change = {"$addToSet": {"empty_passes": ledger.pass_id}}
        self.store.update("sources", [(source | empty, change) for source in found])

    def all(self) -> list[Document]:
        return health(self.store, {"crawl": self.ledger.crawl_id})


def health(records: Records, query: Document) -> list[Document]:
    """Silent sources first, then those whose latest news is an error."""
    sources = [
        {
            "source": source["name"],
            "last_new_item": source.get("new_at"),
            "last_error": source.get("error"),
            "last_error_at": source.get("error_at"),
            "is_silent": len(source.get("empty_passes", ())) >= SILENT_PASSES,
            "is_failing": source.get("gave_in", "") < source["pass"] and "error" in source,
        }
        for source in records.find("sources", query | {"name": {"$ne": None}})
    ]
    return sorted(sources, key=lambda s: (not s["is_silent"], not s["is_failing"], s["source"]))
