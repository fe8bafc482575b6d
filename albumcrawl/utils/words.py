"""Finds a word in a text as a reader would.

Case, width and traditional forms make no difference, nor do invisible characters, or a stray space
beside a Chinese character. A spelt word or a number matches only whole.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

from albumcrawl.utils import grams

_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_SPACES = " \t\u00a0\u2002\u2003\u2009\u202f\u3000"
_LETTERS, _DIGITS = "a-zà-öø-ɏͰ-ԯａ-ｚ", "0-9０-９"
_CHINESE = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


@cache
def _plain_forms() -> dict[int, str]:
    """The simplified form of each traditional character, and ASCII for full-width ones."""
    from opencc import OpenCC

    characters = list(map(chr, range(0x3400, 0xA000)))
    simplified = OpenCC("t2s").convert("\n".join(characters)).split("\n")
    forms = {ord(old): new for old, new in zip(characters, simplified, strict=True) if old != new}
    return forms | {ord(c) + grams.WIDE: c for c in "0123456789abcdefghijklmnopqrstuvwxyz"}


@cache
def _other_forms() -> dict[str, str]:
    forms = defaultdict[str, str](str)
    for other, plain in _plain_forms().items():
        forms[plain] += chr(other)
    return dict(forms)


@cache
def _squeezing() -> str:
    """What each character becomes, by its number. `translate` is slower with a dictionary."""
    forms = _plain_forms() | dict.fromkeys(map(ord, f"{_INVISIBLE}{_SPACES}\r\n"), " ")
    return "".join(forms.get(number, chr(number)) for number in range(2**16))


def squeeze(text: str) -> str:
    """The text in its plainest form, with no spaces. It holds all its words' squeezed forms."""
    return text.lower().translate(_squeezing()).replace(" ", "")


class Word:
    """A word or a phrase."""

    def __init__(self, text: str) -> None:
        self.text, self.squeezed = text, squeeze(text)

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern(), re.IGNORECASE)

    def pattern(self, spaces: str = _SPACES) -> str:
        """A pattern for Python or MongoDB, to be used with case ignored."""
        pattern = last = ""
        for piece in filter(None, map(squeeze, self.text.split())):
            for number, character in enumerate(piece):
                if last and _CHINESE.search(last + character):
                    pattern += f"[{_INVISIBLE}{spaces}]*"
                elif last:
                    pattern += f"[{_INVISIBLE}]*" if number else f"[{_INVISIBLE}{spaces}]+"
                pattern += f"[{re.escape(character)}{_other_forms().get(character, '')}]"
                last = character
        if kind := _kind(self.squeezed[:1]):
            pattern = f"(?<![{kind}])(?<![{kind}]\u00ad){pattern}"
        if kind := _kind(last):
            pattern += f"(?!\u00ad?[{kind}])"
        return pattern


def _kind(character: str) -> str | None:
    """The characters that would make a longer word or number with this one."""
    return next((kind for kind in (_LETTERS, _DIGITS) if re.match(f"[{kind}]", character)), None)


class Text:
    """Texts in which many words can be looked for quickly."""

    def __init__(self, *parts: str | None) -> None:
        self._text = "\n".join(filter(None, parts))
        self.squeezed = squeeze(self._text)

    def __contains__(self, word: Word) -> bool:
        return word.squeezed in self.squeezed and word.regex.search(self._text) is not None


def unwrapped(text: str | None) -> str:
    """A file's text on one line, since a PDF breaks its lines anywhere."""
    return (text or "").replace("\r", "").replace("\n", " ")


_word = lru_cache(maxsize=4096)(Word)


def holds_any(words: Sequence[str], *texts: str | None) -> bool:
    """Whether the texts have one of the words. With no words, all do."""
    return not words or any(map(Text(*texts).__contains__, map(_word, words)))
