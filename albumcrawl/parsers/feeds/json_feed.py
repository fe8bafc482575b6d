"""JSON Feed. Any value may be missing or of the wrong type."""

import json
import re
from typing import Any

from albumcrawl.parsers.feeds.values import MAX_ENTRIES, Context, Entry, Parsed, line, plain


def parse(text: str, url: str) -> Parsed | None:
    try:
        data = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    if not (version := _version(data)) or not isinstance(data.get("items") or [], list):
        return None
    items = [item for item in _list(data, "items") if isinstance(item, dict)]
    context = Context.of(text, url, _text(data, "home_page_url"), _text(data, "language"))
    entries = [_entry(item, context) for item in items[:MAX_ENTRIES]]
    return Parsed(f"json{version}", line(_text(data, "title")), len(items), entries)


def _version(data: Any) -> str | None:
    """It should be an address. A bare number is believed only beside a title and items."""
    written = _text(data, "version")
    if re.fullmatch(r"1(?:\.\d)?", written):
        return written if "title" in data and "items" in data else None
    return found[1] if (found := re.search(r"jsonfeed\.org/version/([\d.]+)", written)) else None


def _entry(item: dict[str, Any], context: Context) -> Entry:
    guid, updated = _text(item, "id"), context.time(_text(item, "date_modified"))
    href = _text(item, "url") or _text(item, "external_url") or (guid if "://" in guid else "")
    authors = (_text(author, "name") for author in _list(item, "authors") or [item.get("author")])
    files = (context.link(_text(file, "url")) for file in _list(item, "attachments"))
    return Entry(
        guid=line(guid),
        url=context.page(href),
        title=line(_text(item, "title")),
        published=context.time(_text(item, "date_published")) or updated,
        updated=updated,
        author=line(", ".join(filter(None, authors))),
        summary=plain(_text(item, "summary")),
        content=plain(_text(item, "content_html"), True) or plain(_text(item, "content_text")),
        categories=list(filter(None, (line(_string(tag)) for tag in _list(item, "tags")))),
        enclosures=list(filter(None, files)),
    )


def _text(holder: Any, key: str) -> str:
    return _string(holder.get(key)) if isinstance(holder, dict) else ""


def _string(value: Any) -> str:
    """Less any half of a surrogate pair, which JSON can spell and UTF-8 cannot."""
    return (
        str(value).encode(errors="replace").decode() if isinstance(value, str | int | float) else ""
    )


def _list(holder: dict[str, Any], key: str) -> list[Any]:
    value = holder.get(key)
    return value if isinstance(value, list) else []
