"""A filter, fields and a sort order as users type them, and the records that they select."""

import re
from collections.abc import Iterator
from typing import Any

from bson import json_util
from bson.errors import BSONError
from pymongo.errors import OperationFailure

from albumcrawl.args import split_commas
from albumcrawl.errors import BadInput
from albumcrawl.storage.exporters import to_json
from albumcrawl.storage.store import Document, Store, reaching_mongodb

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'([^']*)'|([\w$.]+)(?=\s*:)""")
_BAD_VALUE = 2


def document(text: str, what: str) -> Document:
    """Extended JSON. As in the Mongo shell, keys may be bare and strings in single quotes."""
    text = _TOKEN.sub(lambda m: m[0] if m.lastindex is None else to_json(m[m.lastindex]), text)
    try:
        value = json_util.loads(re.sub(r'(?:ISODate|new Date)\((".*?")\)', r'{"$date": \1}', text))
    except (ValueError, TypeError, IndexError, BSONError, RecursionError) as error:
        raise BadInput(f"The {what} is not a JSON object: {error}.") from None
    if not isinstance(value, dict):
        raise BadInput(f"The {what} must be a JSON object, in braces.")
    return value


def sort_order(text: str) -> list[tuple[str, int]]:
    """`rating:desc,title`, `-rating` or `{rating: -1}`."""
    if text.lstrip().startswith("{"):
        pairs = [(name, str(way)) for name, way in document(text, "sort order").items()]
    else:
        terms = (re.sub(r"^-(.*)", r"\1:desc", term) for term in split_commas(text))
        pairs = [term.partition(":")[::2] for term in terms]
    ways = {"": 1, "1": 1, "asc": 1, "-1": -1, "desc": -1}
    if bad := [way for _, way in pairs if way.lower() not in ways]:
        raise BadInput(f"Unknown sort direction {bad[0]!r}. Use asc or desc.")
    return [(name, ways[way.lower()]) for name, way in pairs]


@reaching_mongodb()
def check(store: Store, collection: str, fields: list[str]) -> None:
    """A misspelt name would give an empty file or column, with no word of why."""
    if collection not in (known := sorted(store.db.list_collection_names())):
        has = ", ".join(known) or "nothing yet"
        raise BadInput(f"No collection {collection!r} in {store.db.name!r}. It has: {has}.")
    records = store.db[collection]
    for name in fields if records.find_one({}, ["_id"]) else ():
        if name.startswith("$") or not records.find_one({name: {"$exists": True}}, ["_id"]):
            raise BadInput(f"No record in {collection!r} has the field {name!r}.")


def select(
    store: Store, collection: str, query: Document, order: list[tuple[str, int]], limit: int
) -> Iterator[dict[str, Any]]:
    with reaching_mongodb():
        try:
            yield from store.db[collection].find(
                query, sort=order or None, limit=limit, allow_disk_use=True
            )
        except OperationFailure as error:
            if error.code != _BAD_VALUE and "expression" not in str(error):
                raise
            raise BadInput(
                f"MongoDB refuses the filter: {(error.details or {})['errmsg']}."
            ) from None
