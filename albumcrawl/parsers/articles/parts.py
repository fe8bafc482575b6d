"""The pages of a long article: how they link to each other, and how they are joined."""

import re
from dataclasses import replace
from typing import NamedTuple

from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.articles.page import Page

MAX_PARTS = 100
_NUMBER = re.compile(
    r"(?i)[_-]p?(\d{1,3})(?=(?:\.\w+|/)?$)|/(?:page/)?(\d{1,2})/?$"
    r"|[?&](?:page\w{0,5}|p|pn|pg|cpage)=(\d{1,3})(?=&|$)"
)
_MAY_TURN_A_PAGE = re.compile(r"[\d页頁]|[Nn](?:ext|EXT)|[Pp](?:rev|REV)")
_NEXT = re.compile(r"(?i)下一?[页頁]|后一?页|next(?:page)?")
_PREVIOUS = re.compile(r"(?i)上一?[页頁]|前一?页|prev(?:ious)?(?:page)?")
_PAGE = re.compile(r"(?i)(?:第|page)?(\d{1,3})[页頁]?|[首尾末][页頁]")
_PART_IN_TITLE = re.compile(
    r"(?i)[(（\[【]\s*\d+(?:/\d+)?\s*[)）\]】]|第\s*\w{1,3}\s*[页頁]|page \d+"
)


class Pager(NamedTuple):
    """Where a page's links to its own other pages lead."""

    #: Set if the page is a later one.
    first: str | None = None
    next: str | None = None
    #: The later pages, where their addresses leave no doubt.
    others: frozenset[str] = frozenset()


def _split(url: str) -> tuple[str, int | None]:
    """An address without its page number, and that number."""
    if not (match := _NUMBER.search(url)):
        return _stem(url), None
    return _stem(url[: match.start()] + url[match.end() :]), int(match[match.lastindex or 0])


def _stem(url: str) -> str:
    return re.sub(r"/index\.\w+$", "", url).replace("&", "?").rstrip("/")


def pager(page: Page) -> Pager:
    whole, (stem, own) = _stem(page.url), _split(page.url)
    first = following = None
    others = set()
    for link, text, _, _ in page.links:
        if len(text.strip()) > 16 or not _MAY_TURN_A_PAGE.search(text):
            continue
        text = cues.letters(text)
        numbered, is_next = _PAGE.fullmatch(text), _NEXT.fullmatch(text)
        is_back = text in ("1", "第1页", "首页") or _PREVIOUS.fullmatch(text)
        if not (numbered or is_next or is_back):
            continue
        if not (url := page.resolve(link)) or url == page.url:
            continue
        its_stem, number = _split(url)
        if number is not None and its_stem == whole:  # a.html leads to a_2.html, or to a_1.html
            others.add(url)
            if number <= 2 and (is_next or text.strip("第页") == "2"):
                following = url
        elif own is not None and _stem(url) == stem and text != "首页":
            first = url if is_back else first
        elif own is not None and its_stem == stem and text != "next":
            if number == own + 1 and (is_next or numbered):
                following = url
            elif number == 1 and is_back and text != "首页":
                first = first or url
    return Pager(first, following, frozenset(others))


def is_continued_by(article: Article, part: Article, page: Page) -> bool:
    """Whether `part`, on `page`, goes on with the article, and has no headline of its own."""
    one, other = (cues.letters(_PART_IN_TITLE.sub("", each.title)) for each in (article, part))
    if one == other or (len(one) > 5 and one in other):
        return True
    if page.title.count(article.title) and part.title not in page.title:
        return True  # what was taken for its headline is a heading within the article
    has_headline = part.title in page.title or page.tree.css_first("h1") is not None
    return not (has_headline or part.published)


def joined(article: Article, part: Article) -> Article:
    """Paragraphs that each page repeats, such as a summary, are kept once."""
    known = set(article.text.splitlines())
    lines = [line for line in part.text.splitlines() if line not in known or len(line) < 20]
    if known.issuperset(lines):  # only its comments are paged
        return article
    return replace(
        article,
        text="\n".join([article.text, *lines]),
        images=list(dict.fromkeys([*article.images, *part.images])),
        attachments=list({a["url"]: a for a in [*article.attachments, *part.attachments]}.values()),
        parts=[*article.parts, part.url],
        is_partial=article.is_partial or part.is_partial,
    )
