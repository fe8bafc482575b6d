"""Escapes endless URL spaces: pages of one shape stop being fetched once they give nothing new."""

import re
from collections import Counter
from urllib.parse import urlsplit

from albumcrawl.links import Budget
from albumcrawl.utils import urls

MAX_DEPTH, MAX_REPEATS = 12, 2
#: Traps that invent folder or parameter names make a new shape each time, but one family.
SHAPES_A_FAMILY = 5
_FORMS = ((r"\d+", "9"), (r"[\d_.-]+", "9-9"), (r"(?=.*\d)[0-9a-fA-F-]{16,}", "id"))


def _form(segment: str) -> str:
    stem = re.sub(r"\.[a-z]{2,5}$", "", segment)
    form = next((form for pattern, form in _FORMS if re.fullmatch(pattern, stem)), "*")
    return form + segment.removeprefix(stem)


def shape(url: str) -> str:
    """`https://a.cn/cal/2020/x.html?day=1` gives `a.cn/cal/9/*.html?day`."""
    parts = urlsplit(url)
    segments = [segment for segment in parts.path.split("/") if segment]
    forms = list(map(_form, segments))
    keys = {re.sub(r"\d+", "9", pair.partition("=")[0]) for pair in parts.query.split("&") if pair}
    if segments and (segments[1:] or keys) and re.fullmatch(r"[A-Za-z_.-]{1,20}", segments[0]):
        forms[0] = segments[0]  # a section of the site
    query = f"?{'&'.join(sorted(keys))}" if keys else ""
    return f"{parts.netloc.removeprefix('www.')}/{'/'.join(forms)}{query}"[:200]


def names(url: str) -> tuple[str, str]:
    """The budgets of the URL's shape and of its family: the site, the depth, and any query."""
    parts = urlsplit(url)
    site = urls.registered_domain(parts.hostname or "")
    depth = parts.path.rstrip("/").count("/")
    return shape(url), f"{site}:{parts.port} {depth}{'?' if parts.query else ''}"


def budgets(url: str, limit: int) -> list[Budget]:
    segments = [segment for segment in urlsplit(url).path.split("/") if segment]
    repeats = Counter(segment for segment in segments if not segment.isdigit())
    if len(segments) > MAX_DEPTH or max(repeats.values(), default=0) > MAX_REPEATS:
        return [Budget("never", 0, "trap: the path repeats itself or is too deep")]
    own, family = names(url)
    return [
        Budget(own, limit, f"trap: nothing new under {own}"),
        Budget(family, limit * SHAPES_A_FAMILY, "trap: nothing new at this depth"),
    ]
