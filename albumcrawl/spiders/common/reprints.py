"""Decides whether one article is a reprint of another, and sketches texts to find candidates."""

import operator
import re
import struct
from array import array
from collections import defaultdict
from functools import cached_property, lru_cache
from zlib import crc32

from albumcrawl.utils import grams

#: Two texts that share 60% of their shingles meet in a band 99 times in 100.
BANDS, ROWS = 20, 3
#: The share of the shorter text, and of the longer, that reprints have in common.
OF_SHORTER, OF_LONGER = 0.7, 0.4
#: With this share of the longer in common, the rest is too little to be a report of its own.
NEARLY_ALL = 0.85
#: A text of fewer tokens, such as a caption, is read with its title. Fewer still say nothing.
SHORT, TOO_SHORT = 40, 16
#: Characters of a text that find its candidates, and that are then compared.
OPENING, COMPARED = 8000, 200_000
#: So many letters before a sum of money, or after it, name its place in a form.
PLACE = 4

_CJK = "\u3040-\u30ff\u4e00-\u9fff"
_PIECE, _IS_CJK = re.compile(rf"[{_CJK}]{{1,8}}|[^\W_{_CJK}]+"), re.compile(f"[{_CJK}]")
_FIGURE = r"[0-9][0-9,]{0,20}(?:\.[0-9]+)?"
_SUM = re.compile(
    rf"(?:[¥￥$]|金额|价[格款]?)[^\d.\n]{{0,8}}{_FIGURE}|{_FIGURE}(?=\s?[(（]?[万亿]?[美欧港]?元)"
)
_WORDLESS = re.compile(r"[\W\d]+")
_NUMBER_TOKEN = re.compile("[\ue000-\uefff]")


def tokens(text: str) -> str:
    """One character for each Chinese character, word or number. Punctuation is dropped."""
    return "".join(map(_token, _PIECE.findall(grams.fold(text))))


@lru_cache(maxsize=4096)
def _token(piece: str) -> str:
    if piece >= "\u3040" and _IS_CJK.match(piece):
        return piece
    return chr((0xE000 if piece.isdigit() else 0x3400) + crc32(piece.encode()) % 0x1000)


def _shingles(tokens: str) -> "array[int]":
    return grams.windows(tokens.encode("utf-16-le"), "Q", step=2)


class Text:
    def __init__(self, title: str, body: str) -> None:
        self._title, self._body = title[:OPENING], body
        self.opening = tokens(body[:OPENING])
        #: A notice that is only a file or a picture is told from others by little but a figure.
        self._says_nothing = len(self.opening) < TOO_SHORT
        if len(self.opening) < SHORT:
            self.opening = tokens(self._title) + self.opening

    @cached_property
    def tokens(self) -> str:
        return self.opening + tokens(self._body[OPENING:COMPARED])

    @cached_property
    def minhash(self) -> list[int]:
        """Empty for a text that is too short to be anyone's reprint."""
        from rensa import RMinHash

        if self._says_nothing:
            return []
        shingles = _shingles(self.opening)
        matrix = RMinHash.digest_matrix_from_flat_token_hashes(
            shingles, [0, len(shingles)], BANDS * ROWS, seed=1
        )
        return list(matrix.to_rows()[0])

    @property
    def sketch(self) -> bytes:
        """A byte of each MinHash value, which is enough for `likeness`."""
        return bytes(value % 251 for value in self.minhash)

    @property
    def bands(self) -> list[int]:
        """Numbers of which a reprint very likely has at least one, and other texts none."""
        rows = (self.minhash[start : start + ROWS] for start in range(0, len(self.minhash), ROWS))
        return [n << 32 | crc32(struct.pack(f"<{ROWS}I", *row)) for n, row in enumerate(rows)]

    def is_reprint_of(self, other: "Text") -> bool:
        if self._body == other._body and self.opening == other.opening:
            return True
        mine, theirs = set(_shingles(self.tokens)), set(_shingles(other.tokens))
        shared = mine & theirs
        shorter, longer = sorted([len(mine), len(theirs)])
        if not shared or len(shared) < max(OF_SHORTER * shorter, OF_LONGER * longer):
            return False
        (my_core, my_rest), (their_core, their_rest) = self._split(shared), other._split(shared)
        if _figures_differ(my_core, their_core) or _sums_differ(self._body, other._body):
            return False
        # Two short posts above one long footer: each headline is about what the other lacks.
        return len(shared) >= NEARLY_ALL * longer or not (
            self._is_about(my_rest, my_core) and other._is_about(their_rest, their_core)
        )

    def _split(self, shared: set[int]) -> tuple[str, str]:
        """The tokens from the first shared passage to the last, and those around them."""
        text = self.tokens
        marks = bytes(
            int.from_bytes(text[at : at + 4].encode("utf-16-le"), "little") in shared
            for at in range(len(text) - 3)
        )
        passage = b"\1" * 8
        start, end = max(marks.find(passage), 0), marks.rfind(passage) + len(passage) + 3
        return text[start:end], text[:start] + text[end:]

    def _is_about(self, this: str, rather_than: str) -> bool:
        title = tokens(self._title)
        pairs = list(map(operator.add, title, title[1:]))
        return sum(pair in this for pair in pairs) > sum(pair in rather_than for pair in pairs)


def _figures_differ(one: str, other: str) -> bool:
    """Whether these are one form filled in twice, as two days' market or weather reports are."""
    first, second = (set(_NUMBER_TOKEN.findall(text)) for text in (one, other))
    replaced = min(len(first - second), len(second - first))
    return replaced >= max(2, min(len(first), len(second)) / 4)


def _sums_differ(one: str, other: str) -> bool:
    """Whether each has a sum of money that the other lacks, in the same place of one form."""
    first, second = _sums(one), _sums(other)
    mine = {words for figure in first.keys() - second.keys() for words in first[figure]}
    return any(mine & second[figure] for figure in second.keys() - first.keys())


def _sums(text: str) -> dict[str, set[str]]:
    """The sums of money in a text, each with the words before it and those after it."""
    text, sums = grams.fold(text[:COMPARED]), defaultdict[str, set[str]](set)
    for found in _SUM.finditer(text):
        start, end = found.span()
        before, after = text[max(0, start - 30) : end], text[end : end + 30]
        places = _WORDLESS.sub("", before)[-PLACE:], _WORDLESS.sub("", after)[:PLACE]
        figure = str(float(re.sub(r"[^\d.]", "", found[0])))
        sums[figure].update(place for place in places if len(place) == PLACE)
    return sums


def likeness(sketch: bytes, other: bytes) -> float:
    """An estimate of the share of two texts' shingles that both have."""
    return int(sum(map(operator.eq, sketch, other))) / (BANDS * ROWS)
