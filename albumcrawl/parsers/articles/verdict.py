"""Judges whether a page is an article, or a list, a product, a form or the like."""

import re
from collections import Counter
from math import log1p
from urllib.parse import unquote, urlsplit

from albumcrawl.parsers.articles import cues, genre
from albumcrawl.parsers.articles.body import Body
from albumcrawl.parsers.articles.dates import Choice, Dated
from albumcrawl.parsers.articles.headline import Headline
from albumcrawl.parsers.articles.layout import HEADINGS
from albumcrawl.parsers.articles.model import Features, Model
from albumcrawl.parsers.articles.page import Page

#: The least chance of a page that is stored. A lost article is worse than a stray page.
ACCEPT = 0.4
MIN_UNDATED_BYTES = 100
_INDEX_URL = re.compile(
    r"(?i)/(?:tags?|categor(?:y|ies)"
    r"|authors?)(?:/[^/.]+){0,2}/?$(?<!\d{3})(?<!\d{3}/)|/archives?/?$"
    r"|/page/\d+/?$|^(?:/[a-z]+)?/(?:19|20)\d\d/\d\d?(?:/\d\d?)?/?$"
    r"|/(?:list|index)[-_]\d{1,3}\.\w+$"
)
_INDEX_TITLE = re.compile(
    r"(?i)\b(?:tag(?:s|ged)?|categor(?:y|ies)|archives?|page \d+|search results?)\b"
    r"|标签|分类|归档|列表|首页|第 ?\d+ ?页|搜索结果"
)


def accepts(found: Features, model: Model) -> bool:
    """Mostly links, legal notes alone, a few undated words or a blog's front page are none."""
    is_furniture = (
        found["text linked"] > (0.5 if found["text dated"] > 0.5 else 0.75)
        or found["text legal"] > 0.8
    )
    is_a_notice = found["size"] < log1p(MIN_UNDATED_BYTES) and not found["days"]
    is_a_front_page = found["url is root"] and found["days"] > log1p(2)
    return not (is_furniture or is_a_notice or is_a_front_page) and model.chance(found) > ACCEPT


def features(
    page: Page, headline: Headline, body: Body, dates: list[Dated], date: Choice
) -> Features:
    blocks, at = page.layout.blocks, max(0, headline.position)
    kept = [blocks[index] for index in body.kept]
    first, last = body.kept[0], body.kept[-1]
    span = blocks[min(at, first) : max(last + 1, body.container.end)][:400]
    size = sum(block.size for block in kept)
    prose = sum(block.prose for block in kept)
    paths = Counter[int]()
    for block in kept:
        paths[block.box.path] += block.size
    best_date, date_chance, _ = date
    # A headline that is styled like other linked headings is one entry of a list.
    siblings = [block for block in blocks if block.box.path == blocks[at].box.path]
    teasers = sum(block.linked > 0.7 and block.box.tag in HEADINGS for block in span)
    found: Features = {
        "size": log1p(size),
        "prose": log1p(prose),
        "paragraphs": log1p(sum(block.prose > 150 for block in kept)),
        "block size": log1p(size / len(kept)),
        "prose density": prose / size,
        "text linked": sum(block.size * block.linked for block in kept) / size,
        "text dated": sum(block.is_dated for block in kept) / len(kept),
        "text legal": sum(b.size for b in kept[:3] if cues.phrase(b.text) == "legal") / size,
        "share of page": size / sum(block.size for block in blocks),
        "share of prose": prose / (sum(block.prose for block in blocks) + 1),
        "share of span": min(1, size / sum(block.size for block in span)),
        "span linked": sum(block.linked for block in span) / len(span),
        "links below": sum(block.linked > 0.5 for block in blocks[at + 1 : at + 13]) / 12,
        "page blocks": log1p(len(blocks)),
        "main path": max(paths.values()) / size,
        "paths": log1p(len(paths)),
        "holders": log1p(len({block.box.parent for block in kept if block.prose > 90})),
        "headings": sum(block.box.tag in HEADINGS for block in kept) / len(kept),
        "has code": any(block.box.tag == "pre" for block in kept),
        "cut off": sum(b.text.endswith(("...", "…", "…]")) for b in span) / len(span),
        "teasers": log1p(teasers),
        "teasers a size": min(3, 500 * teasers / size),
        "container chance": body.chance,
        "headline chance": headline.chance,
        "headline size": log1p(len(headline.text.encode())),
        "headline linked": blocks[at].linked,
        "headline siblings": log1p(len(siblings) - 1),
        "headline is title": headline.features.get("is shown title", 0),
        "blocks to text": log1p(abs(first - at)),
        "date chance": date_chance,
        "date by headline": bool(best_date and best_date.features.get("agrees: is by headline")),
        "date is one of many": best_date.features.get("alike", 0) if best_date else 0,
        "date is published": bool(best_date and best_date.features.get("agrees: published")),
        "days": log1p(len({dated.found.at.date() for dated in dates})),
        "dated lines": log1p(sum(block.is_dated for block in span)),
        "dated lines a size": min(3, 200 * max(0, sum(b.is_dated for b in span) - 2) / size),
        "links a size": min(3, 200 * max(0, sum(b.linked > 0.7 for b in span) - 2) / size),
        "index title": _INDEX_TITLE.search(page.title or headline.text) is not None,
    }
    return found | _declared(page) | _address(page.url) | genre.features(page, headline, body.kept)


def _declared(page: Page) -> Features:
    kinds = " ".join(str(thing.get("@type")) for thing in page.things)
    return {
        "ld author": page.declared("author") is not None,
        "ld article": "Article" in kinds or "Posting" in kinds,
        "meta author": "author" in page.metas or "article:author" in page.metas,
    }


def _address(url: str) -> Features:
    parts = urlsplit(url)
    path = re.sub(r"/(?:index|default)\.\w+$", "/", unquote(parts.path))
    leaf = path.strip("/").rpartition("/")[2]
    return {
        "url is root": path == "/" and not parts.query and not parts.fragment,
        "url is index": is_index(url),
        "url is year": re.search(r"/(?:19|20)\d\d/?$", path) is not None,
        "url words": log1p(len(re.findall(r"[-_]|[一-鿿]{2}", leaf))),
        "url has id": re.search(r"\d{5}", f"{leaf} {parts.query}") is not None,
        "url has year": re.search(r"/20\d\d.*/.", path) is not None,
    }


def is_index(url: str) -> bool:
    """Whether an address has the shape of a tag's, a month's or a list's later page."""
    return _INDEX_URL.search(re.sub(r"/index\.\w+$", "/", urlsplit(url).path)) is not None
