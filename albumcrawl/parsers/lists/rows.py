"""Reads a group of like elements as rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from albumcrawl.parsers.articles.layout import HEADINGS
from albumcrawl.parsers.lists import days, titles
from albumcrawl.parsers.lists.groups import Branch, Link
from albumcrawl.utils import urls

_YEAR = re.compile(r"(?:19|20)\d\d ?年?")


class Row(NamedTuple):
    url: str
    title: str
    published: datetime | None


class _Draft(NamedTuple):
    branch: Branch
    url: str
    title: str
    #: The pieces of text in the row, less its title.
    rest: list[str]


def read(group: Sequence[Branch], now: datetime, before: datetime | None = None) -> list[Row]:
    """The rows, in order, each address once. `before` is the last date of the page before."""
    uses = Counter(url for branch in group for url in {link.url for link in branch.links})
    shapes = Counter(shape(url) for url, count in uses.items() if count == 1)
    drafts = [_draft(branch, uses, shapes) for branch in group]
    drafts = [draft for draft in drafts if draft.title]
    found = _dates(drafts, now, days.published_column(_header(group[0].node)))
    if 2 * sum(map(bool, found)) <= len(drafts):  # a title and its date may be one text
        ends = [[each.title.removeprefix(titles.without_date(each.title))] for each in drafts]
        if 2 * sum(bool(end) for [end] in ends) > len(drafts):
            found = [days.read(end, now) for end in ends]
            drafts = [each._replace(title=titles.without_date(each.title)) for each in drafts]
    addresses = urls.without_sessions([draft.url for draft in drafts])
    is_yearless = any(day and not day.has_year for day in found)
    headings = _years_above(drafts) if is_yearless else [""] * len(drafts)
    dates = days.with_years(zip(addresses, headings, found, strict=True), before)
    rows: dict[str, Row] = {}
    for url, draft, at in zip(addresses, drafts, dates, strict=True):
        rows.setdefault(url, Row(url, draft.title, at))
    return _without_strays(list(rows.values()))


def dated_share(group: Sequence[Branch], now: datetime) -> float:
    """The share of some rows that have a date, at a glance: their titles are not looked for."""
    drafts = [_Draft(branch, "", "", _pieces(branch.node)) for branch in group]
    return sum(map(bool, _dates(drafts, now))) / len(drafts)


def shape(url: str) -> str:
    """What the addresses of one list's rows tend to have in common."""
    address, _, query = url.partition("?")
    suffix = address.rpartition("/")[2].rpartition(".")[2][:5] * ("." in address[-6:])
    return f"{urls.netloc(url)} {address.count('/')} {suffix} {re.sub('=[^&]*', '', query)}"


def _draft(branch: Branch, uses: Counter[str], shapes: Counter[str]) -> _Draft:
    def merit(link: Link) -> tuple[bool, bool, bool, int]:
        """A link that other rows have too is to a section or an author."""
        is_usual = 2 * shapes[shape(link.url)] > max(shapes.values(), default=0)
        is_a_heading = link.node.parent is not None and link.node.parent.tag in HEADINGS
        return uses[link.url] == 1, is_a_heading and link.size > 12, is_usual, link.size

    url = max(branch.links, key=merit).url if len(branch.links) > 1 else branch.links[0].url
    title, shown = titles.read([each.node for each in branch.links if each.url == url], branch.node)
    rest = [piece for piece in _pieces(branch.node) if not _is_of(shown, piece)]
    return _Draft(branch, url, title, rest)


def _is_of(title: str, piece: str) -> bool:
    """Whether a piece of text is the title, or a part of it. "19" may be a day all the same."""
    return title in piece or (len(piece) > 10 and piece in title)


def _pieces(node: LexborNode) -> list[str]:
    text = node.text_content if node.is_text_node else node.text(separator="\0")
    pieces = (" ".join(piece.split()) for piece in (text or "").split("\0"))
    return list(filter(None, pieces))


def _dates(
    drafts: Sequence[_Draft], now: datetime, column: int | None = None
) -> list[days.Day | None]:
    """The dates in the rows. If most have none, those just before or just after them."""
    found = [days.read(draft.rest, now, column) for draft in drafts]
    if 2 * sum(map(bool, found)) >= len(drafts):
        return found
    rows = {draft.branch.node.mem_id for draft in drafts}
    for side in ("next", "prev"):
        beside = [days.read(list(_beside(each.branch.node, side, rows)), now) for each in drafts]
        if sum(map(bool, beside)) > sum(map(bool, found)):
            found = beside
    return found


def _beside(row: LexborNode, side: str, rows: set[int]) -> Iterator[str]:
    """The text between a row and the next one on this side."""
    node = getattr(row, side)
    for _ in range(8):
        if (
            node is None
            or node.mem_id in rows
            or (node.is_element_node and node.css_first("a[href]"))
        ):
            return
        yield from _pieces(node)
        node = getattr(node, side)


def _years_above(drafts: Sequence[_Draft]) -> Iterator[str]:
    """For each row, the year of the heading that it stands under, as in an archive, or ""."""
    rows, year = {draft.branch.node.mem_id for draft in drafts}, ""
    holders = {
        draft.branch.node.parent.mem_id: draft
        for draft in reversed(drafts)
        if draft.branch.node.parent
    }
    for draft in drafts:
        node = draft.branch.node
        above = list(_beside(node, "prev", rows))
        if node.parent and holders[node.parent.mem_id] is draft:
            above += _beside(node.parent, "prev", rows)
        year = next((piece[:4] for piece in above if _YEAR.fullmatch(piece)), year)
        yield year


def _header(row: LexborNode) -> str:
    """The start of what holds the rows, which has the names of any columns."""
    holder = row.parent and (row.parent.parent or row.parent)
    return " ".join(holder.text(separator=" ")[:2000].split())[:100] if holder else ""


def _without_strays(rows: list[Row]) -> list[Row]:
    """Where nearly all have a date, a short one with none is a heading or a "more"."""
    if sum(row.published is not None for row in rows) < 0.6 * len(rows):
        return rows
    shapes = {shape(row.url) for row in rows if row.published}
    return [r for r in rows if r.published or (len(r.title) > 6 and shape(r.url) in shapes)]
