"""Idempotent, batched writes of records, in which an older copy never beats a newer one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

import bson
from bson.errors import BSONError
from pymongo import ReplaceOne, UpdateOne
from pymongo.collection import Collection

from albumcrawl.engine.storage.store import Document, Store, reaching_mongodb, refusals
from albumcrawl.items import Record, is_empty

_UNENCODABLE = (BSONError, OverflowError, UnicodeError, ArithmeticError)
#: Names the pass, so it differs each time without making a record a changed one.
_PASS_FIELD = "snapshot"
_OUR_FIELDS = {"_id", "first_seen", "last_seen"}
MAX_REVISIONS = 10


class Write(NamedTuple):
    collection: str
    key: Any
    fields: Document
    #: When its page was asked for.
    seen: datetime
    #: The item, if it is a `Record`, whose class says how to merge.
    record: Record | None = None
    #: Whether a second answer said the same: then it may blank fields.
    confirmed: bool = False
    #: Without a `record`: whether a stored field is the spider's, and not one that a user added.
    is_spiders: Callable[[str], bool] = bool

    @property
    def rules(self) -> type[Record]:
        return type(self.record) if self.record else Record


class Fate(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    #: Stored, and not for the first time in this run.
    AGAIN = "again"
    #: Not stored, since it would blank a field, or is not what the record is of.
    WITHHELD = "withheld"
    #: Not stored, since MongoDB cannot hold it.
    REFUSED = "refused"
    #: Not stored, since the run has reached its limit or is stopping.
    LEFT = "left"


STORED = frozenset({Fate.NEW, Fate.CHANGED, Fate.UNCHANGED, Fate.AGAIN})


class Result(NamedTuple):
    fate: Fate
    reason: str = ""
    #: The field that it would blank.
    field: str = ""


@reaching_mongodb()
def save(store: Store, writes: Sequence[Write], since: datetime) -> list[Result]:
    """Store what may be stored. `since` is when the run began."""
    groups = defaultdict(list)
    for position, write in enumerate(writes):
        groups[write.collection, write.rules].append(position)
    results: dict[int, Result] = {}
    for (name, rules), positions in groups.items():
        for index in rules.indexes:
            store.ensure_index(name, index)
        group = [writes[position] for position in positions]
        results.update(zip(positions, _save(store.collection(name), group, since), strict=True))
    return [results[position] for position in range(len(writes))]


def _save(
    collection: Collection[Document], writes: Sequence[Write], since: datetime
) -> list[Result]:
    results = [Result(Fate.NEW)] * len(writes)
    try:
        # Most records are new, and an insert costs the server far less than an upsert.
        errors = refusals(collection.insert_many, list(map(_new_document, writes)), ordered=False)
        known = [index for index, error in errors.items() if "_id" in error.get("keyPattern", ())]
        for index in errors.keys() - known:
            results[index] = _refused(errors[index]["errmsg"])
        if known:
            merged = _merge(collection, [writes[index] for index in known], since)
            for index, result in zip(known, merged, strict=True):
                results[index] = result
    except _UNENCODABLE as error:
        if len(writes) == 1:
            return [_refused(f"{type(error).__name__}: {error}")]
        for index, write in enumerate(writes):
            [results[index]] = _save(collection, [write], since)
    return results


def _refused(why: str) -> Result:
    return Result(Fate.REFUSED, f"MongoDB refused an item: {why}")


def _merge(
    collection: Collection[Document], writes: Sequence[Write], since: datetime
) -> list[Result]:
    found = collection.find({"_id": {"$in": [write.key for write in writes]}})
    stored = {repr(document["_id"]): document for document in found}
    results, updates = [], []
    for index, write in enumerate(writes):
        # As it will read once stored, with times to the millisecond and lists for tuples.
        options = collection.codec_options
        fields = bson.decode(bson.encode(_new_document(write), codec_options=options), options)
        old = stored.get(name := repr(fields["_id"]), {})
        results.append(_compare(write, {key: fields[key] for key in write.fields}, old, since))
        if results[-1].fate in STORED:
            updates += [(index, update) for update in _updates(write, old)]
            stored[name] = old | fields | {"first_seen": old.get("first_seen", write.seen)}
    while updates and (errors := refusals(collection.bulk_write, [each for _, each in updates])):
        [(position, error)] = errors.items()
        results[culprit := updates[position][0]] = _refused(error["errmsg"])
        updates = [update for update in updates[position:] if update[0] != culprit]
    return results


def _compare(write: Write, fields: Document, old: Document, since: datetime) -> Result:
    rules = write.rules
    replaced, last = _replaced(rules, fields), old.get(rules.clock)
    if not write.record:
        replaced = dict.fromkeys(filter(write.is_spiders, old.keys() - _OUR_FIELDS)) | replaced
    if not last or last < write.seen:
        if write.record and (why := write.record.spoils(old, write.confirmed)):
            return Result(Fate.WITHHELD, why)
        for name, value in () if write.confirmed else replaced.items():
            if is_empty(value) and not is_empty(old.get(name)):
                return Result(Fate.WITHHELD, f"the field {name!r} has vanished", name)
    if "last_seen" in old and old["last_seen"] >= since:
        return Result(Fate.AGAIN)
    differs = any(value != old.get(name) for name, value in replaced.items() if name != _PASS_FIELD)
    gains = any(v not in (old.get(name) or ()) for name in rules.accumulated for v in fields[name])
    return Result(Fate.CHANGED if differs or gains else Fate.UNCHANGED)


def _replaced(rules: type[Record], fields: Document) -> Document:
    merged = (*rules.accumulated, *rules.kept, *rules.maxed)
    return {
        name: value
        for name, value in fields.items()
        if name not in merged and not (rules.partial and is_empty(value))
    }


def _snapshot(write: Write) -> Document:
    return {"at": write.seen} | {name: write.fields[name] for name in write.rules.tracked}


def _revision(write: Write, old: Document) -> Document | None:
    """What to keep of the stored document, if a later copy changes its `revised` fields."""
    names, at = write.rules.revised, old.get(write.rules.clock)
    is_changed = any(old.get(name) != write.fields[name] for name in names)
    if is_changed and at and at < write.seen and write.rules.is_a_version(old):
        return {"at": at} | {name: old.get(name) for name in names}
    return None


def _new_document(write: Write) -> Document:
    seen = write.seen
    document = {"_id": write.key, **write.fields, "first_seen": seen, "last_seen": seen}
    document[write.rules.clock] = seen
    if write.rules.tracked:
        document["history"] = [_snapshot(write)]
    if write.rules.revised:
        document["revisions"] = []
    return document


def _updates(write: Write, old: Document) -> Iterator[UpdateOne | ReplaceOne[Document]]:
    rules, fields, seen = write.rules, write.fields, write.seen
    not_newer = {"_id": write.key, rules.clock: {"$not": {"$gt": seen}}}
    if write.record is None:  # its names may hold dots, which `$set` would take for paths
        times = {"first_seen": old.get("first_seen", seen), "last_seen": seen}
        added = {name: value for name, value in old.items() if not write.is_spiders(name)}
        yield ReplaceOne(not_newer, added | fields | times)
        return
    replaced = _replaced(rules, fields) | {rules.clock: seen}
    if rules.tracked:
        changed = not_newer | {"$or": [{name: {"$ne": fields[name]}} for name in rules.tracked]}
        yield UpdateOne(changed, {"$pull": {"history": {"at": seen}}})  # the same copy, reparsed
        yield UpdateOne(changed, {"$set": replaced, "$push": {"history": _snapshot(write)}})
    if revision := _revision(write, old):
        latest = {"$each": [revision], "$slice": -MAX_REVISIONS}
        still_old = {"_id": write.key, rules.clock: revision["at"]}
        change = {"$set": replaced | {"revised": seen}, "$push": {"revisions": latest}}
        yield UpdateOne(still_old, change)
    yield UpdateOne(not_newer, {"$set": replaced})
    if rules.accumulated or rules.kept or rules.maxed:
        greatest = {name: fields[name] for name in rules.maxed} | {"last_seen": seen}
        gained = {name: {"$each": fields[name]} for name in rules.accumulated}
        yield UpdateOne({"_id": write.key}, {"$max": greatest, "$addToSet": gained})
