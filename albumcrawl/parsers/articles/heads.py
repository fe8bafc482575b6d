"""Finds an article's head with no fitted model: a headline, with a line of its date below it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from albumcrawl.parsers import times
from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.layout import HEADINGS, Block
from albumcrawl.parsers.articles.page import Page

#: A byline is within so many lines below its headline.
BYLINE_LINES = 5
#: In bytes. A section's name is shorter.
LONG_HEADLINE = 30
_LABEL = re.compile(r"(?:时间|日期|来源)\s?[:：]")
_OF_THE_SITE = re.compile(r"今天是|今日|当前|农历|^[^:：]*星期|©|[Cc]opyright|版权|最后更新")


class Head(NamedTuple):
    #: The indexes of the blocks.
    headline: int
    byline: int


def dated(page: Page) -> Iterator[Head]:
    """Each unlinked headline that a date follows, other than that of a list's row."""
    blocks = page.layout.blocks
    rows = Counter(block.box.path for block in blocks if block.is_dated and block.linked)
    for index, block in enumerate(blocks):
        above = range(index - 1, max(-1, index - 1 - BYLINE_LINES), -1)
        if block.is_dated and not (block.linked and rows[block.box.path] > 2):
            labelled = index - 1 if _LABEL.search(block.text) else None
            headlines = (n for n in above if _is_a_headline(page, blocks[n], n == labelled))
            headline = next(headlines, None)
            if headline is not None and is_a_byline(block):
                yield Head(headline, index)


def is_a_byline(block: Block) -> bool:
    """Whether it is a short line with a date, and no sentence, clock or copyright."""
    is_a_sentence = block.text.endswith(("。", "；"))
    if not block.is_dated or block.linked >= 0.7 or is_a_sentence:
        return False
    return not _OF_THE_SITE.search(block.text) and times.absolute(block.spaced) is not None


def is_the_title(page: Page, block: Block) -> bool:
    """Whether it is a long headline with which the page's <title> begins."""
    is_long = block.size >= LONG_HEADLINE and block.box.tag in HEADINGS
    return is_long and cues.letters(page.title).startswith(cues.letters(block.text))


def _is_a_headline(page: Page, block: Block, has_credits: bool) -> bool:
    """It takes two signs: its markup, the page's <title>, its length, credits right below it."""
    if block.linked > 0.5 or not 6 <= block.size < 500 or not (letters := cues.letters(block.text)):
        return False
    if _LABEL.search(block.text) or block.text.endswith("。") or cues.phrase(block.text):
        return False
    is_marked = block.box.tag in HEADINGS or cues.TITLE_NAME.search(
        f"{block.box.names} {block.names}"
    )
    is_in_title = letters in cues.letters(page.title)
    return bool(is_marked) + is_in_title + (block.size > 15) + has_credits >= 2
