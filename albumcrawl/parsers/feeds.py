"""Confirms a feed by its content: RSS, RDF, Atom or JSON Feed."""

import io
import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import feedparser
from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_encoding

from albumcrawl.errors import Skipped
from albumcrawl.items import digest
from albumcrawl.parsers import sniff, times
from albumcrawl.parsers.text import clean

#: Of a long feed, only this many entries at each end are parsed. All are counted.
ENTRIES_READ = 100
#: In what is parsed: 500 for each entry.
MAX_TAGS = 100_000
_FORMATS = {
    "rss090": "rss0.90", "rss091n": "rss0.91", "rss091u": "rss0.91", "rss092": "rss0.92",
    "rss093": "rss0.93", "rss094": "rss0.94", "rss10": "rss1.0", "rss20": "rss2.0",
    "atom01": "atom0.1", "atom02": "atom0.2", "atom03": "atom0.3", "atom10": "atom1.0",
}  # fmt: skip
_ENTRY_OR_QUOTED = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|(<(?:\w+:)?(?:item|entry)[\s>])", re.DOTALL
)
_COMMENTS_URL = re.compile(
    r"(?i)[/=_.-]comments?(?:[/_.&-](?:feed|rss|atom|default|xml|json)|/?$)|/feed/comments"
)
_COMMENTS_TITLE = re.compile(
    r"(?i)^comments (?:on|for)\b|[-:»] comments$|^评论[:：]|的评论$|最[新近]评论|评论$"
)


class Entry(NamedTuple):
    link: str
    when: datetime | None


class Parsed(NamedTuple):
    format: str
    title: str | None
    entry_count: int
    last_entry: datetime | None
    is_comments: bool
    content_id: str | None
    generator: str

    def fields(self) -> dict[str, Any]:
        """What a `Feed` record keeps."""
        return {name: value for name, value in self._asdict().items() if name != "generator"}


def parse(body: bytes, content_type: str, url: str) -> Parsed | None:
    """None for anything that is no feed."""
    if sniff.kind(body) != "feed":
        return None
    text = body.decode(_encoding(body, content_type), "replace").lstrip("\ufeff \t\r\n")
    found = _json(text) if text.startswith("{") else _xml(text)
    if found is None:
        return None
    kind, title, count, entries = found
    links = [entry.link for entry in entries]
    commented = bool(links) and all(re.search(r"#(?:div-)?comment", link) for link in links)
    return Parsed(
        kind,
        title or None,
        count,
        max((entry.when for entry in entries if entry.when), default=None),
        commented or bool(_COMMENTS_URL.search(url) or _COMMENTS_TITLE.search(title)),
        digest(title, links) if any(links) else None,
        " ".join(re.findall(r"<generator[^>]*>([^<]*)", text[:5000])),
    )


def _encoding(body: bytes, content_type: str) -> str:
    """A feed's own word is more often right than its server's default."""
    if b"\0" in body[:2]:
        return "utf-16-le" if body[0] else "utf-16-be"
    declared = re.search(rb"<\?xml[^>]*encoding\s*=\s*[\"']([\w-]+)", body[:1024])
    wide = declared and declared[1].lower().startswith(b"utf-16")  # yet it was readable as ASCII
    return html_encoding(
        f"charset={declared[1].decode()}" if declared and not wide else content_type, body
    )


def _json(text: str) -> tuple[str, str, int, list[Entry]] | None:
    try:
        data = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    version = re.search(r"jsonfeed\.org/version/([\d.]+)", str(data.get("version")))
    items = data.get("items") or []
    if not version or not isinstance(items, list):
        return None
    entries = [
        Entry(
            str(item.get("url") or item.get("id") or ""),
            times.instant(str(item.get("date_published") or item.get("date_modified"))),
        )
        for item in items
        if isinstance(item, dict)
    ]
    title = clean(str(data.get("title") or "")).encode(errors="replace").decode()
    return f"json{version[1]}", title, len(entries), entries


def _xml(text: str) -> tuple[str, str, int, list[Entry]] | None:
    if not (root := sniff.root_element(text)):
        return None
    # The DOCTYPE goes with all that stands before the root, so no entity is ever defined.
    text, name = text[root.start() :], root[1].lower()
    channel = re.search(r"<(\w+:)?channel[\s>/]", text)
    if name != "feed" and not channel:
        return None
    if name == "rss" and channel and channel[1]:  # RSS has no namespace, so nor has it a prefix
        text = re.sub(rf"(</?|\s){channel[1]}", r"\1", text)
    starts = [match.start() for match in _ENTRY_OR_QUOTED.finditer(text) if match[1]]
    cut = len(starts) > 2 * ENTRIES_READ
    if cut:
        text = text[: starts[ENTRIES_READ]] + text[starts[-ENTRIES_READ] :]
    if text.count("<") > MAX_TAGS and _ENTRY_OR_QUOTED.sub("", text).count("<") > MAX_TAGS:
        raise Skipped("too large")
    parsed = feedparser.parse(  # given bytes or text, it would open them as a file or a URL
        io.BytesIO(text.encode()),
        response_headers={"content-type": "application/xml; charset=utf-8"},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    version, head = parsed.get("version") or "", parsed.feed
    if not version or (version == "atom" and not (head.get("title") or parsed.entries)):
        return None
    title = head.get("title", "")
    if "html" in head.get("title_detail", {}).get("type", ""):
        title = LexborHTMLParser(title).text()
    entries = [Entry(e.get("link") or e.get("id") or "", _entry_time(e)) for e in parsed.entries]
    return (
        _FORMATS.get(version, version),
        clean(title),
        len(starts) if cut else len(entries),
        entries,
    )


def _entry_time(entry: Any) -> datetime | None:
    for name in ("published", "updated"):
        if written := dict.get(entry, name):
            # feedparser would take a Chinese site's time with no zone as UTC.
            if re.match(r"\d{4}\D", written) and (when := times.instant(written)):
                return when
            with suppress(TypeError, ValueError):
                return datetime(*dict.get(entry, f"{name}_parsed")[:6], tzinfo=UTC)  # type: ignore
    return None
