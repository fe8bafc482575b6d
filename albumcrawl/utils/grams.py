"""Text as runs of a few characters, for indexes that depend on no segmenter."""

import re
from array import array

#: From an ASCII character to its full-width form.
WIDE = 0xFEE0
_WIDE_LETTER = re.compile("[０-９ａ-ｚ]")


def fold(text: str) -> str:
    """In lower case, with full-width letters and digits as ASCII."""
    return _WIDE_LETTER.sub(lambda found: chr(ord(found[0]) - WIDE), text.casefold())


def windows(data: bytes, typecode: str, step: int) -> "array[int]":
    """The integer that starts at every `step`th byte, in no order. No Python loop reads them."""
    found = array(typecode)
    for start in range(0, min(found.itemsize, len(data)), step):
        found.frombytes(data[start : len(data) - (len(data) - start) % found.itemsize])
    return found


def overlap(one: str, other: str) -> float:
    """The share of the shorter text's runs of eight bytes that the other has too."""
    if one == other:
        return 1
    first, second = (set(windows(text.encode(errors="replace"), "Q", 1)) for text in (one, other))
    return len(first & second) / max(1, min(len(first), len(second)))
