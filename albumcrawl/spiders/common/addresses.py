"""Sites and feeds as people write them."""

import re
from urllib.parse import unquote, urlsplit

from w3lib.http import basic_auth_header

from albumcrawl.redact import without_secrets
from albumcrawl.utils import urls

#: The headers of a table's column of feeds.
FEED_HEADERS = (
    *("url", "xmlurl", "feed", "feeds", "feed_url", "feed url", "rss"),
    *("订阅地址", "地址", "链接", "网址"),
)


def site_url(text: str) -> str | None:
    """A domain or address as a URL. A bare word or number is more likely a heading or a count."""
    url = urls.typed(text.strip().removeprefix("*."))
    host = urls.hostname(url or "")
    named = re.fullmatch(r"(?:[\w-]+\.)+[a-z][\w-]+|\d+\.\d+\.\d+\.\d+|localhost|.*:.*", host)
    return url if named or (url and re.search(r"://|:\d", text)) else None


def feed_url(text: str) -> str | None:
    """A feed's address, as `site_url` gives it, but with the `user:password@` that it may have."""
    text = re.sub(r"(?i)^feed:(?:/*(?=https?://)|//)", "", text.strip())
    url, login = site_url(urls.without_login(text)), re.match(r"\w+://([^/?#\s]*@)", text)
    return url.replace("://", f"://{login[1]}", 1) if url and login else url


def authorization(url: str) -> str | None:
    """The value of the header that stands for an address's `user:password@`."""
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return None
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    return basic_auth_header(user, password, "utf-8").decode()


def is_the_logins_site(url: str, given_for: str) -> bool:
    """Whether a login may go to `url`: only if it is at the origin that it was given for."""
    return urls.origin(url) == urls.origin(urls.without_login(given_for))


def shown(typed: str) -> str:
    """What may be said of something that was meant for an address, and may hold a password."""
    return repr(without_secrets(typed.rpartition("@")[2])[:80])
