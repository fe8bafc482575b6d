"""Finds a notice's own document number (发文字号), among those that it only cites."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from albumcrawl.parsers.articles.layout import Block
from albumcrawl.parsers.articles.page import Page

#: A number that stands on a line of its own is the notice's within so many lines of its headline.
OPENING_LINES = 12
# These are slow to compile, so that waits until a page needs them.
_YEAR = r"[〔\[［【(（﹝〖<]\s?(?:19|20)\d\d\s?[〕\]］】)）﹞〗>]"
_ISSUER = r"[一-鿿][一-鿿A-Za-z0-9·]{0,14}(?:[(（][一-鿿]{1,4}[)）][一-鿿]{0,3})?"
_SERIAL = r"[\d一二三四五六七八九十百零〇]{1,8}\s?号"
_NUMBER = (
    rf"(?:{_ISSUER}\s?{_YEAR}\s?第?\s?[A-Z]?{_SERIAL}"  # 国办发〔2024〕12号
    rf"|[一-鿿 、]{{0,80}}(?:令|公告|通告)\s?(?:{_YEAR}|\d{{4}}\s?年)?\s?第?\s?{_SERIAL}"
    rf"|\d{{4}}\s?年\s?第\s?{_SERIAL})"
)
_LABEL = r"(?:发\s?文\s?[字文编]|发布文|(?<![一-鿿])(?:发文|文件[编字文]?|公文文?|文|字))\s*号"
_LABELLED = rf"{_LABEL}[\s:：】\]]*({_NUMBER}|第\s?{_SERIAL})"
_ALONE = rf"[(（]?({_NUMBER})[)）]?(?:\s+签发人.*|\s+[A-Z]{{2,}}[\w-]+|\s+[\d年月日]+)?"
#: One that follows 》 belongs to the document that is named there.
_IN_TITLE = rf"(?<!》)(?<!》 )[(（\s]({_NUMBER})[)）]?$|^({_NUMBER})(?:$|[\s:：(（—-])"


def find(page: Page, title: str, headline: int, kept: Sequence[int]) -> str | None:
    """The number as the page spells it. `headline` and `kept` are indexes of its blocks."""
    found = next(_candidates(page, title, headline, kept), None)
    return found and re.sub(r"(?<![一-鿿]) | (?![一-鿿])", "", found.strip())


def _candidates(page: Page, title: str, headline: int, kept: Sequence[int]) -> Iterator[str]:
    """In a table of facts about it, then on lines of its own, then in its headline."""
    blocks = page.layout.blocks
    first = kept[0] if kept else max(0, headline)
    top = headline if 0 <= headline < first else first
    opening = [*blocks[top:first][:OPENING_LINES], *blocks[first : first + OPENING_LINES]]
    opening = list(_up_to_a_paragraph(opening))
    around = [*blocks[max(0, top - 30) : top], *opening, *blocks[max(kept, default=top) + 1 :][:30]]
    if "号" not in title and not any("号" in block.text for block in around):
        return
    yield from re.findall(_LABELLED, "\n".join(b.spaced for b in around if b.linked < 0.5))
    lines = [b.text for b in [*blocks[max(0, top - 2) : top], *opening] if b.linked < 0.5]
    for line, following in pairwise([*lines, ""]):
        is_an_issuer = line.endswith(("令", "公告", "通告")) and "关于" not in line
        for text in [f"{line}{following}"] * is_an_issuer + [line]:
            if len(text) < 100 and (match := re.fullmatch(_ALONE, text)):
                yield match[1]
    if match := re.search(_IN_TITLE, title):
        yield match[1] or match[2]


def _up_to_a_paragraph(blocks: Sequence[Block]) -> Iterator[Block]:
    """The lines before the first full sentence. A later number is that of an enclosed document."""
    for block in blocks:
        if block.prose and block.text.endswith("。") and block.box.tag not in ("tr", "td"):
            return
        yield block
