"""Makes an article of an entry's own text where its page could not be had.

This follows the page's last word in `pages`, and is no item of the page's. So the page is still
doubted and asked for again like any that gave nothing, and what it then gives takes over.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from albumcrawl.parsers import articles
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common.entries import Entry
from albumcrawl.utils.words import holds_any

#: No page went into it.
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
        entry["target"]: _article(entry)
        for entry in sorted(entries, key=lambda entry: len(_text(entry)))  # the fullest wins
        if _text(entry) and holds_any(match, entry["title"], _text(entry))
    }
    changes = [({"_id": key}, {"$setOnInsert": fields}) for key, fields in made.items()]
    records.update(Article.collection, changes, upsert=True)
    return [fields | {"_id": key} for key, fields in made.items()]


def _text(entry: Document) -> str:
    return max(entry["content"] or "", entry["summary"] or "", key=len)


def _article(entry: Document) -> Document:
    text, now = _text(entry), datetime.now(UTC)
    title = entry["title"] or text.partition("\n")[0][:80]
    article = Article(
        url=entry["url"].partition("#")[0],
        title=title,
        published=entry["published"],
        source=entry["feed_title"],
        author=entry["author"],
        text=text,
        categories=entry["categories"],
        terms=articles.terms(f"{title}\n{text}"),
    )
    return article.document() | _STAND_IN | {"revisions": [], "first_seen": now, "last_seen": now}
