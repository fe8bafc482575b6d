"""Tells which of a feed's entries are stored already.

No one field can be trusted. Feeds leave out ids, make up new ones for each request, or give all
entries the same. Authors edit titles and addresses. A changelog has one link for all its entries.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC
from typing import Any

from albumcrawl.items import digest, identity
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common.entries import Entry

Marks = dict[str, Any]

#: Entries that agree in all of these are one, also where a value is missing.
_EXACT = (("guid", "link", "title", "time"), ("link", "title", "time"))
#: Failing that, the fields that may agree, surest first. They must all have a value.
_LIKELY = (
    ("link", "guid"),
    ("link", "title"),
    ("guid", "title"),
    ("link", "time"),
    ("guid", "time"),
    ("name",),
)
_FIELDS = ("guid", "url", "title", "published")


def known(
    records: Records, feed_ids: Sequence[str], entries: Sequence[Entry]
) -> dict[str, Document]:
    """The stored entries of these feeds that any of `entries` may be, by `_id`.

    Those share a link or an id with one. News flashes may have neither, so are looked for among
    the latest.
    """
    for index in Entry.indexes:
        records.ensure_index(Entry.collection, index)
    ours, links = {"feed_id": {"$in": list(feed_ids)}}, [e.target for e in entries if e.target]
    guids = [entry.guid for entry in entries if entry.guid]
    shared = [ours | {"target": {"$in": links}}, ours | {"guid": {"$in": guids}}]
    found = list(records.find(Entry.collection, {"$or": shared}))
    if len(set(links)) < len(entries) or len(entries) == 1:
        latest = [("first_seen", -1)]
        found += records.find(Entry.collection, ours, sort=latest, limit=2 * len(entries))
    return {entry["_id"]: entry for entry in sorted(found, key=lambda entry: entry["_id"])}


def assign_ids(entries: Sequence[Entry], stored: Iterable[Mapping[str, Any]]) -> list[Entry]:
    """The distinct entries, each with the `_id` of the stored one that it is, or a new one."""
    distinct = {digest(e.feed_id, *_values(_marks(vars(e)), _EXACT[0])): e for e in entries}
    new = {key: _marks(vars(entry)) for key, entry in distinct.items()}
    everyone, old = list(new.values()), {record["_id"]: _marks(record) for record in stored}
    for key, entry in distinct.items():
        entry.entry_id = key
    for fields in (*_EXACT, *_LIKELY):
        if not (new and old):
            break
        # A value that two entries of the feed share tells nothing.
        uses = Counter(_values(marks, fields) for marks in everyone)
        owners = {_values(marks, fields): key for key, marks in old.items()}
        for key, marks in list(new.items()):
            values = _values(marks, fields)
            if values in owners and uses[values] == 1 and (fields in _EXACT or all(values)):
                distinct[key].entry_id = owners[values]
                del new[key], old[owners[values]]
    return list(distinct.values())


def _marks(entry: Mapping[str, Any]) -> Marks:
    guid, url, title, published = (entry.get(name) for name in _FIELDS)
    link = url and f"{identity(url)}#{url.partition('#')[2]}"
    is_position = guid and guid.isdigit() and len(guid) <= 2
    return {
        "guid": guid,
        "link": link,
        "title": title or entry.get("content") or entry.get("summary"),
        "time": published and published.astimezone(UTC).isoformat(),
        "name": None if is_position else guid or link,
    }


def _values(marks: Marks, fields: Sequence[str]) -> tuple[Any, ...]:
    return tuple(marks[name] for name in fields)
