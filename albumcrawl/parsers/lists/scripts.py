"""The pagers that publishing systems write by script. Each is read from the script's own values."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Family(NamedTuple):
    """A kind of script. Its patterns must all be found, and together name its values."""

    patterns: tuple[str, ...]
    #: The number of its first page, which has none in its address.
    first: int


class Found(NamedTuple):
    #: The index of the script that writes the pager.
    script: int
    #: As the script would write it.
    next: str | None
    has_more: bool


def _number(name: str) -> str:
    return rf"""\s*(?:parseInt\()?["']?(?P<{name}>\d{{1,6}})["']?\)?\s*"""


def _word(name: str) -> str:
    return rf"""\s*["'](?P<{name}>[\w./-]{{1,200}})["']\s*"""


_COUNT, _CURRENT, _STEM, _SUFFIX = _number("count"), _number("at"), _word("stem"), _word("suffix")
_ARGUMENTS = f"{_COUNT},{_CURRENT},{_STEM},{_SUFFIX}"
_FAMILIES = (
    # createPageHTML(25, 0, "index", "html")
    Family((rf"[Pp]age\w*\({_ARGUMENTS}",), first=0),
    # createPageHTML('page_div', 31, 1, 'list', 'shtml', 611)
    Family((rf"""[Pp]age\w*\(\s*["'][^"']*["']\s*,{_ARGUMENTS}""",), first=1),
    # Pager({size: 15, current: 0, prefix: 'index', suffix: 'html'})
    Family(
        tuple(
            rf"Pager\(\s*\{{[^{{}}]{{0,300}}?\b{key}\s*:{value}"
            for key, value in (
                ("size", _COUNT),
                ("current", _CURRENT),
                ("prefix", _STEM),
                ("suffix", _SUFFIX),
            )
        ),
        first=0,
    ),
    # var currentPage = 0; var countPage = 8; … "index" + "_" + nextPage + "." + "html"
    Family(
        (
            rf"\bcurrentPage\s*={_CURRENT}",
            rf"\bcountPage\s*={_COUNT}",
            r"""(?<![\w-])(?P<stem>[\w-]{1,60}?)(?:["']\s*\+\s*["'])?_["']\s*\+[^+]{1,30}(?:\+\s*1\s*\))?"""
            r"""\s*\+\s*["']\.(?:["']\s*\+\s*["'])?(?P<suffix>[a-z]{3,5})\b""",
        ),
        first=0,
    ),
)
#: Pagers that fetch their rows from elsewhere. All that they tell us is that there are more.
_COUNTED = rf"(?i)\b(?:total_?pages?|page_?count|count_?page)[\"']?\s*[:=]{_COUNT}|<nextgroup>"
_MAY_PAGE = re.compile(r"[Pp]age|<nextgroup>")


def read(scripts: Sequence[str], url: str, number: int) -> Found | None:
    """What the scripts of a walk's `number`th page say of later ones. None if none is a pager."""
    texts = {index: text for index, text in enumerate(scripts) if _MAY_PAGE.search(text)}
    for family in _FAMILIES:
        found = [_search(pattern, texts) for pattern in family.patterns]
        if len(matches := list(filter(None, found))) == len(found):
            values = {
                name: value for _, match in matches for name, value in match.groupdict().items()
            }
            following = _following(family, values, url, number)
            return Found(matches[-1][0], following, following is not None)
    if counted := _search(_COUNTED, texts):
        return Found(counted[0], None, int(counted[1]["count"] or 2) > 1)
    return None


def _search(pattern: str, texts: Mapping[int, str]) -> tuple[int, re.Match[str]] | None:
    matches = ((index, re.search(pattern, text)) for index, text in texts.items())
    return next(((index, match) for index, match in matches if match), None)


def _following(family: Family, values: dict[str, str], url: str, number: int) -> str | None:
    stem, suffix, at = values["stem"], values["suffix"].lstrip("."), int(values["at"])
    # Sites vary a family's first number, so it counts only if the walk began on a later page.
    began_later = number == 1 and re.search(rf"_\d+\.{re.escape(suffix)}", url)
    first = at + 1 - number if at + 1 - number in (0, 1) and not began_later else family.first
    return f"{stem}_{at + 1}.{suffix}" if at + 1 - first < int(values["count"]) else None
