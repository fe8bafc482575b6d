"""A row's date, which may be split over elements, or have no year."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from albumcrawl.parsers import times

#: A longer piece of text, or a sentence, is a summary, and its dates are not the row's.
MAX_PIECE = 60
#: So many rows at the top of a list may be pinned there, out of order.
PINNED = 5
#: Further down, a row is at most this much later than the one above it.
SLACK = timedelta(days=180)

_YEAR, _DAY = r"(?P<year>(?:19|20)\d\d)年?", r"(?P<day>\d\d?)日?"
_NAME = r"(?P<name>[A-Za-z]{3,9}|[\d一二三四五六七八九十]{1,2}月)\.?"
_MONTH, _DASH, _GAP = r"(?P<month>\d\d?)月?", r" ?[-/.年月] ?", r"[ ,/|-]{1,3}"
#: The ways in which a calendar's leaf shows a day. The parts are in elements of their own.
_LEAVES = [
    re.compile(rf"(?<![\w:.-]){pattern}(?![\d:])")
    for pattern in (
        rf"{_DAY}{_GAP}{_YEAR}{_DASH}{_MONTH}",
        rf"{_YEAR}{_DASH}{_MONTH}{_GAP}{_DAY}",
        rf"{_MONTH}{_DASH}{_DAY}{_GAP}{_YEAR}",
        rf"{_DAY}{_GAP}{_NAME}{_GAP}{_YEAR}",
        rf"{_NAME}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"{_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}",
        rf"{_DAY}{_GAP}{_YEAR}{_GAP}{_NAME}",
        rf"{_DAY} {_MONTH}{_DASH}{_YEAR}",
        rf"{_YEAR} {_MONTH} {_DAY}",
        r"(?P<year>20\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?!\w)",
        r"(?P<year>\d\d)(?P<mark>[-/.])(?P<month>\d\d)(?P=mark)(?P<day>\d\d)",
        rf"{_DAY}{_GAP}{_NAME}",
        rf"{_NAME}{_GAP}{_DAY}",
        r"(?P<month>[01]\d)\.(?P<day>[0-3]\d)",
    )
]
_SENTENCE = re.compile(r"[。；！]")
_IS_RELATIVE = re.compile(r"(?i)前|ago|[今昨]天|刚刚|day")
_IS_PUBLISHED = re.compile(r"发布|发表|公开|公布|publi|posted")
_DATE_COLUMN = re.compile(r"\w{2,4}(?:日期|时间)")
_YEAR_AND_MONTH = re.compile(r"(?<!\d)((?:19|20)\d\d)[-/_]?([01]\d)")


class Day(NamedTuple):
    at: datetime
    has_year: bool = True


def read(pieces: Sequence[str], now: datetime, column: int | None = None) -> Day | None:
    """The date in a row's pieces of text. Of several, that in this `column` of dates counts."""
    pieces = [each for each in pieces if len(each) <= MAX_PIECE and not _SENTENCE.search(each)]
    text = " ".join(pieces)
    if not re.search(r"\d|[今昨前]天|刚刚", text):
        return None
    if whole := list(times.every(text)):
        labelled = [each for each in whole if _IS_PUBLISHED.search(each.label[-12:])]
        in_column = whole[column : column + 1] if column else []
        past = [each for each in whole if each.at < now + timedelta(days=2)]
        return next((Day(each.at) for each in [*labelled, *in_column, *past]), None)
    for pattern in _LEAVES:
        if (match := pattern.search(text)) and (day := _from_leaf(match.groupdict(), now)):
            return day
    for piece in pieces:
        if len(piece) < 24 and not times.unix(piece) and (at := times.parse(piece, now)):
            return Day(at, has_year=bool(_IS_RELATIVE.search(piece)))
    return None


def _from_leaf(parts: dict[str, str], now: datetime) -> Day | None:
    month = times.month(parts.get("month") or parts["name"])
    if "year" not in parts:
        at = times.parse(f"{month}-{parts['day']}", now)
        return Day(at, has_year=False) if at else None
    year = parts["year"] if len(parts["year"]) == 4 else f"20{parts['year']}"
    at = times.instant(f"{year}-{month}-{parts['day']}")
    return Day(at) if at and at < now + timedelta(days=2) else None


def published_column(header: str) -> int | None:
    """Which of a table's columns of dates is that of publication, by its header."""
    names = _DATE_COLUMN.findall(header)
    return next((n for n, name in enumerate(names) if _IS_PUBLISHED.search(name)), None)


def with_years(
    rows: Iterable[tuple[str, str, Day | None]], before: datetime | None
) -> Iterator[datetime | None]:
    """The dates of rows, each given with its address and the year of any heading above it.

    A date with no year takes its address's or its heading's, or else the latest that keeps the
    list in order. `before` is the last date of the page before.
    """
    for number, (url, heading, day) in enumerate(rows, 1):
        if day and not day.has_year:
            day = Day(_in_its_year(day.at, url, heading, before))
        if day and (before or number > PINNED):
            before = day.at
        yield day and day.at


def _in_its_year(at: datetime, url: str, heading: str, before: datetime | None) -> datetime:
    years = [int(year) for year, month in _YEAR_AND_MONTH.findall(url) if int(month) == at.month]
    years += [int(heading)] if heading else []
    for year in [*years, *range(at.year, 1990, -1)]:
        if earlier := times.instant(f"{year}-{at:%m-%d %H:%M}"):
            is_in_order = year in years or not before or earlier <= before + SLACK
            if is_in_order and earlier <= at:
                return earlier
    return at
