"""A filter, fields and a sort order as users type them, and the records that they select."""

import json
import math
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from bson import json_util
from bson.errors import BSONError
from pymongo.errors import OperationFailure

from albumcrawl.args import split_commas
from albumcrawl.engine.storage.store import Document, Store, reaching_mongodb
from albumcrawl.errors import BadInput
from albumcrawl.utils import spans

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_TOKEN = re.compile(
    rf"(?P<string>{_STRING})"
    r"|/(?P<regex>(?:\[(?:[^]\\]|\\.)*]|[^/\\[]|\\.)+)/(?P<flags>[a-z]*)"
    rf"|(?:new\s+)?(?P<type>\w+)\(\s*(?P<value>{_STRING}|(?:[^()'\"]|\(\)|\([^()]*\))*?)\s*\)"
    r"|(?P<key>[\w$.]+)(?=\s*:)|,(?=\s*[]}])"
)
_WRAPPERS = {
    "ObjectId": "$oid", "NumberInt": "$numberInt", "Int32": "$numberInt",
    "NumberLong": "$numberLong", "Long": "$numberLong",
    "NumberDecimal": "$numberDecimal", "Decimal128": "$numberDecimal",
}  # fmt: skip
_BAD_VALUE = 2


def document(text: str, what: str) -> Document:
    """Extended JSON, or what the Mongo shell takes: bare keys, /patterns/, ISODate()."""
    try:
        value = json_util.loads(_TOKEN.sub(_as_json, text))
    except (ValueError, TypeError, IndexError, ArithmeticError, BSONError, RecursionError) as error:
        raise BadInput(f"The {what} is not a JSON object: {error}.") from None
    if not isinstance(value, dict):
        raise BadInput(f"The {what} must be a JSON object, in braces.")
    return value


def _as_json(token: re.Match[str]) -> str:
    if token["string"] or token["key"]:
        return json.dumps(token["key"] or _unquoted(token["string"]))
    if token["regex"]:
        pattern = {"pattern": token["regex"], "options": re.sub("[gu]", "", token["flags"])}
        return json.dumps({"$regularExpression": pattern})
    if not (kind := token["type"]):
        return ""  # a trailing comma
    value = token["value"]
    is_text = value[:1] in ("'", '"')
    if kind in ("ISODate", "Date"):
        at = _instant(_unquoted(value)).timestamp() * 1000 if is_text else _milliseconds(value)
        return json.dumps({"$date": {"$numberLong": str(round(at))}})
    if kind not in _WRAPPERS:
        raise ValueError(f"{kind}() is not known here")
    return json.dumps({_WRAPPERS[kind]: _unquoted(value) if is_text else value})


def _unquoted(string: str) -> str:
    """As JavaScript reads it: an escape that means nothing stands for its own character."""
    escapes = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
    return re.sub(
        r"\\(?:u([\da-fA-F]{4})|(.))",
        lambda match: chr(int(match[1], 16)) if match[1] else escapes.get(match[2], match[2]),
        string[1:-1],
    )


def _instant(text: str) -> datetime:
    """As in the shell, an `ISODate` with no zone is in UTC."""
    at = datetime.fromisoformat(text.replace("/", "-"))
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def _milliseconds(sum_of_products: str) -> float:
    """The value of such as `Date.now() - 7 * 86400 * 1000`. With nothing, it is now."""
    now = str(round(time.time() * 1000))
    text = re.sub(r"Date\.now\(\)|new Date\(\)", now, sum_of_products or now).replace(" ", "")
    terms = filter(None, text.replace("-", "+-").split("+"))
    return sum(math.prod(map(float, term.split("*"))) for term in terms)


@reaching_mongodb()
def with_dates(store: Store, collection: str, value: Any, field: str = "") -> Any:
    """The filter, with dates in place of the strings that it compares with a field of dates."""
    if isinstance(value, list):
        return [with_dates(store, collection, each, field) for each in value]
    if isinstance(value, dict):
        return {
            name: with_dates(store, collection, each, field if name.startswith("$") else name)
            for name, each in value.items()
        }
    is_a_day = field and isinstance(value, str) and re.match(r"\d{4}[-/]\d", value)
    has_dates = {field: {"$type": "date"}}
    if not (is_a_day and store.collection(collection).find_one(has_dates, ["_id"])):
        return value
    try:
        return spans.moment(value)  # in this machine's zone, as for `--since`
    except ValueError:
        raise BadInput(f"{field} holds dates, and {value!r} is none. Write 2026-01-31.") from None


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
    if collection not in (known := sorted(store.names())):
        has = ", ".join(known) or "nothing yet"
        raise BadInput(f"No collection {collection!r} in {store.db.name!r}. It has: {has}.")
    records = store.collection(collection)
    for name in fields if records.find_one({}, ["_id"]) else ():
        if name.startswith("$") or not records.find_one({name: {"$exists": True}}, ["_id"]):
            raise BadInput(f"No record in {collection!r} has the field {name!r}.")


def select(
    store: Store,
    collection: str,
    query: Document,
    order: list[tuple[str, int]],
    limit: int,
    fields: list[str],
) -> Iterator[dict[str, Any]]:
    """The records, with at least these `fields`; with all, if none is named."""
    read = {name.partition(".")[0]: True for name in fields} or None
    with reaching_mongodb():
        try:
            yield from store.collection(collection).find(
                query, read, sort=order or None, limit=limit, allow_disk_use=True, batch_size=1000
            )
        except OperationFailure as error:
            if error.code != _BAD_VALUE and "expression" not in str(error):
                raise
            raise BadInput(
                f"MongoDB refuses the filter: {(error.details or {})['errmsg']}."
            ) from None
