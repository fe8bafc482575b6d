"""Reads a feed, known by its content: RSS, RDF, Atom or JSON Feed."""

import re
from typing import Any

from w3lib.encoding import html_encoding

from albumcrawl.items import digest, identity
from albumcrawl.parsers import sniff
from albumcrawl.parsers.feeds import json_feed, xml_feed
from albumcrawl.parsers.feeds.values import Parsed

_COMMENTS_URL = re.compile(
    r"(?i)[/=_.-]comments?(?:[/_.&-](?:feed|rss|atom|default|xml|json)|/?$)|/feed/comments"
)
# Not every title that ends in 评论: the word also means "review", as in 哈佛商业评论.
_COMMENTS_TITLE = re.compile(
    r"(?i)^comments (?:on|for)\b|[-:»] comments$|^评论[:：]|(?:的|[-:：»|] ?)评论$|最[新近]评论"
)


def parse(body: bytes, content_type: str, url: str, whole: bool = False) -> Parsed | None:
    """None for anything that is no feed. Unless `whole`, a long one is read at its ends only."""
    if sniff.kind(body) != "feed":
        return None
    text = body.decode(_encoding(body, content_type), "replace").lstrip("\ufeff \t\r\n")
    return json_feed.parse(text, url) if text.startswith("{") else xml_feed.parse(text, url, whole)


def describe(feed: Parsed, url: str) -> dict[str, Any]:
    """What a `Feed` record keeps of it."""
    links = [entry.url or entry.guid or "" for entry in feed.entries]
    commented = bool(links) and all(re.search(r"#(?:div-)?comment", link) for link in links)
    named = is_for_comments(url) or _COMMENTS_TITLE.search(feed.title or "")
    things = [identity(entry.url) if entry.url else entry.guid for entry in feed.entries]
    return {
        "format": feed.format,
        "title": feed.title,
        "entry_count": feed.entry_count,
        "last_entry": max((e.published for e in feed.entries if e.published), default=None),
        "is_comments": commented or bool(named),
        "content_id": digest(feed.title, things) if any(things) else None,
    }


def is_for_comments(url: str) -> bool:
    return _COMMENTS_URL.search(url) is not None


def _encoding(body: bytes, content_type: str) -> str:
    """A feed's own word is more often right than its server's, and its bytes more often still."""
    if b"\0" in body[:2]:
        return "utf-16-le" if body[0] else "utf-16-be"
    as_utf8 = body.decode(errors="ignore")
    stray, beyond_ascii = len(body) - len(as_utf8.encode()), len(as_utf8.encode()) - len(as_utf8)
    if 10 * stray < beyond_ascii:  # a summary may be cut in the middle of a character
        return "utf-8"
    declared = re.search(rb"<\?xml[^>]*encoding\s*=\s*[\"']([\w-]+)", body[:1024])
    wide = declared and declared[1].lower().startswith(b"utf-16")  # yet it was readable as ASCII
    return html_encoding(
        f"charset={declared[1].decode()}" if declared and not wide else content_type, body
    )
