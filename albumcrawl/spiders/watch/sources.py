"""The collection `watched`: the feeds and lists that `watch` reads, each with its own clock."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from albumcrawl.items import identity
from albumcrawl.redact import without_secrets
from albumcrawl.spider import Document, Records, worst_first
from albumcrawl.spiders.common.columns import Column, record_key
from albumcrawl.spiders.common.entries import Entry

COLLECTION, CRAWL = "watched", "watch"
#: Seconds between readings, unless the user says otherwise.
EVERY = 3600
#: A reading that failed is tried again after so many seconds, then twice as many, up to `EVERY`.
FIRST_RETRY = 300
#: A source is silent once so many readings in a row have failed.
SILENT_READINGS = 3
ALL_TOO_OLD = "all its entries are older than `since`"


class Found(NamedTuple):
    """What an address has turned out to be."""

    url: str
    kind: Literal["feed", "list"]
    title: str | None
    #: Its newest entries' titles.
    newest: list[str]
    #: It has further pages, but a script or a form leads to them.
    is_cut_off: bool = False


class Options(NamedTuple):
    """What the user says of a source. None leaves a thing as it is."""

    every: float | None = None
    since: datetime | None = None
    label: str | None = None

    @property
    def given(self) -> Document:
        return {name: value for name, value in self._asdict().items() if value is not None}


def add(records: Records, found: Found, typed: str, options: Options) -> bool:
    """Store a source, or change it if it is known. Returns whether it is new."""
    key, now = identity(found.url), datetime.now(UTC)
    first = {"every": EVERY, "since": None, "label": None, "first_seen": now, "next": now}
    update = {
        "$setOnInsert": first | options.given,
        "$set": {"url": found.url, "kind": found.kind, "title": found.title},
        "$addToSet": {"names": identity(typed)},
    }
    if known := next(records.find(COLLECTION, {"_id": key}), None):
        change(records, known, options)
    records.update(COLLECTION, [({"_id": key}, update)], upsert=True)
    return not known


def change(records: Records, source: Document, options: Options) -> None:
    """A new `since` has the source read now, and a new `every` counts from its last reading."""
    fields = options.given
    if options.every and source.get("read"):
        fields["next"] = source["read"] + timedelta(seconds=options.every)
    if options.since and options.since != source["since"]:
        records.delete(Column.collection, {"_id": record_key(CRAWL, source["url"])})
        fields |= {"next": datetime.now(UTC), "settled": None}
    records.update(COLLECTION, [({"_id": source["_id"]}, {"$set": fields})] if fields else [])


def named(records: Records, url: str) -> Document | None:
    """The source at this address, or the one that was added by it."""
    records.ensure_index(COLLECTION, ["names"])
    query = {"$or": [{"_id": identity(url)}, {"names": identity(url)}]}
    return next(records.find(COLLECTION, query), None)


def remove(records: Records, source: Document) -> None:
    records.delete(COLLECTION, {"_id": source["_id"]})
    records.delete(Column.collection, {"_id": record_key(CRAWL, source["url"])})


def due(records: Records, unless_read_since: datetime | None = None) -> Iterator[Document]:
    """The sources whose time has come, or else all that have not been read since a moment."""
    records.ensure_index(COLLECTION, ["next"])
    if unless_read_since:
        return records.find(COLLECTION, {"read": {"$not": {"$gte": unless_read_since}}})
    return records.find(COLLECTION, {"next": {"$lte": datetime.now(UTC)}}, sort=[("next", 1)])


def note_readings(records: Records, rows: Sequence[Document], walks: Iterable[Document]) -> None:
    """Set the clocks and the troubles of the sources that these rows of `pages` are of.

    A source is `settled` once its first reading is whole. What it shows after that is new.
    """
    labels = [row["label"] for row in rows]
    known = {each["_id"]: each for each in records.find(COLLECTION, {"_id": {"$in": labels}})}
    readings = [(known[row["label"]], row) for row in rows if row["label"] in known]
    changes = [
        ({"_id": source["_id"], "read": {"$not": {"$gte": row["last_seen"]}}}, _after(source, row))
        for source, row in readings
        if not (row["state"] == "done" and row["location"])  # its target will tell
    ]
    whole = [identity(walk["url"]) for walk in walks]
    whole += [s["_id"] for s, row in readings if s["kind"] == "feed" and _was_read(row)]
    settled = {"$set": {"settled": datetime.now(UTC)}}
    records.update(COLLECTION, [*(({"_id": k, "settled": None}, settled) for k in whole), *changes])


def _was_read(row: Document) -> bool:
    has_entries = row["state"] == "done" and not row["location"]
    return bool(has_entries or row["items"] or row["reason"] == ALL_TOO_OLD)


def _after(source: Document, row: Document) -> Document:
    at, is_well = row["last_seen"], _was_read(row)
    sooner = min(FIRST_RETRY * 2 ** min(source.get("failures", 0), 10), EVERY)
    wait = timedelta(seconds=source["every"] if is_well else min(source["every"], sooner))
    clock = {"read": at, "next": at + wait}
    if is_well:
        return {"$set": clock | {"failures": 0}}
    trouble = {"error": row["reason"] or row["state"], "error_at": at}
    return {"$set": clock | trouble, "$inc": {"failures": 1}}


def silent(records: Records) -> Mapping[str, str]:
    """The trouble of each silent source, by its address."""
    found = records.find(COLLECTION, {"failures": {"$gte": SILENT_READINGS}}, ["url", "error"])
    return {without_secrets(source["url"]): source["error"] for source in found}


def health(records: Records) -> list[Document]:
    """Each source as `status` and `sources list` show it: silent ones first, then failing ones."""
    sources = list(records.find(COLLECTION))
    newest = _newest_entries(records) if sources else {}
    shown = [
        {
            "source": without_secrets(source["url"]),
            **{name: source[name] for name in ("kind", "title", "label", "every", "since")},
            "last_new_item": newest.get(source["_id"]),
            "last_reading": source.get("read"),
            "next_reading": source["next"],
            "last_error": source.get("error") and without_secrets(source["error"]),
            "last_error_at": source.get("error_at"),
            "is_silent": source.get("failures", 0) >= SILENT_READINGS,
            "is_failing": source.get("failures", 0) > 0,
        }
        for source in sources
    ]
    return worst_first(shown)


def _newest_entries(records: Records) -> dict[str, datetime]:
    """When each feed or list last gave a new entry. The index is read once for each."""
    found = records.aggregate(
        Entry.collection,
        {"$sort": {"feed_id": 1, "first_seen": -1}},
        {"$group": {"_id": "$feed_id", "at": {"$first": "$first_seen"}}},
    )
    return {each["_id"]: each["at"] for each in found}
