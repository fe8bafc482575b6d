"""Weighs a page's groups of links, to tell its main list from its menus and side boxes."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.layout import BOXES
from albumcrawl.parsers.articles.page import Page
from albumcrawl.parsers.lists.groups import HEADLINE_BYTES, Branch, Link
from albumcrawl.parsers.lists.rows import dated_share, shape

#: What a row counts for with a date, and a group in a side box, out of sight, or above the pager.
DATED, ASIDE, HIDDEN, PAGED = 3, 0.3, 0.2, 3
#: Only so many rows of a group are looked at to weigh it.
SAMPLE, DATE_SAMPLE = 30, 4
#: A group whose titles count for less than this is not searched for dates.
MENU = 0.1
#: A pager stands within so many lines of its list.
PAGER_LINES = 6


class Candidate(NamedTuple):
    group: list[Branch]
    weight: float
    #: The indexes of the blocks that its rows take up. Empty if it is out of sight.
    lines: frozenset[int] = frozenset()
    is_paged: bool = False
    #: What the names of the boxes around it suggest.
    hints: frozenset[str] = frozenset()

    @property
    def is_aside(self) -> bool:
        return not (self.is_paged or cues.FURNITURE.isdisjoint(self.hints))


def ranked(
    page: Page, groups: Iterable[list[Branch]], pager_line: int | None, now: datetime
) -> list[Candidate]:
    """The groups, the weightiest first."""
    found = (_placed(page, group, _weight(group, now), pager_line) for group in groups)
    return sorted(found, key=lambda candidate: -candidate.weight)


def _longest_link(row: Branch) -> Link:
    return max(row.links, key=lambda link: link.size)


def may_be_a_list(page: Page, group: list[Branch]) -> bool:
    """Paragraphs with links are none, and nor is a lone element unless it is marked up as a row."""
    node = group[0].node
    if len(group) == 1 and node.tag not in ("li", "tr", "dd", "article"):
        return "item" in (node.attributes.get("class") or "")
    in_sentences = [_is_in_a_sentence(page, _longest_link(row)) for row in group[:SAMPLE]]
    return fmean(in_sentences) < 0.5


def _is_in_a_sentence(page: Page, link: Link) -> bool:
    mark, blocks = page.layout.marks.get(link.node.mem_id), page.layout.blocks
    if not mark or mark.position >= len(blocks) or mark.box.tag in ("td", "th"):
        return False
    block = blocks[mark.position]
    opens_it = "".join(link.node.text().split())[:6] in block.text[:24].replace(" ", "")
    return block.prose > 30 and block.linked < 0.5 and not (opens_it and mark.box.tag != "p")


def _weight(group: list[Branch], now: datetime) -> float:
    """How much a group looks like rows: many, with headlines, dates and like addresses."""
    sample = group[:SAMPLE]
    links = list(map(_longest_link, sample))
    texts = [" ".join(row.node.text(separator=" ")[:2000].split()) for row in sample]
    # A row's title may stand beside its link.
    sizes = (
        max(link.size, min(len(text.encode()), 200) / 4)
        for link, text in zip(links, texts, strict=True)
    )
    length = fmean(min(1, size / HEADLINE_BYTES) ** 2 for size in sizes)
    dated = dated_share(group[:DATE_SAMPLE], now) if length > MENU else 0
    distinct = {link.url for link in links}
    usual = Counter(map(shape, distinct)).most_common(1)[0][1] / len(distinct)
    count = len(group) * len(distinct) / len(sample)
    return sqrt(count) * length * (1 + (DATED - 1) * dated) * (1 + usual) / 2


def _placed(page: Page, group: list[Branch], weight: float, pager_line: int | None) -> Candidate:
    """The group, with its weight for where it stands."""
    marks = (page.layout.marks.get(row.links[0].node.mem_id) for row in group)
    if not (first := next(filter(None, marks), None)):
        return Candidate(group, weight * HIDDEN)
    lines = frozenset(line for row in group for line in _lines(page, row))
    is_paged = pager_line is not None and _is_just_above(page, max(lines, default=0), pager_line)
    found = Candidate(group, weight, lines, is_paged, first.box.hints)
    factor = PAGED if is_paged else ASIDE if found.is_aside else 1
    return found._replace(weight=weight * factor)


def _is_just_above(page: Page, line: int, pager_line: int) -> bool:
    """Whether the pager follows this line, with no other list's row in between."""
    if not 0 <= pager_line - line <= PAGER_LINES:
        return False
    between = page.layout.blocks[line + 1 : pager_line]
    return not any(block.size * block.linked >= HEADLINE_BYTES for block in between)


def _lines(page: Page, row: Branch) -> range:
    node = row.links[0].node
    if not (mark := page.layout.marks.get(node.mem_id)):
        return range(0)
    boxes = 0
    while node.mem_id != row.node.mem_id and node.parent:
        node = node.parent
        boxes += node.tag in BOXES
    if not boxes:
        return range(mark.position, mark.position + 1 + len(node.css("div, p, h2, h3, h4")))
    *_, box = mark.box.lineage(boxes)
    return range(box.start, box.end)
