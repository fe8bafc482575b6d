"""A feed's entry, as it is stored."""

from dataclasses import dataclass
from datetime import datetime

from albumcrawl.items import Record
from albumcrawl.spider import Document


@dataclass(kw_only=True)
class Entry(Record):
    collection = "entries"
    indexes = (["target", "feed_id"], ["feed_id", "guid"], ["-published"])
    partial = True

    #: The `_id` that it got when it was first seen.
    entry_id: str
    url: str | None  # type: ignore[assignment]
    #: The `_id` that its page has in `articles`, unless that page turns out to be another's.
    target: str | None
    feed: str
    #: The `_id` that its feed has in `feeds`.
    feed_id: str
    feed_title: str | None
    guid: str | None
    title: str | None
    published: datetime | None
    updated: datetime | None
    author: str | None
    summary: str | None
    content: str | None
    categories: list[str]
    enclosures: list[str]

    @property
    def key(self) -> str:
        return self.entry_id

    def document(self) -> Document:
        return {name: value for name, value in vars(self).items() if name != "entry_id"}
