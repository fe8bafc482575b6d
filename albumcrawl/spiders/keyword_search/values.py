"""Turns what a site sends for a field into a number, or into plain text."""

import html
import re
import unicodedata
from decimal import Decimal
from fractions import Fraction

_UNITS = {"万亿": 10**12, "亿": 10**8, "千万": 10**7, "百万": 10**6, "万": 10**4, "千": 1000}
_FIGURES = r"\d{1,60}(?:\.\d+)?(?:e[+-]\d\d?)?"
_UNIT = r" ?(?:万亿|亿|[千百]?万|千(?![克米瓦卡焦]))"  # 千克 and 千米 are units of their own
# A hyphen after a letter or a figure is no sign: "A-3". A number may have parts: "1亿2000万".
_NUMBER = re.compile(
    rf"(?P<sign>(?<![a-zA-Z\d-])[-−][¥$]?)?(?P<parts>(?:{_FIGURES}{_UNIT})+|{_FIGURES})"
)
_LARGEST_STORABLE = 2**63 - 1

_BREAKS = ("br", "hr", "p", "div", "li", "ul", "ol", "h1", "h2", "h3", "h4", "table", "tr", "td")
_MARKS = ("em", "strong", "b", "i", "u", "mark", "span", "font", "a", "sub", "sup", "small", "img")
_TAG = re.compile(
    rf"(?i)</?(?P<name>{'|'.join(_BREAKS + _MARKS)})"
    r"""(?P<attributes>(?:\s+[\w:-]+=(?:"[^"]*"|'[^']*'|[^\s"'<>]*))*)\s*/?>"""
)
#: These are markup even with no end tag: they have none, or a cut summary has lost it.
_SURE = ("br", "hr", "em")
_ENTITY = re.compile(r"&#?\w+;")


def number(text: str, scale: Decimal) -> int | float | str | None:
    """The first number in the text, times `scale`. One too long for MongoDB is kept as text."""
    text = unicodedata.normalize("NFKC", text).replace("萬", "万").replace("億", "亿")
    if not (match := _NUMBER.search(text.replace(",", ""))):
        return None
    parts = re.findall(rf"({_FIGURES}) ?(\D*)", match["parts"])
    value = Fraction(scale) * sum(Fraction(figures) * _UNITS.get(u, 1) for figures, u in parts)
    value = -value if match["sign"] else value
    if value.denominator > 1 or re.fullmatch(r"\d+\.\d+", match["parts"]):
        return float(value)
    return int(value) if abs(value) <= _LARGEST_STORABLE else str(value)


def without_markup(text: str) -> str:
    """Less the tags with which sites highlight words or lay out a text. `Vec<T>` stays whole."""
    ended = {tag["name"].lower() for tag in _TAG.finditer(text) if tag[0].startswith("</")}

    def replacement(tag: re.Match[str]) -> str:
        name = tag["name"].lower()
        if name in ended or name in _SURE or tag["attributes"]:
            return " " * (name in _BREAKS)
        return tag[0]

    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub(replacement, text))
