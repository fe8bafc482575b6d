"""Finds the articles that match a query. The index only narrows: each text is then read."""

import heapq
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from albumcrawl.parsers import times
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common import wordindex
from albumcrawl.spiders.common.query import Query, text_of
from albumcrawl.spiders.common.wordindex import SLOT, moment
from albumcrawl.utils.batches import chunks
from albumcrawl.utils.words import Word

BATCH = 200
#: An article that shows only its day may have been put up as much later as this.
PUT_UP_WITHIN = timedelta(days=3)
_TEXTS = ("title", "text", "attachments.text")


def find(
    records: Records, query: Query, since: datetime | None = None, fields: Sequence[str] = ()
) -> Iterator[Document]:
    """Newest first."""
    earliest = since.timestamp() - PUT_UP_WITHIN.total_seconds() if since else float("-inf")
    whole = wordindex.blocks(records)
    indexed = wordindex.candidates(records, whole, query.groups)
    wanted = {"$and": [wordindex.unindexed(whole), *map(_holds_any, query.groups)]}
    others = records.find("articles", wanted, ["published", "first_seen"])
    recent = sorted(((moment(a), a["_id"]) for a in others), key=lambda pair: pair[0], reverse=True)
    streams = (
        _read(records, name, [key for at, key in found if at >= earliest], fields)
        for name, found in ((SLOT, indexed), ("_id", recent))
    )
    for article in heapq.merge(*streams, key=moment, reverse=True):
        if (not since or is_since(article, since)) and query.matches(text_of(article)):
            yield article


def is_since(article: Document, since: datetime) -> bool:
    """Whether it came out since then. With a day and no time, that is when it was first seen."""
    published, seen = article.get("published"), article.get("first_seen")
    is_a_day = isinstance(published, datetime) and times.is_a_day(published)
    if is_a_day and published and seen and published < seen < published + PUT_UP_WITHIN:
        return bool(seen >= since)
    return moment(article) >= int(since.timestamp())


def _holds_any(words: Sequence[Word]) -> Document:
    patterns = [word.pattern(spaces=r"\p{Z}\s") for word in words]
    return {"$or": [{name: {"$regex": p, "$options": "i"}} for name in _TEXTS for p in patterns]}


def _read(
    records: Records, name: str, keys: Sequence[object], fields: Sequence[str]
) -> Iterator[Document]:
    for batch in chunks(keys, BATCH):
        found = records.find("articles", {name: {"$in": batch}}, fields)
        yield from sorted(found, key=moment, reverse=True)
