"""The pages with which Douban refuses us, or says that it has no such thing."""

import re

from selectolax.lexbor import LexborHTMLParser

from albumcrawl.errors import Gone, PageEnd, UnknownLayout
from albumcrawl.parsers.text import clean, document, json_in, text_of
from albumcrawl.utils import urls

#: A row of a tag or a chart, of a 豆列, and of a collection.
TABLE_ROW, DOULIST_ROW, COLLECTION_ROW = "tr.item", ".doulist-item", ".grid-view .item"
NEXT_PAGE = ".paginator .next a"

_BLOCK_ADDRESS = re.compile(r"^https?://(sec|accounts)\.douban\.com/|/misc/sorry|/accounts/login")
_GONE_WORDS = ("页面不存在", "条目不存在", "豆瓣不收录", "根据相关法律法规")
_BLOCK_WORDS = ("异常请求", "像机器人程序")


def search_data(html: str) -> dict[str, object] | None:
    """The JSON from which a search page draws its results."""
    data = json_in(html.partition("window.__DATA__")[2])
    return data if isinstance(data, dict) and "items" in data else None


def block_address(url: str) -> str | None:
    return f"a redirect to {urls.netloc(url)}" if _BLOCK_ADDRESS.search(url) else None


def block_page(html: str) -> str | None:
    """What kind of refusal this page is, if it is one. Titles and reviews may hold any words."""
    if "window.__DATA__" in html:
        error = str((search_data(html) or {}).get("error_info"))
        return "a search that says we ask too often" if "频繁" in error else None
    page = document(html)
    if page.css_first(f"#info, {TABLE_ROW}, {DOULIST_ROW}, {COLLECTION_ROW}"):
        return None
    if page.css_first(NEXT_PAGE):
        return "a list with a next page and no rows"
    if page.css_first("form#sec, form[action*='sorry'], #captcha_image"):
        return "a challenge page"
    scripts = " ".join(script.text() for script in page.css("script"))
    text = _visible_text(page)
    if any(word in text for word in _BLOCK_WORDS) and len(text) < 2000:
        return "a page about unusual requests"
    if len(text) < 100 and not any(word in text for word in _GONE_WORDS):
        return "a script redirect" if "location" in scripts else None
    return None


def error_for(page: LexborHTMLParser, expected: str) -> PageEnd:
    """The error for a page that is not what was `expected`."""
    # An album under a new layout may quote these words too, but it is a long page.
    title, text = text_of(page, "title") or "", _visible_text(page)
    for word in _GONE_WORDS:
        if word in title or (word in text and len(text) < 1500):
            return Gone(f"the page says {word}")
    return UnknownLayout(f"unknown layout: not {expected}")


def _visible_text(page: LexborHTMLParser) -> str:
    page.strip_tags(["script", "style"])
    return clean(page.root.text() if page.root else "")
