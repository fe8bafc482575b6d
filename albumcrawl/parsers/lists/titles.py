"""A row's whole title, without its date, its summary or its bullet."""

import re
from collections.abc import Iterator, Sequence

from selectolax.lexbor import LexborNode

from albumcrawl.parsers.articles import cues, leads
from albumcrawl.parsers.text import clean

MAX_LENGTH = 300
_LINES = frozenset({"br", "dd", "div", "dl", "dt", "li", "p", "td", "time", "tr", "ul"})
_NAMED = "h1, h2, h3, h4, h5, h6, [class*=tit i], [class*=headline i], [class~=bt], [class~=name]"
_DAY = r"(?:\d{2,4}[-/.年])?\d\d?[-/.月]\d\d?日?(?: \d\d?:\d\d(?::\d\d)?)?"
_ONLY_A_DATE = re.compile(rf"\W*(?:\w{{0,2}}(?:日期|时间)\W*)?(?:{_DAY}|\d{{4}}[-/.]\d\d)\W*")
_ENDS_IN_A_DATE = re.compile(rf"(?:\s|\s?[\[(（【])(?=\d{{4}}[-/.]|\d\d-){_DAY}[\])）】]?$")
_LABEL = re.compile(r"[\[【][^\]】]{1,12}[\]】]")
_BULLETS = "•·●▪■◆►▶>»・ "
_ACTION = re.compile(r"(?i)\W*(?:立即|点击|附件)?(?:下载|download|new|hot|置顶)\W*")


def read(links: Sequence[LexborNode], row: LexborNode) -> tuple[str, str]:
    """The title of a row with these links to its page, and as much of it as the row shows."""
    shown = next(filter(None, map(_shown, links)), None) or _shown(row)
    holders = [*links, row, *row.css("[title]")[:8]]
    given = (holder.attributes.get(name) for holder in holders for name in ("title", "aria-label"))
    lines = (line for value in given if value for line in re.split(r"\n|<br ?/?>", value))
    whole = (clean(re.sub(r"^\s*(?:文章)?标\s*题[:：]", "", line)) for line in lines)
    title = next((each for each in whole if _is_the_whole_of(each, shown)), shown)
    return title[:MAX_LENGTH], shown


def without_date(title: str) -> str:
    return _ENDS_IN_A_DATE.sub("", title).rstrip() or title


def _is_the_whole_of(given: str, shown: str) -> bool:
    """Whether an attribute has the title, which the row may cut, or show after a label."""
    whole, part = cues.letters(given), cues.letters(shown)
    if not (whole and part):
        return _says_something(given)
    if shown.endswith(("…", "..")):
        return part[-6:] in whole
    is_reworded = 2 * len(whole) > len(part) and leads.holds(given, shown)
    return whole.startswith(part) or is_reworded


def _shown(node: LexborNode) -> str:
    """An element's heading, or else the first of its lines that says something."""
    for holder in [*node.css(_NAMED)[:3], node]:
        lines = [line.lstrip(_BULLETS) for line in map(clean, "".join(_text(holder)).split("\0"))]
        if lines := list(filter(_says_something, lines)):
            lines = [line for line in lines if not _LABEL.fullmatch(line)] or lines
            return next(filter(_is_like_a_title, lines), lines[0])
    return ""


def _is_like_a_title(line: str) -> bool:
    """Whether it is longer than a section's name, and is no summary."""
    return 24 < len(line.encode()) < 300 and "。" not in line


def _says_something(line: str) -> bool:
    is_stock = _ONLY_A_DATE.fullmatch(line) or _ACTION.fullmatch(line) or line.isdecimal()
    return not is_stock and (len(line) > 12 or leads.has_own_words(line))


def _text(node: LexborNode, depth: int = 12) -> Iterator[str]:
    """The text, with a zero where a reader would see it break, and around a date."""
    for child in node.iter(include_text=True):
        if child.is_text_node:
            yield child.text_content or ""
        elif child.is_element_node and child.tag not in ("script", "style") and depth:
            text = "".join(_text(child, depth - 1))
            is_apart = child.tag in _LINES or _is_set_apart(child, text)
            yield f"\0{text}\0" if is_apart else text


def _is_set_apart(node: LexborNode, text: str) -> bool:
    """Whether an inline element is a field of the row, and no mere stress on some words."""
    is_a_field = node.tag in ("span", "a") and text.strip() and node.attributes.get("class")
    is_stressed = re.search(r"(?i)red|high|key|color", node.attributes.get("class") or "")
    is_a_date = _ONLY_A_DATE.fullmatch(clean(text)) or _ACTION.fullmatch(text)
    return bool((is_a_field and not is_stressed) or is_a_date or len(text) > 120)
