"""Facts about URLs and hosts."""

import ipaddress
import re
import socket
import unicodedata
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from w3lib.url import canonicalize_url, safe_url_string

if TYPE_CHECKING:
    from tldextract import TLDExtract

MAX_LENGTH = 4096
# A URL that no normalisation would change. Most are, and w3lib costs 20 times this match.
_PLAIN = re.compile(r"https?://[a-z0-9]++(?:[.-][a-z0-9]++)*+(?:/[\w~-][\w.~-]*+|/\Z)++", re.ASCII)
_HOST = re.compile(r"(?:[\w-]{1,63}(?:\.|\Z))+|[\da-f.:]*:[\da-f.:]*")
_PLAIN_HOST = re.compile(r"https?://([a-z0-9.-]+)/")
_TRACKING = re.compile(
    r"(?:utm_\w+|spm|scm|wfr|fbclid|gclid|phpsessid|jsessionid|session_?id)=|sid=\w{20}|for=pc$",
    re.IGNORECASE,
)
# NetEase serves one story under many hosts and folders.
_NETEASE_STORY = re.compile(r"(?:[\w.]+\.)?163\.com/.*\b([0-9A-Z]{16})\.html")
_LOCAL_SUFFIXES = (".localhost", ".local", ".localdomain", ".internal", ".lan", ".home.arpa")
# Proxy clients in "fake IP" mode answer every public name with an address from this range.
_FAKE_IPS = ipaddress.ip_network("198.18.0.0/15")


def absolute(link: str, base: str = "") -> str | None:
    """`link` as a fetchable http(s) URL in ASCII with no fragment or password, else None."""
    if _PLAIN.fullmatch(link):
        return link if len(link) <= MAX_LENGTH else None
    try:
        parts = urlsplit(safe_url_string(urljoin(base, link.strip())))
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not host or not _HOST.fullmatch(host):
        return None
    netloc = f"[{host}]" if ":" in host else host.rstrip(".")
    if port not in (None, 443 if parts.scheme == "https" else 80):
        netloc += f":{port}"
    url = parts._replace(netloc=netloc, path=parts.path or "/", fragment="").geturl()
    return url if len(url) <= MAX_LENGTH and url.isascii() else None


def typed(text: str) -> str | None:
    """An address as people type or paste it, as an absolute URL. With no scheme it is https."""
    text = text.strip().strip("<>\"'")
    if not re.match(r"\w+://", text):
        text = "https://" + unicodedata.normalize("NFKC", text).replace("。", ".")
    return None if re.match(r"\w+://(/|[^/]*[\s@])", text) else absolute(text)


def canonical(url: str) -> str:
    """One spelling for all spellings of an absolute URL."""
    return url if _PLAIN.fullmatch(url) else canonicalize_url(url)


def identity(url: str) -> str:
    """The same for all addresses of one article or feed: http or https, `www.` or not, tracked."""
    address, _, query = canonical(without_tracking(url)).partition("://")[2].partition("?")
    address = address.removeprefix("www.").rstrip("/")
    if story := _NETEASE_STORY.fullmatch(address):
        return f"163.com/{story[1]}"
    return f"{address}?{query}" if query else address


def without_tracking(url: str) -> str:
    """Without session ids and the parameters that only say where a click came from."""
    address, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if pair and not _TRACKING.match(pair)]
    address = re.sub(r"(?i);jsessionid=[^/]*", "", address)
    return f"{address}?{'&'.join(kept)}" if kept else address


def netloc(url: str) -> str:
    """The host, with its port if it has one, of a URL that `absolute` returned."""
    return url.split("/", 3)[2]


def origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def hostname(url: str) -> str:
    plain = _PLAIN_HOST.match(url)
    return plain[1] if plain else urlsplit(url).hostname or ""


def is_within(host: str, domain: str) -> bool:
    """Whether `host` is `domain` or one of its subdomains."""
    return host == domain or host.endswith(f".{domain}")


@cache
def _suffix_list() -> "TLDExtract":
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def registered_domain(host: str) -> str:
    """`a.b.example.com.cn` gives `example.com.cn`; an address or a bare name gives itself."""
    parts = _suffix_list()(host)
    if parts.suffix and parts.domain:
        return f"{parts.domain}.{parts.suffix}"
    return host if parts.ipv4 or ":" in host else ".".join(host.split(".")[-2:])


@lru_cache(maxsize=4096)
def is_private(host: str) -> bool:
    """Whether an address, or a name by its spelling alone, is off the public internet."""
    host = host.rstrip(".")
    try:
        # inet_aton also reads 2130706433, 0x7f.1 and 127.1, as resolvers do.
        address = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)
    address = getattr(address, "ipv4_mapped", None) or address
    return (not address.is_global or address.is_multicast) and address not in _FAKE_IPS
