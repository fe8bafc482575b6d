"""Makes one record of an article that has several addresses."""

from collections.abc import Mapping, Sequence

from albumcrawl.items import identity
from albumcrawl.parsers.articles.items import SAME, Article
from albumcrawl.parsers.articles.leads import SLIGHT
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
    fields, limit = ["url", "title", "text", "aliases"], MAX_COMPARED * len(articles)
    query = _at_any(names)
    known = {found["_id"]: found for found in records.find("articles", query, fields, limit=limit)}
    for article in articles:
        if stored := known.get(article.key):
            if identity(stored["url"]) in article.aliases:  # it has the canonical address already
                _take_address(article, stored)
        elif same := _same_article(article, known):
            is_canonical = not article.aliases and article.key in _aliases(same)
            if identity(same["url"]) != article.key and not is_canonical:
                _take_address(article, same)
            article.merge_into(same["_id"])
        # Later articles of this batch may be the same one again.
        aliases = [*_aliases(known.get(article.key, {})), *article.aliases]
        known[article.key] = article.document() | {"_id": article.key, "aliases": aliases}


def stored_at(records: Records | None, keys: list[str]) -> list[Document]:
    """The record at each address, or else one that has it as an alias. Empty if none has."""
    fields = ["text", "parts", "is_partial", "last_seen", "aliases"]
    known: dict[str, Document] = {}
    for found in records.find("articles", _at_any(keys), fields) if records else ():
        for key in keys:
            if key == found["_id"] or (key in _aliases(found) and key not in known):
                known[key] = found
    return [known.get(key, {}) for key in keys]


def _at_any(names: list[str]) -> Document:
    return {"$or": [{"_id": {"$in": names}}, {"aliases": {"$in": names}}]}


def _take_address(article: Article, stored: Document) -> None:
    article.url = stored["url"]
    article.parts[:1] = [stored["url"]]


def _aliases(stored: Document) -> list[str]:
    return stored.get("aliases") or []


def _same_article(article: Article, known: Mapping[str, Document]) -> Document | None:
    """A record that shares an address with the article, and nearly all of its text."""
    own = {article.key, *article.aliases}
    related = [found for key, found in known.items() if own & {key, *_aliases(found)}]
    for other in related[:MAX_COMPARED]:
        shorter, longer = sorted([article.text, other.get("text") or ""], key=len)
        if len(longer) < SLIGHT and other.get("title") != article.title:
            continue  # many notices say no more than "see the attachment"
        if len(shorter) >= SAME * len(longer) and grams.overlap(shorter, longer) >= SAME:
            return other
    return None
