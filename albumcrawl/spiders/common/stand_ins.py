"""Makes an article of an entry's own text, where it has no page or its page could not be had.

A stand-in follows the page's last word in `pages`, and is no item of the page's. So the page is
still doubted and asked for again like any that gave nothing, and what it then gives takes over.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from albumcrawl.parsers import articles
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common.entries import Entry, own_text
from albumcrawl.spiders.common.targets import is_a_flash
from albumcrawl.utils import urls
from albumcrawl.utils.words import holds_any

_STAND_IN = {"is_partial": True, "parts": []}


def update(
    records: Records, stored: Mapping[str, Sequence[Document]], match: Sequence[str]
) -> list[Document]:
    """Returns the stand-ins for the pages that gave nothing. A stored article is never touched."""
    rows = [row for row in stored.get("pages", ()) if row["callback"] == "parse_article"]
    # A page that was had at last may have redirected, so that its article has another `_id`.
    had = {row["label"] for row in rows if row["items"]}
    if elsewhere := had - {article["_id"] for article in stored.get("articles", ())}:
        records.delete(Article.collection, {"_id": {"$in": list(elsewhere)}, **_STAND_IN})
    if not (lost := [row["label"] for row in rows if row["state"] != "done"]):
        return []
    entries = records.find(Entry.collection, {"target": {"$in": lost}})
    made = {
        entry["target"]: _stand_in(entry)
        for entry in sorted(entries, key=lambda entry: len(own_text(entry)))  # the fullest wins
        if own_text(entry) and holds_any(match, entry["title"], own_text(entry))
    }
    changes = [({"_id": key}, {"$setOnInsert": fields}) for key, fields in made.items()]
    records.update(Article.collection, changes, upsert=True)
    return [fields | {"_id": key} for key, fields in made.items()]


def _stand_in(entry: Document) -> Document:
    article, now = _article(entry), datetime.now(UTC)
    article.url = article.url.partition("#")[0]
    article.terms = articles.terms(f"{article.title}\n{article.text}")
    return article.document() | _STAND_IN | {"revisions": [], "first_seen": now, "last_seen": now}


def new_flashes(records: Records | None, entries: Sequence[Entry]) -> list[Article]:
    """The articles of the entries that are news flashes, unless they are stored just so."""
    made = {entry.target or "": _article(vars(entry)) for entry in entries if is_a_flash(entry)}
    for key, article in made.items():
        article.store_as(key)
    if records and made:
        for old in records.find(Article.collection, {"_id": {"$in": list(made)}}, Article.revised):
            if all(old[name] == getattr(made[old["_id"]], name) for name in Article.revised):
                del made[old["_id"]]
    return list(made.values())


def _article(entry: Document) -> Article:
    """It has no `parts`, since no page went into it."""
    text = own_text(entry) or entry["title"]
    return Article(
        url=entry["url"] or f"{urls.origin(entry['feed'])}/",
        title=entry["title"] or text.partition("\n")[0][:80],
        published=entry["published"],
        source=entry["feed_title"],
        author=entry["author"],
        text=text,
        categories=entry["categories"],
    )
