"""An index that narrows a search to the few articles that may hold its words.

MongoDB cannot index substrings, and a key for each pair of characters would cost more than the
rest of a crawl. So each article gets a Bloom filter of its characters and their pairs. Filters are
stored in blocks of 1,024 articles, a row for each bit, and a search reads only its words' rows.

An article's `search_slot` is its block and column. It counts only once that block is whole. Until
then the article is unindexed, and a search reads its text, so no fault can hide it.
"""

import secrets
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import reduce
from itertools import pairwise
from operator import or_
from zlib import crc32

from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common.entries import AHEAD
from albumcrawl.utils import grams
from albumcrawl.utils.batches import chunks
from albumcrawl.utils.words import Word, squeeze

SLOT = "search_slot"
#: Of the way in which texts are read. The blocks of another are not used, and are made again.
VERSION = 2
COLUMNS = 1024
#: Each gram sets two rows: its remainders by these primes.
PRIMES = 32749, 32719
ROWS, ROW_BYTES = 32768, COLUMNS // 8
#: Rows are stored this many to a document.
PAGE_ROWS = 32
_PAGES = list(range(ROWS // PAGE_ROWS))
BLOCK_BITS = 40
#: More of a word's grams would narrow a search no further.
GRAMS_A_WORD = 4
FIELDS = ["title", "text", "attachments.text", "published", "first_seen"]


def moment(article: Document) -> int:
    """What "newest" goes by: when it was published, or else first stored.

    A date that was still in the future then counts for none.
    """
    at, seen = article.get("published"), article.get("first_seen")
    if not isinstance(at, datetime) or (seen and at - seen > AHEAD):
        at = seen
    return int(at.timestamp()) if isinstance(at, datetime) else 0


def _content(article: Document) -> str:
    """Its title, its text and the texts of its files."""
    own = article.get("title") or "", article.get("text") or ""
    attached = (each.get("text") for each in article.get("attachments") or ())
    return squeeze("\n".join([*own, *filter(None, attached)]))


def update(records: Records, keys: Sequence[str]) -> None:
    """Take note that these articles were stored, and index a block if one is waiting."""
    records.ensure_index("articles", [SLOT])
    _forget_changed(records, keys)
    if any(records.find("articles", {SLOT: None}, [SLOT], skip=COLUMNS - 1, limit=1)):
        _add_block(records, {SLOT: None})


def catch_up(records: Records) -> Iterator[int]:
    """Index the articles that are not, a block at a time. Yields how many each took."""
    records.ensure_index("articles", [SLOT])
    for old in list(records.find("search_blocks", {"version": {"$ne": VERSION}}, ["_id"])):
        records.delete("search_rows", {"page": {"$in": _PAGES}, "block": old["_id"]})
        records.delete("search_blocks", old)
    while count := _add_block(records, unindexed(blocks(records))):
        yield count


def blocks(records: Records) -> dict[int, "array[int]"]:
    """The whole blocks, each with the `moment` of its articles."""
    found = records.find("search_blocks", {"version": VERSION}, ["moments"])
    return {block["_id"]: array("q", block["moments"]) for block in found}


def unindexed(whole: dict[int, "array[int]"]) -> Document:
    """The query for the articles that are in none of these blocks."""
    ids = [-1, *sorted(whole), 2**BLOCK_BITS]
    gaps = [{SLOT: {"$gte": (a + 1) * COLUMNS, "$lt": b * COLUMNS}} for a, b in pairwise(ids)]
    return {"$or": [{SLOT: None}, *gaps]}


def candidates(
    records: Records, whole: dict[int, "array[int]"], groups: Sequence[Sequence[Word]]
) -> list[tuple[int, int]]:
    """The moment and slot of each indexed article that may hold a word of every group.

    The newest come first.
    """
    masks = dict.fromkeys(whole, 2**COLUMNS - 1)
    for group in groups:
        narrowed = [_narrowed(records, masks, word) for word in group]
        masks = {block: reduce(or_, (each[block] for each in narrowed)) for block in masks}
    return sorted(
        (
            (whole[block][column], block * COLUMNS + column)
            for block, mask in masks.items()
            for column, bit in enumerate(reversed(f"{mask:b}"))
            if bit == "1"
        ),
        reverse=True,
    )


def _narrowed(records: Records, masks: dict[int, int], word: Word) -> dict[int, int]:
    """Of the columns that these masks have in each block, those that may hold the word."""
    masks = dict(masks)
    for row in {gram % prime for gram in _telling(word.squeezed) for prime in PRIMES}:
        page, index = divmod(row, PAGE_ROWS)
        wanted = {"page": page, "block": {"$in": [block for block in masks if masks[block]]}}
        bits = {"block": 1, "bits": {"$arrayElemAt": ["$rows", index]}}
        for found in records.aggregate("search_rows", {"$match": wanted}, {"$project": bits}):
            masks[found["block"]] &= int.from_bytes(found["bits"], "little")
    return masks


def _grams(text: str) -> set[int]:
    """Its characters, their pairs, and runs of four in ASCII, where pairs say too little."""
    wide, plain = text.encode("utf-16-le", "replace"), text.encode("ascii", "ignore")
    return {*array("H", wide), *grams.windows(wide, "I", 2), *grams.windows(plain, "I", 1)}


def _telling(word: str) -> list[int]:
    """The longer grams of a word, which are the rarer ones."""
    return sorted(_grams(word), key=lambda gram: (gram < 2**24, gram % 251))[:GRAMS_A_WORD]


def _checksum(article: Document, content: str) -> int:
    return crc32(f"{moment(article)}{content}".encode(errors="replace"))


def _forget_changed(records: Records, keys: Sequence[str]) -> None:
    """Free the slots of these articles, if their blocks were made from other texts."""
    by_block = defaultdict(list)
    query = {"_id": {"$in": list(keys)}, SLOT: {"$ne": None}}
    for article in records.find("articles", query, [SLOT, *FIELDS]):
        by_block[article[SLOT] // COLUMNS].append(article)
    if not by_block:
        return
    found = records.find("search_blocks", {"_id": {"$in": list(by_block)}}, ["checks"])
    checks = {block["_id"]: array("q", block["checks"]) for block in found}
    changes = [
        ({"_id": article["_id"]}, {"$unset": {SLOT: ""}})
        for block, articles in by_block.items()
        for article in articles
        if block not in checks
        or checks[block][article[SLOT] % COLUMNS] != _checksum(article, _content(article))
    ]
    records.update("articles", changes)


def _add_block(records: Records, query: Document) -> int:
    """Index `COLUMNS` of these articles, if there are so many. Returns how many it indexed."""
    if len(articles := list(records.find("articles", query, [SLOT], limit=COLUMNS))) < COLUMNS:
        return 0
    block = secrets.randbits(BLOCK_BITS)
    # Slots are taken before the texts are read: a later change frees the slot again.
    claims = [
        ({"_id": article["_id"], SLOT: article.get(SLOT)}, {"$set": {SLOT: slot}})
        for slot, article in enumerate(articles, block * COLUMNS)
    ]
    if not (count := records.update("articles", claims)):
        return 0
    matrix = bytearray(ROWS * ROW_BYTES)
    moments, checks = array("q", [0]) * COLUMNS, array("q", [0]) * COLUMNS
    first, second = PRIMES
    claimed = {SLOT: {"$gte": block * COLUMNS, "$lt": (block + 1) * COLUMNS}}
    for article in records.find("articles", claimed, [SLOT, *FIELDS], batch_size=100):
        column, content = article[SLOT] % COLUMNS, _content(article)
        moments[column], checks[column] = moment(article), _checksum(article, content)
        bit, cells = 1 << column % 8, matrix[column // 8 :: ROW_BYTES]
        for gram in _grams(content):
            cells[gram % first] |= bit
            cells[gram % second] |= bit
        matrix[column // 8 :: ROW_BYTES] = cells
    _save(records, block, matrix, {"moments": bytes(moments), "checks": bytes(checks)})
    return count


def _save(records: Records, block: int, matrix: bytearray, header: Document) -> None:
    records.ensure_index("search_rows", ["page", "block"])
    rows = (bytes(matrix[start : start + ROW_BYTES]) for start in range(0, len(matrix), ROW_BYTES))
    pages = (
        ({"page": page, "block": block}, {"$set": {"rows": its_rows}})
        for page, its_rows in enumerate(chunks(rows, PAGE_ROWS))
    )
    for some in chunks(pages, 64):  # all at once, they would take several times the block's size
        records.update("search_rows", some, upsert=True)
    records.update(
        "search_blocks", [({"_id": block}, {"$set": header | {"version": VERSION}})], upsert=True
    )
