"""Turns the blocks that were chosen into lines of text, with each row of a table on one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.layout import Block, Box

#: The card of facts above an official document has at most so many lines, of so many bytes.
CARD_LINES, CARD_LINE = 30, 400
#: A last sentence, the issuer and the day.
CLOSING_LINES = 4
_INDEX_NUMBER = re.compile(r"索\s*引\s*号|(?:主题|组配)分类")


def of(blocks: Sequence[Block], kept: Sequence[int], container: Box) -> list[str]:
    around = set(container.lineage(10**4))
    chosen = {*kept, *_rest_of_tables(blocks, kept, around)}
    if kept and kept[-1] < max(chosen):
        chosen.update(_closing_lines(blocks, max(chosen) + 1, container))
    chosen.difference_update(_card(blocks, kept))
    lines = groupby(sorted(chosen), lambda index: _row_of(blocks[index], around) or index)
    return [" ".join(blocks[index].text for index in indexes) for _, indexes in lines]


def _card(blocks: Sequence[Block], kept: Sequence[int]) -> range:
    """The table of an official document's index number and other facts, if it opens the text."""
    facts = (
        blocks[index] for index in kept[:CARD_LINES] if _INDEX_NUMBER.match(blocks[index].text)
    )
    boxes = first.box.lineage(5) if (first := next(facts, None)) else ()
    if not (box := next((box for box in boxes if box.tag in ("table", "ul", "dl")), None)):
        return range(0)
    is_small = all(block.size < CARD_LINE for block in blocks[box.start : box.end])
    return range(box.start, box.end) if is_small and box.end - box.start <= CARD_LINES else range(0)


def _rest_of_tables(
    blocks: Sequence[Block], kept: Sequence[int], around: set[Box]
) -> Iterator[int]:
    """The lines, other than links, of each table of data that has most rows among the kept."""
    rows = set(filter(None, (_row_of(blocks[index], around) for index in kept)))
    for table, count in Counter(row.parent for row in rows).items():
        if table and 2 * count > table.rows:
            yield from (n for n in range(table.start, table.end) if blocks[n].linked < 0.5)


def _closing_lines(blocks: Sequence[Block], start: int, container: Box) -> Iterator[int]:
    """The plain lines after a table in which the models lost the thread."""

    def is_plain(index: int) -> bool:
        return not (blocks[index].linked or cues.phrase(blocks[index].text))

    return takewhile(is_plain, range(start, min(container.end, start + CLOSING_LINES)))


def _row_of(block: Block, around: set[Box]) -> Box | None:
    """The row of data that a block is in. One that holds the article only lays the page out."""
    for box in block.box.lineage(5):
        if box in around or box.tag == "pre":
            break
        if box.tag == "tr":
            return box if box.cells > 1 and box.parent and box.parent.rows > 1 else None
    return None
