"""Keeps `articles.gone`: when an article's page was found removed."""

from collections.abc import Iterable

from albumcrawl.items import identity
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Records

#: With no other page to show that its host is well, a page must be missing in so many passes.
PASSES = 3


def note(records: Records, rows: Iterable[Document]) -> None:
    """Mark the stored articles whose pages these rows of `pages` show to be missing."""
    changes = [
        (_article_of(row), {"$set": {"gone": row["last_seen"]}})
        for row in rows
        if row["state"] == "missing"
        and (row.get("proof") == "confirmed" or row.get("passes", 0) >= PASSES)
    ]
    records.update(Article.collection, changes)


def _article_of(row: Document) -> Document:
    """An entry's own text never had the page, so it cannot have lost it."""
    return {
        "$or": [{"_id": identity(row["url"])}, {"url": row["url"]}],
        "parts": {"$ne": []},
        "last_seen": {"$lt": row["last_seen"]},
        "gone": None,
    }
