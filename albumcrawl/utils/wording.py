"""Numbers, times and text as the commands print them."""

import re
from collections.abc import Mapping, Sequence


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that no terminal obeys them."""
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)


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
