"""Reads sources from a file: OPML, a list, a table or a workbook, or from `rss_discovery`."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from albumcrawl.errors import BadInput
from albumcrawl.spider import Records
from albumcrawl.spiders.common.addresses import FEED_HEADERS, feed_url
from albumcrawl.utils import userfiles
from albumcrawl.utils.userfiles import MAX_HEADING, Row

#: Stands for the feeds that `rss_discovery` has stored.
DISCOVERED = "mongo:feeds"
MAX_SOURCES = 20_000
_COLUMNS = {
    "address": (*FEED_HEADERS, "address", "link", "source", "栏目地址", "栏目网址"),
    "label": ("label", "category", "group", "folder", "标签", "分组", "分类", "类别"),
    "every": ("every", "interval", "间隔", "频率"),
    "since": ("since", "起始日期", "开始日期"),
    # In an export of `feeds`, these mark the ones that are not worth reading.
    "is_comments": ("is_comments",),
    "duplicate_of": ("duplicate_of",),
}
_HEADER = {name: field for field, names in _COLUMNS.items() for name in names}


class Line(NamedTuple):
    """A source as it is written. Nothing in it has been checked."""

    #: Such as "line 3".
    place: str
    address: str
    label: str = ""
    every: str = ""
    since: str = ""


def discovered(records: Records) -> list[Line]:
    query = {"is_comments": {"$ne": True}, "duplicate_of": None}
    if not (lines := [Line("", feed["url"]) for feed in records.find("feeds", query, ["url"])]):
        raise BadInput("No feed is stored. Find some with `scrapy crawl rss_discovery`.")
    return lines


def read(path: Path) -> list[Line]:
    text = "" if userfiles.is_a_workbook(path) else userfiles.read_text(path).strip()
    if re.search(r"(?i)<(?:opml|outline)\b", text):
        lines = list(_outlines(text))
    elif text.startswith("<"):
        raise BadInput(f"{path} is not an OPML file. For one feed, use `sources add`.")
    elif re.match(r"\[?\s*\{", text):
        lines = list(_records(path, text))
    else:
        lines = list(_rows(userfiles.read_rows(path, _last_address)))
    if not any(feed_url(line.address) for line in lines):
        raise BadInput(f"{path} holds no address of a feed or a page.")
    if len(lines) > MAX_SOURCES:
        raise BadInput(f"{path} is over the limit of {MAX_SOURCES:,} sources.")
    return lines


def _outlines(text: str) -> Iterator[Line]:
    """A folder's name is the label of the feeds in it."""
    from albumcrawl.parsers import links

    for number, (address, folder) in enumerate(links.opml_outlines(text), 1):
        yield Line(f"outline {number}", address, folder)


def _records(path: Path, text: str) -> Iterator[Line]:
    """JSON or JSON Lines, as `rss_discovery -O` and `export feeds` write them."""
    try:
        is_array = text.startswith("[")
        found = json.loads(text) if is_array else map(json.loads, filter(None, text.split("\n")))
        for number, feed in enumerate(found, 1):
            if not (feed.get("is_comments") or feed.get("duplicate_of")):
                address = feed.get("url") or feed.get("source")
                yield Line(f"record {number}", str(address), str(feed.get("label") or ""))
    except (ValueError, AttributeError, RecursionError):
        raise BadInput(f"{path} is not a JSON list of records that have a `url`.") from None


def _rows(rows: Sequence[Row]) -> Iterator[Line]:
    """A header says which column holds what. With none, each row's addresses are taken."""
    first = next((n for n, row in enumerate(rows) if _is_a_source(row)), len(rows))
    columns: dict[str, int] = {}
    for number, row in enumerate(rows[: min(first, MAX_HEADING)]):
        if named := _header(row):
            columns, first = named, number + 1
    for row in rows[first if first <= MAX_HEADING else 0 :]:
        cells = {field: "".join(row.cells[index : index + 1]) for field, index in columns.items()}
        is_for_comments, twin = cells.pop("is_comments", ""), cells.pop("duplicate_of", "")
        if is_for_comments.lower() != "true" and not twin:
            for address in [cells.pop("address")] if "address" in cells else _addresses(row):
                yield Line(f"line {row.line}", address, **cells)


def _last_address(cell: str) -> str | None:
    """A name may stand before it."""
    return feed_url(cell.rpartition(" ")[2])


def _is_a_source(row: Row) -> bool:
    """Whether it is meant for one, rightly written or not, and so is no title or header."""
    return any("://" in cell or feed_url(cell) for cell in row.cells)


def _header(row: Row) -> dict[str, int]:
    """Each field's column. Of two that may hold the address, the likelier name wins."""
    names, columns = [cell.lower() for cell in row.cells], dict[str, int]()
    for name, field in _HEADER.items():
        with suppress(ValueError):
            columns.setdefault(field, names.index(name))
    return columns


def _addresses(row: Row) -> list[str]:
    """The row's addresses, or else all of it. Beside a whole address, a bare domain is a name."""
    words = [word for cell in row.cells for word in cell.split()]
    found = [word for word in words if "://" in word] or list(filter(feed_url, row.cells))
    return found or [" ".join(filter(None, row.cells))]
