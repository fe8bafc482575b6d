"""Turns the bytes of a user's file into text, where a wrong guess would go unnoticed.

A few words in GBK can be valid UTF-8, and Big5 and Windows-1252 are mostly valid GBK.
"""

import re
from collections.abc import Callable, Sequence

from w3lib.encoding import html_body_declared_encoding, html_to_unicode, read_bom

#: So many characters are enough to tell.
_SAMPLE = 20_000
_NOT_ASCII = r"[^\0-\x7f]"
#: Windows has a code page for each group of alphabets. A real word fits into one.
_ALPHABETS = [f"cp{number}" for number in range(1250, 1259)]


def decode(data: bytes) -> str:
    """Raises `ValueError`, with the cause, if it cannot be read or would be misread."""
    # As a browser would read it on a Chinese site: by its BOM, as UTF-8 if it can be, else GBK.
    encoding, text = html_to_unicode(None, data, url="https://example.cn/")
    if re.search("[\0\ufffd]", text):
        raise ValueError("is not text in UTF-8, UTF-16 or GBK")
    if text.isascii() or read_bom(data)[0] or html_body_declared_encoding(data):
        return text
    sample = text[:_SAMPLE]
    if encoding == "utf-8" and _is_garbled(sample):
        return _read_as(data, "gb2312") or text
    is_a_guess = encoding in _ALPHABETS and encoding != "cp1252"
    if is_a_guess or (encoding == "gbk" and _is_western(sample)):
        raise ValueError("seems to be in Windows-1252 or the like")
    if encoding == "gbk" and _usual_share(_read_as(data, "cp950")) > max(0.8, _usual_share(text)):
        raise ValueError("seems to be in Big5")
    return text


def _read_as(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeError:
        return ""


def _share(test: Callable[[str], bool], parts: Sequence[str]) -> float:
    return sum(map(test, parts)) / max(1, len(parts))


def _is_garbled(text: str) -> bool:
    """Whether it has no Chinese, and most of its words fit no alphabet, as "оƬ" for 芯片."""

    def fits(word: str) -> bool:
        return any(len(word.encode(page, "ignore")) == len(word) for page in _ALPHABETS)

    return max(text) < "\u0800" and _share(fits, re.findall(f"{_NOT_ASCII}+", text)) < 0.5


def _is_western(text: str) -> bool:
    """Whether most of its Chinese is rare characters in Latin words, as "Bj鰎k" for "Björk"."""
    in_words = re.findall(f"(?<=[A-Za-z]){_NOT_ASCII}|{_NOT_ASCII}(?=[a-z])", text)
    rare = [each for each in in_words if each >= "\u3400" and not _is_simplified(each)]
    return 2 * len(rare) > len(re.findall(_NOT_ASCII, text))


def _usual_share(text: str) -> float:
    characters = re.findall(_NOT_ASCII, text[:_SAMPLE])
    return _share(lambda each: _is_simplified(each) or _is_traditional(each), characters)


def _is_simplified(character: str) -> bool:
    """Whether it is punctuation, pinyin, or one of the 3,755 usual characters of GB 2312."""
    code = character.encode("gb2312", "ignore")
    return b"\xa1" <= code < b"\xa4" or b"\xa8" <= code < b"\xa8\xbb" or b"\xb0" <= code < b"\xd8"


def _is_traditional(character: str) -> bool:
    """Whether it is one of the 5,401 usual characters of Big5."""
    return b"\xa4\x40" <= character.encode("big5", "ignore") <= b"\xc6\x7e"
