"""Numbers, times and text as the commands print them."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

_NO_TEXT = re.compile(r"[\s\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]+")


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that no terminal obeys them."""
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)


def line(text: str) -> str:
    """A page's words on one line, with nothing in them that XML or a reader would choke on."""
    return _NO_TEXT.sub(" ", text)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.{1 if seconds < 10 * size else 0}f} {unit}"
    return f"{max(0, seconds):.0f} s"


def rate(pages_a_second: float) -> str:
    if pages_a_second >= 2:
        return f"{pages_a_second:,.0f} pages/s"
    return f"{pages_a_second * 60:.0f} pages/min"


def counts(numbers: Mapping[str, int]) -> str:
    """`20 albums, 3 rankings`, leaving out the zeros."""
    return ", ".join(f"{number:,} {name}" for name, number in numbers.items() if number)


def at_most(lines: Sequence[str], most: int, where: str = "") -> list[str]:
    """The first lines, and one that counts the rest and says `where` they are."""
    rest = len(lines) - most
    return [*lines[:most], f"And {rest:,} more. {where}".rstrip()] if rest > 0 else list(lines)


def pending(pages: int) -> str:
    return "1 page is pending" if pages == 1 else f"{pages:,} pages are pending"


def span(seconds: float) -> str:
    """Exactly, in the largest unit that can: `90s`, `30m`, `1d`."""
    units = (("d", 86400), ("h", 3600), ("m", 60))
    unit, size = next(((unit, size) for unit, size in units if not seconds % size), ("s", 1))
    return f"{seconds / size:g}{unit}"


def minute(instant: datetime) -> str:
    return f"{instant.astimezone():%Y-%m-%d %H:%M}"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Columns that line up in a terminal, where a Chinese character takes two places."""
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([*map(set_cell_size, row[:-1], widths), row[-1]]) for row in rows)


def stories(count: int) -> str:
    return "1 story" if count == 1 else f"{count:,} stories"
