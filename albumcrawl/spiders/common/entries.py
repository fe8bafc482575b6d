"""A feed's entry or a list's row, as it is stored."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from albumcrawl.items import Record
from albumcrawl.spider import Document

#: No entry is from later than this after it was first seen. Its zone may well be wrong.
AHEAD = timedelta(days=1)
#: An `updated` that more entries than this share is when their feed was made.
MAX_UPDATED_TOGETHER = 3


@dataclass(kw_only=True)
class Entry(Record):
    collection = "entries"
    indexes = (
        ["target", "feed_id"],
        ["feed_id", "guid"],
        ["-published"],
        ["feed_id", "-first_seen"],
    )
    partial = True

    #: The `_id` that it got when it was first seen.
    entry_id: str
    url: str | None  # type: ignore[assignment]
    #: The `_id` that it has in `articles`, unless its page turns out to be another's.
    target: str | None
    feed: str
    #: The `_id` that its feed has in `feeds`.
    feed_id: str
    feed_title: str | None
    guid: str | None = None
    title: str | None
    published: datetime | None
    updated: datetime | None = None
    #: When it was last found changed.
    edited: datetime | None = None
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


def own_text(entry: Document) -> str:
    return str(max(entry["content"] or "", entry["summary"] or "", key=len))


def note_edits(entries: Sequence[Entry], stored: Mapping[str, Document]) -> None:
    """Compare entries with their records: set `edited`, and drop dates that cannot be true."""
    now = datetime.now(UTC)
    now = now.replace(microsecond=now.microsecond // 1000 * 1000)  # as MongoDB keeps it
    updates = Counter(entry.updated for entry in entries)
    for entry in entries:
        old = stored.get(entry.key, {})
        seen = old.get("first_seen", now)
        if entry.published and entry.published - seen > AHEAD:
            entry.published = old.get("published") and min(old["published"], seen)
        if entry.updated and entry.updated - now > AHEAD:
            entry.updated = None
        has_own_update = updates[entry.updated] <= MAX_UPDATED_TOGETHER
        is_edited = old and (
            _has_other_words(entry, old) or (has_own_update and _is_later(entry, old))
        )
        entry.edited = now if is_edited else old.get("edited")


def _has_other_words(entry: Entry, old: Document) -> bool:
    said = {"title": entry.title, "summary": entry.summary, "content": entry.content}
    return any(value and value != old.get(name) for name, value in said.items())


def _is_later(entry: Entry, old: Document) -> bool:
    if not (entry.updated and old.get("updated")):
        return bool(entry.updated)
    return bool(entry.updated - old["updated"] >= timedelta(milliseconds=1))
