"""Records that several spiders store or read."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from albumcrawl.items import Record, identity


@dataclass(kw_only=True)
class Mention(Record):
    """A list's entry. The article or listing that it leads to takes on its `tags`."""

    #: For each field of that record, the field of this one that it gains.
    tags: ClassVar[Mapping[str, str]]

    title: str | None
    #: Names the run that read the list.
    snapshot: str

    def document(self) -> dict[str, Any]:
        return vars(self) | {"target": identity(self.url)}


@dataclass(kw_only=True)
class Feed(Record):
    collection = "feeds"
    indexes = (["domain"], ["content_id"])
    kept = ("found_by", "found_on", "duplicate_of")
    maxed = ("url",)  # "https:" sorts after "http:"

    domain: str
    format: str
    title: str | None
    entry_count: int
    last_entry: datetime | None
    found_by: str
    found_on: str | None
    is_comments: bool = False
    #: Equal for feeds with the same title and entries.
    content_id: str | None = None
    #: The feed that has the same content at another address.
    duplicate_of: str | None = None
    snapshot: str = ""
