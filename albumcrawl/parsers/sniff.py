"""What a download is, judged by its first bytes and never by its type."""

import re
from typing import Literal

Kind = Literal["feed", "sitemap", "opml", "page", "text", "binary"]

MAX_PAGE_BYTES = 5 * 2**20
#: Feeds and sitemaps, with room for a podcast of thousands of episodes.
MAX_FEED_BYTES = 50 * 2**20
#: Enough for the comments, style sheets and PHP warnings that come before a root element.
HEAD_BYTES = 16_384
_PROLOGUE = re.compile(
    r"<!--.*?-->|<\?.*?\?>|<!DOCTYPE[^[>]*(?:\[.*?\])?\s*>", re.DOTALL | re.IGNORECASE
)
_WARNING_TAGS = frozenset({"br", "b", "font", "p", "pre", "i", "strong"})
_ROOTS: dict[str, Kind] = {
    "rss": "feed", "feed": "feed", "rdf": "feed",
    "urlset": "sitemap", "sitemapindex": "sitemap", "opml": "opml",
}  # fmt: skip


def root_element(text: str) -> re.Match[str] | None:
    """The first tag of a document, with its local name as group 1."""
    head = _PROLOGUE.sub(lambda match: " " * len(match[0]), text[:HEAD_BYTES])
    tags = re.finditer(r"<(?:[\w.-]+:)?([A-Za-z][\w.-]*)", head)
    return next((tag for tag in tags if tag[1].lower() not in _WARNING_TAGS), None)


def kind(body: bytes) -> Kind:
    """A "feed" here is only something that may be one."""
    head = body[: 2 * HEAD_BYTES]
    if re.match(rb"\xff\xfe|\xfe\xff|<\0[?\w]\0|\0<\0[?\w]", head):
        head = head[2 * (head[0] > 0xFD) :].replace(b"\0", b"")  # UTF-16: markup is ASCII
    text = head.removeprefix(b"\xef\xbb\xbf").decode("latin-1").lstrip(" \t\r\n")
    if not text.startswith("<") and re.search(r"[\0-\x08\x0e-\x19]|^%PDF", text[:512]):
        return "binary"
    if text.startswith("{"):
        return "feed"
    if re.match(r"https?://[^\s<]+[ \t]*(?:[\r\n]|$)", text):
        return "sitemap"  # a URL a line
    if root := root_element(text):
        return _ROOTS.get(root[1].lower(), "page")
    return "page" if "<" in text else "text"
