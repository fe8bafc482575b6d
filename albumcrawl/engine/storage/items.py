"""Where an item that is no `Record` is stored, and in what form."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from itemadapter import ItemAdapter
from w3lib.url import canonicalize_url

from albumcrawl.engine.page import Page
from albumcrawl.engine.storage.store import Document
from albumcrawl.items import Record


class Place(NamedTuple):
    """An item's place among those of its page that have the same `url`, or else content."""

    number: int = 0
    is_shared: bool = False


def document(item: Any) -> Document:
    return _with_text_keys(ItemAdapter(item).asdict())  # type: ignore[no-any-return]


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _with_text_keys(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_with_text_keys(each) for each in value]
    return value


def _name(fields: Mapping[str, Any]) -> str:
    if (url := fields.get("url")) and isinstance(url, str):
        try:
            return canonicalize_url(url, keep_fragments=True)
        except ValueError:
            return url
    content = json.dumps(fields, sort_keys=True, default=str)
    return hashlib.sha256(content.encode()).hexdigest()[:24]


def places(items: Sequence[Any]) -> list[Place]:
    """Worked out before the pipelines, which may drop items and change their order."""
    if len(items) == 1 or all(isinstance(item, Record) for item in items):
        return [Place()] * len(items)
    names = [_name(document(item)) if ItemAdapter.is_item(item) else "" for item in items]
    totals, so_far, found = Counter(names), Counter[str](), []
    for name in names:
        found.append(Place(so_far[name], totals[name] > 1))
        so_far[name] += 1
    return found


def key(fields: Document, page: Page | None, place: Place, taken: set[str]) -> Any:
    """Its own `_id`, else its `url`, else its content. No two items of a page get the same."""
    if (given := fields.pop("_id", None)) is not None:
        return given
    name, number = _name(fields), place.number
    if page and page.method and fields.get("url") == page.url:  # one address for many pages
        name += f" {page.digest().hex()}"
    while (found := f"{name} {number + 1}" if number else name) in taken:
        number += 1
    taken.add(found)
    return found
