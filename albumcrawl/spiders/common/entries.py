"""A feed's entry or a list's row, as it is stored."""

from dataclasses import dataclass, field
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
    guid: str | None = None
    title: str | None
    published: datetime | None
    updated: datetime | None = None
    author: str | None = None
    summary: str | None = None
    content: str | None = None
    categories: list[str] = field(default_factory=list)
    enclosures: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return self.entry_id

    def document(self) -> Document:
        return {name: value for name, value in vars(self).items() if name != "entry_id"}
