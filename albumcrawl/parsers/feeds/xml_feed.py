"""RSS, RDF and Atom, through feedparser, which reads broken markup too."""

import io
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import feedparser

from albumcrawl.errors import Skipped
from albumcrawl.parsers import sniff
from albumcrawl.parsers.feeds.values import Context, Entry, Parsed, check_count, line, plain

#: Of a long feed that is not read whole, this many entries at each end are. All are counted.
ENTRIES_READ = 100
#: In what is parsed. Entries may quote any amount of markup.
MAX_TAGS, MAX_TAGS_WHOLE = 100_000, 500_000
_FORMATS = {
    "rss090": "rss0.90", "rss091n": "rss0.91", "rss091u": "rss0.91", "rss092": "rss0.92",
    "rss093": "rss0.93", "rss094": "rss0.94", "rss10": "rss1.0", "rss20": "rss2.0",
    "atom01": "atom0.1", "atom02": "atom0.2", "atom03": "atom0.3", "atom10": "atom1.0",
}  # fmt: skip
_ENTRY_OR_QUOTED = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|(<(?:\w+:)?(?:item|entry)[\s>/])", re.DOTALL
)
_NUMBERED_CHARACTER = re.compile(r"&#(?:[xX]([\da-fA-F]+)|(\d+));")


def parse(text: str, url: str, whole: bool) -> Parsed | None:
    if not (text := _from_root(text)):
        return None
    starts = [match.start() for match in _ENTRY_OR_QUOTED.finditer(text) if match[1]]
    if cut := not whole and len(starts) > 2 * ENTRIES_READ:
        text = text[: starts[ENTRIES_READ]] + text[starts[-ENTRIES_READ] :]
    elif whole:
        check_count(len(starts))
    most = MAX_TAGS_WHOLE if whole else MAX_TAGS
    if text.count("<") > most and _ENTRY_OR_QUOTED.sub("", text).count("<") > most:
        raise Skipped("too large")
    parsed = feedparser.parse(  # given bytes or text, it would open them as a file or a URL
        io.BytesIO(_NUMBERED_CHARACTER.sub(_if_it_exists, text).encode()),
        response_headers={"content-type": "application/xml; charset=utf-8"},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    version, head = parsed.get("version") or "", dict(parsed.feed)
    if not version or (version == "atom" and not (head.get("title") or parsed.entries)):
        return None
    context = Context.of(text, url, head.get("link", ""), head.get("language") or "")
    entries = [_entry(dict(dict.items(entry)), context) for entry in parsed.entries]
    return Parsed(
        _FORMATS.get(version, version),
        line(*_typed(head, "title")),
        len(starts) if cut else len(entries),
        entries,
        " ".join(re.findall(r"<generator[^>]*>([^<]*)", text[:5000])),
    )


def _from_root(text: str) -> str:
    """The feed's root element, or "". What stands before it goes, so no entity is ever defined."""
    if not (root := sniff.root_element(text)):
        return ""
    text, name = text[root.start() :], root[1].lower()
    channel = re.search(r"<(\w+:)?channel[\s>/]", text)
    if name != "feed" and not channel:
        return ""
    if name == "rss" and channel and channel[1]:  # RSS has no namespace, so nor has it a prefix
        return re.sub(rf"(</?|\s){channel[1]}", r"\1", text)
    return text


def _if_it_exists(reference: re.Match[str]) -> str:
    """feedparser raises on a number that is no character, such as half of an emoji."""
    number = int(reference[1], 16) if reference[1] else int(reference[2][:20])
    return "" if 0xD800 <= number <= 0xDFFF or not 0 < number <= 0x10FFFF else reference[0]


def _entry(entry: dict[str, Any], context: Context) -> Entry:
    updated = _time(entry, "updated", context)
    contents = (plain(c["value"], "html" in c["type"]) for c in entry.get("content", ()))
    content = max(filter(None, contents), key=len, default=None)
    # With no summary, feedparser makes one of the content, and gives it no details.
    summary = plain(*_typed(entry, "summary")) if "summary_detail" in entry else None
    tags = (line(tag.get("label") or tag.get("term") or "") for tag in entry.get("tags", ()))
    files = (link.get("href", "") for link in entry.get("links", ()) if link["rel"] == "enclosure")
    return Entry(
        guid=line(entry.get("id", "")),
        url=context.page(_href(entry)),
        title=line(*_typed(entry, "title")),
        published=_time(entry, "published", context) or updated,
        updated=updated,
        author=line(entry.get("author_detail", {}).get("name") or entry.get("author", "")),
        summary=summary,
        content=content,
        categories=list(dict.fromkeys(filter(None, tags))),
        enclosures=list(filter(None, map(context.link, files))),
    )


def _href(entry: dict[str, Any]) -> str:
    """The entry's page. An id stands for it only if it is an address, whatever the feed claims."""
    alternates = [link.get("href") for link in entry.get("links", ()) if link["rel"] == "alternate"]
    link = entry.get("link") if entry.get("link") in alternates else None
    guid = entry.get("id", "") if "link" in entry else ""
    found = entry.get("feedburner_origlink") or link or next(filter(None, alternates), None)
    return found or (guid if re.match("https?://|/", guid) else "")


def _typed(holder: dict[str, Any], name: str) -> tuple[str, bool]:
    return holder.get(name, ""), "html" in holder.get(f"{name}_detail", {}).get("type", "")


def _time(entry: dict[str, Any], name: str, context: Context) -> datetime | None:
    """Ours first: feedparser takes no zone for UTC and CST for Chicago. It knows rarer forms."""
    if when := context.time(entry.get(name) or ""):
        return when
    with suppress(TypeError, ValueError):
        year, month, day, hour, minute, second = entry.get(f"{name}_parsed", ())[:6]
        if year > 1970:  # earlier ones stand for "unknown"
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    return None
