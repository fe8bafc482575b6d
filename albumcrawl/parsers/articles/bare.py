"""Reads a notice that has few or no sentences: a file, a picture or a table below a headline.

The fitted models look for sentences, so they refuse such a page or take its footer for its text.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from albumcrawl.parsers.articles import cues, details, heads
from albumcrawl.parsers.articles.attachments import Attachment
from albumcrawl.parsers.articles.layout import Block, Box, Mark
from albumcrawl.parsers.articles.page import Page

#: So many links in a row are a box of other pages, and so the end of the notice.
LINK_RUN = 3
_FACT = re.compile(
    r"(?:发[布稿表](?:时间|日期|[人者]|单位|部门|机构)|来源|作者|责编|编辑|核发|审核)\s?[:：]"
    r"|(?:点击|浏览|阅读|访问)(?:[次人]?数|量|率)?\s?[:：\d]|字[号体]\W|索\s?引\s?号|】已下载"
)
#: A bar of tools has only these words.
_TOOLS = re.compile(
    r"(?:打印|关闭|收藏|分享|返回|纠错|保存|顶部|首页|列表|本[页文]|此页|页面|窗口|微[信博]|我要"
    r"|二维码|保护视力色?|[大中小到至]|qq)+"
)
_DECORATION = re.compile(
    r"(?i)(?<![a-z])(?:icons?|ico|logo|ewm|qr|qrcode|share|print|close|btn|line|dot|bg|banner"
    r"|arrow|spacer|blank|weixin|weibo|wx|jiucuo|more|loading)(?![a-z])|/(?:_?tpl|templates?)/"
    r"|\.(?:gif|svg)$"
)


class Content(NamedTuple):
    """What a page has of its own."""

    #: The smallest box around the headline that holds any of it.
    holder: Box
    #: The indexes of its lines.
    lines: list[int]
    pictures: list[Mark]
    has_files: bool
    has_a_table: bool

    @property
    def has_a_thing(self) -> bool:
        return bool(self.pictures or self.has_files or self.has_a_table)


def stretch(page: Page, headline: int, files: Sequence[Attachment]) -> range:
    """The lines after the headline, up to the first that surely belongs to the site.

    The headline is at -1 if the page shows none.
    """
    blocks, usual = page.layout.blocks, _box_of(page, headline).hints
    with_files = {each.mark.position for each in files if each.mark}
    links, has_begun = 0, headline >= 0
    for index in range(headline + 1, len(blocks)):
        block = blocks[index]
        if _is_the_sites(block, usual):
            return range(headline + 1, index)
        is_a_tool = "share" in block.box.hints or is_stock(block)
        is_a_link = block.linked > 0.7 and index not in with_files and not is_a_tool
        links = links + 1 if is_a_link else 0
        if has_begun and links == LINK_RUN:
            return range(headline + 1, index + 1 - LINK_RUN)
        has_begun |= index in with_files
    return range(headline + 1, len(blocks))


def content(page: Page, within: range, files: Sequence[Attachment]) -> Content | None:
    """What the page has of its own in a `stretch`."""
    blocks, headline, end = page.layout.blocks, within.start - 1, within.stop
    start, marks = _box_of(page, headline), [each.mark for each in files if each.mark]
    lines = [index for index in within if _is_content(blocks[index], start.hints)]
    if lines and blocks[lines[0]].box.tag != "tr" and heads.is_a_byline(blocks[lines[0]]):
        del lines[0]  # a later date is the notice's own, as a meeting's is
    embedded = [mark for mark in page.layout.marks.values() if "controls" in mark.attributes]
    pictures, marks = (
        [m for m in some if headline < m.position <= end and _is_in_the_open(m.box, start.hints)]
        for some in (list(filter(_is_a_picture, page.layout.pictures)), [*marks, *embedded])
    )
    pictures = [mark for mark in pictures if not _is_on_a_stock_line(blocks, mark)]
    with_files = {mark.position for mark in marks}
    lines = [index for index in lines if blocks[index].linked < 0.7 or index in with_files]
    inside = [blocks[index].box for index in lines] + [mark.box for mark in pictures + marks]
    holders = {box for inner in inside for box in inner.lineage(10**4)}
    if not (holder := next((box for box in start.lineage(10**4) if box in holders), None)):
        return None
    lines = [index for index in lines if holder.holds(index)]
    pictures = [mark for mark in pictures if holder in mark.box.lineage(10**4)]
    around = (box for index in lines for box in blocks[index].box.lineage(4))
    has_a_table = any(box.rows > 1 and not box.holds(headline) for box in around)
    return Content(holder, lines, pictures, bool(marks), has_a_table)


def _box_of(page: Page, headline: int) -> Box:
    return page.layout.blocks[headline].box if headline >= 0 else page.layout.root


def _is_the_sites(block: Block, usual: frozenset[str]) -> bool:
    is_an_end = cues.NEIGHBOUR.match(block.text) or cues.phrase(block.text) in ("legal", "related")
    return bool(is_an_end) or "foot" in block.box.hints - usual


def _is_in_the_open(box: Box, usual: frozenset[str]) -> bool:
    return (box.hints - usual).isdisjoint({*cues.FURNITURE, "share"})


def _is_content(block: Block, usual: frozenset[str]) -> bool:
    return _is_in_the_open(block.box, usual) and not is_stock(block)


def is_stock(block: Block) -> bool:
    """Whether it is a line that each of the site's notices has, such as its credits."""
    if block.size > 200 or block.text.endswith("。"):
        return False
    is_a_phrase = block.box.tag != "tr" and cues.phrase(block.text)
    return bool(_is_a_toolbar(block) or is_a_phrase or _FACT.search(block.text))


def _is_a_toolbar(block: Block) -> bool:
    letters = cues.letters(block.text)
    return not letters or _TOOLS.fullmatch(letters[:60]) is not None


def _is_a_picture(mark: Mark) -> bool:
    address = details.picture_address(mark.attributes)
    is_in_the_body = "body" in cues.hints("", " ".join(box.names for box in mark.box.lineage(3)))
    return bool(address and (is_in_the_body or not _DECORATION.search(address[:300])))


def _is_on_a_stock_line(blocks: Sequence[Block], mark: Mark) -> bool:
    """Whether a picture is an icon in a byline or a bar of tools."""
    box = mark.box
    lines = blocks[box.start : min(box.end, box.start + 3)]
    return 0 < len(lines) <= 2 and all(is_stock(each) or heads.is_a_byline(each) for each in lines)
