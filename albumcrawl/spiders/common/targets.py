"""Decides which article each of a feed's entries is.

Mostly it is the page at its link. But a link may be signed anew for each request, and a news flash
has no page of its own.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

from albumcrawl.items import identity
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common.entries import Entry, own_text

_FLASH = "entry:"


def settle(entries: Sequence[Entry], stored: Mapping[str, Document]) -> None:
    """Set each entry's `target`. `stored` are the known entries, by `_id`."""
    sayings = defaultdict[str | None, set[object]](set)
    for known in ({**stored, **{entry.key: vars(entry) for entry in entries}}).values():
        sayings[known["url"] and identity(known["url"])].add((known["title"], own_text(known)))
    for entry in entries:
        old, own = stored.get(entry.key), f"{_FLASH}{entry.key}"
        if not entry.url or len(sayings[entry.target]) > 1 or (old and old["target"] == own):
            entry.target = own if entry.title or own_text(vars(entry)) else None
        elif old and old["target"] and _is_the_same_page(entry, old):
            entry.target = old["target"]


def _is_the_same_page(entry: Entry, old: Document) -> bool:
    """An entry with another title at another path may only have been given an old one's id."""
    path, old_path = (str(url).partition("?")[0] for url in (entry.url, old["url"]))
    return entry.title == old["title"] or (path == old_path and entry.published == old["published"])


def is_a_flash(entry: Entry) -> bool:
    """Whether the entry is the whole article, as it has no link, or shares its link with others."""
    return (entry.target or "").startswith(_FLASH)


def has_moved(entry: Entry) -> bool:
    return identity(entry.url or "") != entry.target


def to_fetch(records: Records | None, entries: Sequence[Entry]) -> list[Entry]:
    """The entries that have a page, less those whose page was had by an earlier link."""
    paged = [entry for entry in entries if entry.url and entry.target and not is_a_flash(entry)]
    moved = [entry.target for entry in paged if has_moved(entry)]
    had = _when_had(records, moved) if records and moved else {}
    return [
        entry
        for entry in paged
        if entry.target not in had or (entry.edited and had[entry.target] < entry.edited)
    ]


def _when_had(records: Records, targets: Sequence[str | None]) -> dict[str | None, datetime]:
    """When each of these pages last gave its article, or led to it."""
    redirects = records.find("pages", {"once": {"$in": targets}, "leads_to": {"$ne": None}})
    query = {"_id": {"$in": targets}, "parts": {"$ne": []}}
    found = records.find(Article.collection, query, ["last_seen"])
    return {row["once"]: row["last_seen"] for row in redirects} | {
        article["_id"]: article["last_seen"] for article in found
    }
