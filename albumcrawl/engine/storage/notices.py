"""Finds a site's notice, such as a consent page, by its text turning up at several addresses."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from scrapy.utils.datatypes import LocalCache

from albumcrawl.engine.page import Page
from albumcrawl.engine.storage.ledger import Ledger
from albumcrawl.engine.storage.records import Write

ADDRESSES = 3
REASON = "the same text is at several addresses: it is the site's notice"


class Copy(NamedTuple):
    collection: str
    key: Any
    seen: datetime
    #: The page to fetch again if the copy is deleted.
    page: Page | None


class Notices:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.store = ledger, ledger.store
        # A page's row is written after its item, so the ledger lacks the very latest.
        self._recent: LocalCache[str, dict[Any, Copy]] = LocalCache(1000)

    def among(self, texts: Sequence[tuple[str, Write, Page]]) -> tuple[set[str], list[Copy]]:
        """Which of these texts are notices, and the stored copies that were therefore deleted."""
        copies = {text: dict(self._recent.get(text, {})) for text, _, _ in texts}
        for row in self.store.find("pages", {"text": {"$in": list(copies)}}) if texts else ():
            ours = row["crawl"] == self.ledger.crawl_id
            copy = Copy(*row["record"], row["last_seen"], self.ledger.page(row) if ours else None)  # type: ignore[call-arg]
            copies[row["text"]].setdefault(copy.key, copy)
        earlier = {text: list(found.values()) for text, found in copies.items()}
        for text, write, page in texts:
            copies[text][write.key] = Copy(write.collection, write.key, write.seen, page)
            self._recent[text] = dict(list(copies[text].items())[-ADDRESSES:])
        notices = {text for text, found in copies.items() if len(found) >= ADDRESSES}
        deleted = [copy for text in notices for copy in earlier[text] if self._delete(copy)]
        return notices, deleted

    def _delete(self, copy: Copy) -> bool:
        """Only the very document that this copy wrote: one that it left alone is older."""
        query = {"_id": copy.key, "last_seen": copy.seen}
        found = self.store.count(copy.collection, query)
        if found:
            self.store.delete(copy.collection, query)
        return bool(found)
