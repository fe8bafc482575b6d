"""Makes one record of an article that has several addresses."""

from collections.abc import Sequence

from albumcrawl.items import identity
from albumcrawl.parsers.articles.items import SAME, Article
from albumcrawl.spider import Document, Records
from albumcrawl.utils import grams

#: A site may name one canonical address on all its pages. No more than this many are compared.
MAX_COMPARED = 50


def unite(records: Records, articles: Sequence[Article]) -> None:
    """Give each article the key of a record that shares an address with it, if their texts agree.

    A stored record keeps its key, whichever of its addresses came first.
    """
    if not (names := list({name for each in articles for name in (each.key, *each.aliases)})):
        return
    fields, limit = ["url", "text", "aliases"], MAX_COMPARED * len(articles)
    query = {"$or": [{"_id": {"$in": names}}, {"aliases": {"$in": names}}]}
    known = {found["_id"]: found for found in records.find("articles", query, fields, limit=limit)}
    for article in articles:
        own = {article.key, *article.aliases}
        related = [
            found for key, found in known.items() if not own.isdisjoint([key, *_aliases(found)])
        ]
        if article.key not in known and (same := _agreeing(article, related[:MAX_COMPARED])):
            is_canonical = not article.aliases and article.key in _aliases(same)
            if identity(same["url"]) != article.key and not is_canonical:
                article.url, article.parts[:1] = same["url"], [same["url"]]
            article.merge_into(same["_id"])
        elif (stored := known.get(article.key)) and identity(stored["url"]) in article.aliases:
            article.url, article.parts[:1] = stored["url"], [stored["url"]]
        aliases = [*_aliases(known.get(article.key, {})), *article.aliases]
        known[article.key] = article.document() | {"_id": article.key, "aliases": aliases}


def _aliases(stored: Document) -> list[str]:
    return stored.get("aliases") or []


def _agreeing(article: Article, others: Sequence[Document]) -> Document | None:
    for other in others:
        shorter, longer = sorted([article.text, other.get("text") or ""], key=len)
        if len(shorter) >= SAME * len(longer) and grams.overlap(shorter, longer) >= SAME:
            return other
    return None
