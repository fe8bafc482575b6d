"""The `sources` collection: the health of each seed, such as a start page or a search."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from albumcrawl.engine.storage.ledger import Ledger
from albumcrawl.spider import Document, Records, worst_first

#: A source that gave links or items is silent once it has given none in this many passes.
SILENT_PASSES = 3


class News(NamedTuple):
    """What one page says of its source."""

    key: str
    at: datetime
    error: str | None = None
    #: The source's own page gave items or rows; or at least links, as a menu does.
    gave_rows: bool = False
    gave_links: bool = False
    #: The page gave a record that was not stored before.
    is_new: bool = False


class Sources:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.store = ledger, ledger.store

    def _id(self, key: str) -> Document:
        return {"_id": f"{self.ledger.crawl_id}:{key}"}

    def note(self, news: Sequence[News]) -> None:
        """Record the news. Mere links count only for a source that has never given rows."""
        changes: dict[str, Document] = {}
        gave = {"gave_in": self.ledger.pass_id, "empty_passes": []}
        for each in news:
            if not (each.gave_links or each.gave_rows or each.error or each.is_new):
                continue
            fields = changes.setdefault(each.key, {"crawl": self.ledger.crawl_id})
            if each.gave_rows:
                fields |= gave | {"has_rows": True}
            if each.error:
                fields |= {"error": each.error, "error_at": each.at}
            if each.is_new:
                fields["new_at"] = each.at
        updates = [(self._id(key), {"$set": new}) for key, new in changes.items()]
        self.store.update("sources", updates, upsert=True)
        menus = [self._id(each.key) for each in news if each.gave_links and not each.gave_rows]
        self.store.update("sources", [(key | {"has_rows": None}, {"$set": gave}) for key in menus])

    def end_pass(self, names: Mapping[str, str], errors: Mapping[str, str], is_whole: bool) -> None:
        """Record the pass's sources by `names`, and the `errors` of those that stay pending."""
        now, ledger = datetime.now(UTC), self.ledger
        self.note([News(key, now, error) for key, error in errors.items()])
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
    """The health of each source: silent ones first, then those whose latest news is an error."""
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
    return worst_first(sources)
