"""Where an item that is no `Record` is stored, and in what form."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from itemadapter import ItemAdapter
from w3lib.url import canonicalize_url

from albumcrawl.engine.page import Page
from albumcrawl.engine.storage.store import Document
from albumcrawl.items import Record, digest


class Place(NamedTuple):
    """An item as its callback yielded it, and its place on its page."""

    item: Any = None
    position: int = 0
    #: How many items before it have the same `url`, or else content.
    number: int = 0


class Claim(NamedTuple):
    """An item's wish for the key with this name and number. Other pages may wish for it too."""

    name: str
    number: int
    #: Digests of its fields, and of its page and position.
    content: str
    source: str


def document(value: Any) -> Any:
    """A copy of an item, or of a value in one, as dictionaries with text keys and lists."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {str(key): document(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [document(each) for each in value]
    if ItemAdapter.is_item(value):
        return document(dict(ItemAdapter(value)))
    return document(dict(value)) if isinstance(value, Mapping) else value


def _url(fields: Mapping[str, Any]) -> str | None:
    url = fields.get("url")
    return _canonical(url) if url and isinstance(url, str) else None


@lru_cache(maxsize=1024)  # each item is asked twice, and a page's items often have one
def _canonical(url: str) -> str:
    try:
        return canonicalize_url(url, keep_fragments=True)
    except ValueError:
        return url


def _content(fields: Mapping[str, Any]) -> str:
    content = json.dumps(fields, sort_keys=True, default=str)
    return hashlib.sha256(content.encode()).hexdigest()[:24]


def places(items: Sequence[Any]) -> list[Place]:
    """Worked out before the pipelines, which may drop items and change their order."""
    if len(items) == 1 or all(isinstance(item, Record) for item in items):
        return list(map(Place, items))
    so_far, found = Counter[str](), []
    for position, item in enumerate(items):
        fields = ItemAdapter(item if ItemAdapter.is_item(item) else {})
        name = _url(fields) or _content(document(fields.item))
        found.append(Place(item, position, so_far[name]))
        so_far[name] += 1
    return found


def key(fields: Document, page: Page | None, place: Place, taken: set[str]) -> Any:
    """Its own `_id`, else a `Claim` on its `url`, else its content.

    No two items of a page get the same. `taken` has the keys of the others.
    """
    if (given := fields.pop("_id", None)) is not None:
        return given
    url, content, number = _url(fields), _content(fields), place.number
    if url and page and page.method and fields["url"] == page.url:  # one address for many pages
        url += f" {page.digest().hex()}"
    while (found := numbered(url or content, number)) in taken:
        number += 1
    taken.add(found)
    if not url:
        return found
    source = digest(page.seen_digest, place.position) if page else content
    return Claim(url, number, content[:10], source[:10])


def numbered(name: str, number: int) -> str:
    return f"{name} {number + 1}" if number else name
