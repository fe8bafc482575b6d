"""A feed and its entries, whatever their format, and the readers of their values."""

import re
from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote

from albumcrawl.errors import Skipped
from albumcrawl.parsers import links, times
from albumcrawl.parsers.text import clean, document, paragraphs
from albumcrawl.utils import urls

#: The most that a feed may have if all are to be read.
MAX_ENTRIES = 20_000
#: Of one title, summary or content.
MAX_CHARACTERS = 1_000_000
_WRAPPED = re.compile(r"(?i)[?&](?:url|u|target)=(https?(?:%3A%2F%2F[^&#]+|://[^&#?]+(?![^&#])))")


class Entry(NamedTuple):
    guid: str | None
    url: str | None
    title: str | None
    #: When it was published, or else updated.
    published: datetime | None
    updated: datetime | None
    author: str | None
    summary: str | None
    content: str | None
    categories: list[str]
    #: The URLs of attached files, such as a podcast's audio.
    enclosures: list[str]


class Parsed(NamedTuple):
    format: str
    title: str | None
    entry_count: int
    entries: list[Entry]
    generator: str = ""


class Context(NamedTuple):
    """What a feed says of itself that its entries' values depend on."""

    base: str
    #: Whether CST is Chicago's time and not China's.
    western: bool

    @classmethod
    def of(cls, text: str, url: str, home: str, language: str) -> "Context":
        """A feed that a service hosts has links that are relative to its `home` page."""
        site = urls.absolute(home, url) or url
        host = urls.hostname(site)  # it may be the localhost on which the site was built
        base = url if host == urls.hostname(url) or urls.is_private(host) else site
        chinese = language.lower().startswith("zh") or re.search("[一-龥]", text[:20_000])
        return cls(base, not chinese)

    def link(self, href: str) -> str | None:
        """With its fragment, which may be all that tells a page's entries apart."""
        address, mark, fragment = href.strip().partition("#")
        url = links.resolve(address or (mark and self.base), self.base)
        return url and (f"{url}#{fragment[:200]}" if fragment else url)

    def page(self, href: str) -> str | None:
        """An entry's page. For a link that only wraps an address, as Bing's do, that address."""
        wrapped = _WRAPPED.search(href)
        return (wrapped and self.link(unquote(wrapped[1]))) or self.link(href)

    def time(self, written: str) -> datetime | None:
        if at := times.unix(written):
            return at
        at = times.instant(written[:200], self.western) if written else None
        return at if at and at.year > 1970 else None  # what generators write for "none"


def plain(value: str, is_html: bool = False) -> str | None:
    """The text that a reader sees, a paragraph a line."""
    value = value[:MAX_CHARACTERS]
    if not is_html or not re.search("[<&]", value):
        return "\n".join(filter(None, map(clean, value.splitlines()))) or None
    try:
        page = document(value if "<" in value else value.replace("\n", "<br>"))
    except Skipped:  # one absurd entry must not cost the others
        return None
    page.strip_tags(["script", "style"])
    return "\n".join(paragraphs(page.body) if page.body else ()) or None


def line(value: str, is_html: bool = False) -> str | None:
    return clean(plain(value, is_html)) or None


def check_count(count: int) -> None:
    if count > MAX_ENTRIES:
        raise Skipped(f"too large: over {MAX_ENTRIES:,} entries")
