"""Small questions about a Scrapy response."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from scrapy.http import Response
from w3lib.encoding import html_to_unicode
from w3lib.url import safe_url_string

from albumcrawl.utils import urls

REDIRECTS = frozenset({301, 302, 303, 307, 308})
PERMANENT_REDIRECTS = frozenset({301, 308})


def header(response: Response, name: str) -> str:
    return (response.headers.get(name) or b"").decode("latin-1")


def text(response: Response) -> str:
    """The body as a browser would decode it, whatever its Content-Type."""
    return decoded(response)[1]


def decoded(response: Response) -> tuple[str, str]:
    """The body's encoding, and its text."""
    return html_to_unicode(header(response, "Content-Type"), response.body, url=response.url)


def asked_url(response: Response) -> str:
    """The address that was asked for, before any redirect."""
    return str(response.meta.get("redirect_urls", [response.url])[0])


def is_offered(response: Response) -> bool:
    """Whether a browser would save it, and not show it."""
    return "attachment" in header(response, "Content-Disposition").lower()


def location(response: Response) -> str | None:
    """Where a redirect leads, if to an http(s) URL."""
    if response.status not in REDIRECTS or not (target := response.headers.get("Location")):
        return None
    try:
        return urls.absolute(safe_url_string(target), response.url)
    except ValueError:
        return None


def served_at(response: Response) -> datetime:
    """The moment that "two hours ago" on the page counts from."""
    return http_date(header(response, "Date")) or datetime.now(UTC)


def http_date(value: str) -> datetime | None:
    try:
        instant = parsedate_to_datetime(value)
    except ValueError:
        return None
    return instant if instant.tzinfo else None
