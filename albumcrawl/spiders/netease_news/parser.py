"""NetEase News: the old ranking pages, today's lists, and its article layouts."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from selectolax.lexbor import LexborNode

from albumcrawl.errors import UnknownLayout
from albumcrawl.parsers import times
from albumcrawl.parsers.text import attribute_of, clean, document, text_of, texts_of
from albumcrawl.utils import urls

HOST = "news.163.com"
HOME = f"https://{HOST}/"
RANK = f"https://{HOST}/rank/"
HEADLINES = f"https://{HOST}/special/cm_yaowen20200213{{}}/"
HOT_FLOW = "https://m.163.com/fe/api/hot/news/flow"

#: The fields of a `Ranking`, less its snapshot.
Entry = dict[str, Any]

_COUNT_KINDS: dict[str, Literal["clicks", "comments"]] = {
    "点击": "clicks",
    "跟贴": "comments",
    "跟帖": "comments",
    "评论": "comments",
}


def categories(html: str, url: str) -> dict[str, str]:
    """Each category's page, by its name."""
    links = document(html).css("div.subNav a[href]")
    found = {clean(a.text()): urls.absolute(a.attributes["href"] or "", url) for a in links}
    return {name: address for name, address in found.items() if name and address}


def tables(html: str, url: str, category: str | None = None) -> Iterator[Entry]:
    """Every table's rows. `category` is the page's own, if it is about one."""
    page, periods = document(html), list[str]()
    one_category = category and len(page.css(".titleBar")) < 2
    board = None
    for node in page.css(".titleBar, .title-tab, table"):
        if node.tag != "table":
            heading = text_of(node, "h2")
            if "title-tab" in (node.attributes["class"] or ""):
                board, periods = heading, texts_of(node, "li")
            elif not one_category:
                category = heading
        elif category and node.css_first("th"):
            column = texts_of(node, "th")[1:2] or [""]
            kind = next((kind for word, kind in _COUNT_KINDS.items() if word in column[0]), None)
            place = {"category": category, "board": board, "count_kind": kind}
            place |= {
                "period": periods.pop(0) if periods else None,
                "count_column": column[0] or None,
            }
            rows = [row for row in node.css("tr") if row.css_first("td a")]
            yield from _entries(rows, url, "td span, td.rank", "td:nth-child(2)", place)


def hot_list(html: str, url: str) -> Iterator[Entry]:
    """The home page's list. It does not say what its numbers count."""
    rows = document(html).css("div.mod_hot_rank li")
    place = {"category": "热点排行", "board": "热点排行", "period": None}
    return _entries(rows, url, "em", "span", place)


def _entries(
    rows: list[LexborNode], url: str, rank: str, count: str, place: Entry
) -> Iterator[Entry]:
    for position, row in enumerate(rows, 1):
        if address := urls.absolute(attribute_of(row, "a[href]", "href") or "about:", url):
            yield place | {
                "rank": _number(text_of(row, rank)) or position,
                "title": re.sub(r"\s*\n\s*", " ", row.css("a[href]")[0].text().strip()) or None,
                "url": address,
                "count": _number(text_of(row, count)),
            }


def _number(text: object) -> int | None:
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?)(万?)", str(text).replace(",", ""))
    return round(float(match[1]) * (10_000 if match[2] else 1)) if match else None


def headlines(text: str, ranks_before: int) -> Iterator[Entry]:
    """One page of the JSONP list of main stories."""
    stories = _json(text.strip().removeprefix("data_callback(").rstrip("; \n").removesuffix(")"))
    for entry, story in _stories(stories, "要闻", "docurl", ranks_before):
        when = re.sub(r"^(\d\d)/(\d\d)/(\d{4})", r"\3-\1-\2", str(story.get("time")))
        count = _number(story.get("tienum"))
        kind = None if count is None else "comments"
        yield entry | {"count": count, "count_kind": kind, "published": times.instant(when)}


def hot_flow(text: str) -> Iterator[Entry]:
    data = _json(text)
    stories = (
        isinstance(data, dict) and isinstance(data.get("data"), dict) and data["data"].get("list")
    )
    for entry, story in _stories(stories, "热闻", "url", 0):
        when = story.get("ptime") or story.get("publishTime")
        yield entry | {"published": times.instant(str(when))}


def _json(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        raise UnknownLayout("unknown layout: not a JSON list") from None


def _stories(
    stories: Any, category: str, url_key: str, before: int
) -> Iterator[tuple[Entry, Entry]]:
    if not isinstance(stories, list):
        raise UnknownLayout("unknown layout: no list of stories")
    for rank, story in enumerate(stories, before + 1):
        if isinstance(story, dict) and (url := urls.absolute(str(story.get(url_key) or ""))):
            title, source = (
                clean(str(story.get(key) or "")) or None for key in ("title", "source")
            )
            entry = {"category": category, "board": category, "period": None, "rank": rank}
            yield entry | {"title": title, "url": url, "source": source}, story
