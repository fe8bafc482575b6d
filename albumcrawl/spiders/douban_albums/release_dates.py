"""Release dates as Douban's users type them."""

import re
import unicodedata
from datetime import date
from functools import lru_cache

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH_NAME = re.compile(rf"(?<![a-z])({'|'.join(_MONTHS)})[a-z]*")
_COMPACT = re.compile(r"\b((?:19|20)\d\d)(\d\d)(\d\d)?\b")


@lru_cache(maxsize=4096)  # many albums share a date
def normalise(text: str) -> str | None:
    """`2004`, `2004-04` or `2004-04-26`: as much as the text says beyond doubt."""
    text = _COMPACT.sub(r"\1-\2-\3", unicodedata.normalize("NFKC", text).lower())
    numbers = re.findall(r"\d+", text)
    years = [i for i, n in enumerate(numbers) if len(n) == 4 and 1850 <= int(n) <= 2100]
    if not years:
        return None
    at = years[0]
    year = int(numbers[at])
    before = [int(n) for n in numbers[:at] if len(n) <= 2]
    after = [int(n) for n in numbers[at + 1 : years[1] if years[1:] else None][:2] if len(n) <= 2]
    if name := _MONTH_NAME.search(text):
        parts = [_MONTHS.index(name[1]) + 1, *(before or after)[:1]]
    elif len(before) == 2:
        # 01.03.2004 is March in Berlin and January in Boston.
        low, high = sorted(before)
        parts = [low, high] if high > 12 or low == high else []
    else:
        parts = before if len(before) == 1 else after
    while parts and not _exists(year, *parts):
        parts.pop()
    return "-".join([str(year), *(f"{part:02}" for part in parts)])


def _exists(year: int, month: int, day: int = 1) -> bool:
    try:
        date(year, month, day)
    except ValueError:
        return False
    return True
