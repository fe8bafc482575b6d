"""Finds the articles that hold some words. The index only narrows: each text is then read."""

import heapq
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common import wordindex
from albumcrawl.spiders.common.wordindex import SLOT, content, moment
from albumcrawl.utils import grams
from albumcrawl.utils.batches import chunks

BATCH = 200
_TEXTS = ("title", "text", "attachments.text")


def pattern(word: str) -> str:
    """Matches the word in either width, given that case is ignored."""
    return "".join(
        f"[{letter}{chr(ord(letter) + grams.WIDE)}]"
        if letter.isascii() and letter.isalnum()
        else re.escape(letter)
        for letter in word
    )


def find(
    records: Records,
    words: Sequence[str],
    since: datetime | None = None,
    fields: Sequence[str] = (),
) -> Iterator[Document]:
    """Newest first. An article holds a word if its title, its text or a file does, in any case."""
    words, earliest = list(map(grams.fold, words)), since.timestamp() if since else float("-inf")
    whole = wordindex.blocks(records)
    indexed = wordindex.candidates(records, whole, words)
    holds = [
        {"$or": [{name: {"$regex": pattern(word), "$options": "i"}} for name in _TEXTS]}
        for word in words
    ]
    query = {"$and": [wordindex.unindexed(whole), *holds]}
    others = records.find("articles", query, ["published", "first_seen"])
    recent = sorted(((moment(a), a["_id"]) for a in others), key=lambda pair: pair[0], reverse=True)
    streams = (
        _read(records, name, [key for at, key in found if at >= earliest], fields)
        for name, found in ((SLOT, indexed), ("_id", recent))
    )
    for article in heapq.merge(*streams, key=moment, reverse=True):
        text = content(article)
        if all(word in text for word in words):
            yield article


def files_with(article: Document, words: Sequence[str]) -> list[Document]:
    """The attachments that hold any of the words which the article's own title and text lack."""
    lacking = [
        w for w in words if not grams.holds_any([w], article.get("title"), article.get("text"))
    ]
    attachments = (article.get("attachments") or ()) if lacking else ()
    return [each for each in attachments if grams.holds_any(lacking, each.get("text"))]


def _read(
    records: Records, name: str, keys: Sequence[object], fields: Sequence[str]
) -> Iterator[Document]:
    for batch in chunks(keys, BATCH):
        found = records.find("articles", {name: {"$in": batch}}, fields)
        yield from sorted(found, key=moment, reverse=True)
