"""Idempotent, batched writes of records, in which an older copy never beats a newer one."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

from bson.errors import BSONError
from pymongo import UpdateOne
from pymongo.collection import Collection
from pymongo.errors import BulkWriteError, OperationFailure

from albumcrawl import urls
from albumcrawl.errors import Unavailable
from albumcrawl.items import Record, fields_of, is_empty
from albumcrawl.storage.store import Document, Store, reaching_mongodb

_USERS_OWN_INDEX = (85, 86)
# Errors that are the document's own fault: a bad value, type, path or size, or a validator.
# Any other is the server's, and is waited out.
_REFUSALS = {2, 14, 15, 28, 40, 52, 53, 56, 57, 66, 121, 171, 10334, 16755, 17280, 17419, 11000}
_UNENCODABLE = (BSONError, OverflowError, UnicodeError)


class Write(NamedTuple):
    collection: str
    key: str
    fields: Document
    #: The class whose rules say how to merge.
    rules: type[Record] = Record

    @classmethod
    def of(cls, item: Any, default_collection: str) -> Self:
        """Items other than `Record`s go to `default_collection`, one for each URL or content."""
        fields = fields_of(item)
        if isinstance(item, Record):
            return cls(item.collection, item.key, fields, type(item))
        key = fields.pop("_id", None)
        if key is None and isinstance(fields.get("url"), str):
            key = urls.canonical(fields["url"])
        if key is None:
            content = json.dumps(fields, sort_keys=True, default=str)
            key = hashlib.sha256(content.encode()).hexdigest()[:24]
        return cls(default_collection, key, fields)


@reaching_mongodb()
def save(store: Store, writes: Sequence[tuple[Write, datetime]]) -> dict[int, str]:
    """Store each write as seen at its instant. Returns why any were refused, by position."""
    groups = defaultdict(list)
    for position, (write, _) in enumerate(writes):
        groups[write.collection, write.rules].append(position)
    refused = {}
    for (name, rules), positions in groups.items():
        ensure_indexes(store, name, rules.indexes)
        for index, reason in _save(store.db[name], [writes[p] for p in positions]).items():
            refused[positions[index]] = reason
    return refused


def ensure_indexes(
    store: Store, collection: str, indexes: Sequence[Sequence[str]], **options: Any
) -> None:
    for index in indexes:
        if (collection, *index) not in store.indexed:
            keys = [(name.lstrip("-"), -1 if name[0] == "-" else 1) for name in index]
            try:
                store.db[collection].create_index(keys, **options)
            except OperationFailure as error:
                if error.code not in _USERS_OWN_INDEX:
                    raise
            store.indexed.add((collection, *index))


def _save(
    collection: Collection[Document], writes: Sequence[tuple[Write, datetime]]
) -> dict[int, str]:
    # Most records are new, and an insert costs the server far less than an upsert.
    try:
        documents = [_new_document(*write) for write in writes]
        errors = _errors(lambda: collection.insert_many(documents, ordered=False))
        stored = [index for index, error in errors.items() if "_id" in error.get("keyPattern", ())]
        refused = {index: error for index, error in errors.items() if index not in stored}
        updates = [(index, update) for index in stored for update in _updates(*writes[index])]
        while updates:
            errors = _errors(lambda: collection.bulk_write([update for _, update in updates]))  # noqa: B023
            if not errors:
                break
            [(position, error)] = errors.items()
            refused[culprit := updates[position][0]] = error
            updates = [update for update in updates[position:] if update[0] != culprit]
    except _UNENCODABLE as error:
        if len(writes) == 1:
            return {0: f"MongoDB refused an item: {type(error).__name__}: {error}"}
        return {
            i: reason for i, w in enumerate(writes) for reason in _save(collection, [w]).values()
        }
    return {i: f"MongoDB refused an item: {error['errmsg']}" for i, error in refused.items()}


def _errors(bulk_write: Callable[[], object]) -> dict[int, Document]:
    try:
        bulk_write()
    except BulkWriteError as error:
        errors = error.details["writeErrors"]
        for problem in [*error.details["writeConcernErrors"], *errors]:
            if problem["code"] not in _REFUSALS:
                raise Unavailable(f"MongoDB is not available ({problem['errmsg']}).") from None
        return {problem["index"]: problem for problem in errors}
    return {}


def _snapshot(write: Write, seen: datetime) -> Document:
    return {"at": seen} | {name: write.fields[name] for name in write.rules.tracked}


def _new_document(write: Write, seen: datetime) -> Document:
    document = {"_id": write.key, **write.fields, "first_seen": seen, "last_seen": seen}
    document[write.rules.clock] = seen
    if write.rules.tracked:
        document["history"] = [_snapshot(write, seen)]
    return document


def _updates(write: Write, seen: datetime) -> Iterator[UpdateOne]:
    rules, fields = write.rules, write.fields
    not_newer = {"_id": write.key, rules.clock: {"$not": {"$gt": seen}}}
    merged = (*rules.accumulated, *rules.kept, *rules.maxed)
    replaced = {
        name: value
        for name, value in fields.items()
        if name not in merged and not (rules.partial and is_empty(value))
    } | {rules.clock: seen}
    if rules.tracked:
        changed = not_newer | {"$or": [{name: {"$ne": fields[name]}} for name in rules.tracked]}
        yield UpdateOne(changed, {"$pull": {"history": {"at": seen}}})  # the same copy, reparsed
        yield UpdateOne(changed, {"$set": replaced, "$push": {"history": _snapshot(write, seen)}})
    yield UpdateOne(not_newer, {"$set": replaced})
    if merged:
        greatest = {name: fields[name] for name in rules.maxed} | {"last_seen": seen}
        gained = {name: {"$each": fields[name]} for name in rules.accumulated}
        yield UpdateOne({"_id": write.key}, {"$max": greatest, "$addToSet": gained})
