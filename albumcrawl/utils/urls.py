"""Facts about URLs and hosts."""

import ipaddress
import re
import socket
import unicodedata
from collections.abc import Collection
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

import ada_url
from w3lib.url import canonicalize_url, safe_url_string

if TYPE_CHECKING:
    from tldextract import TLDExtract

MAX_LENGTH = 4096
# A URL that no normalisation would change. Most are, and w3lib costs 20 times this match.
_PLAIN = re.compile(r"https?://[a-z0-9]++(?:[.-][a-z0-9]++)*+(?:/[\w~-][\w.~-]*+|/\Z)++", re.ASCII)
_PARTS = re.compile(
    r"(?P<scheme>https?://)(?:[^/@]*@)?(?P<host>\[[^/]+\]|[^/:]+)(?P<rest>[^#]*)"
    r"(?:(?P<route>#(?:!/?+|/).+)|#.*)?"
)
_HOST = re.compile(r"(?:[\w-]{1,63}(?:\.|\Z))+|\[[\da-f.:]+\]")
_UNSAFE = re.compile(r"[^\w:/?#&=.,;+~@!$*()-]")
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_PLAIN_HOST = re.compile(r"https?://([a-z0-9.-]+)/")
_TRACKING = re.compile(
    r"(?:utm_\w+|spm|scm|wfr|fbclid|gclid|phpsessid|jsessionid)=|for=pc$",
    re.IGNORECASE,
)
# These may as well say which page it is.
_POSSIBLE_SESSION = re.compile(r"(?i)(?<=[?&])(?:session_?id=[^&#]*|sid=\w{20}[^&#]*)")
_LOCAL_SUFFIXES = (".localhost", ".local", ".localdomain", ".internal", ".lan", ".home.arpa")
# Proxy clients in "fake IP" mode answer every public name with an address from this range.
_FAKE_IPS = ipaddress.ip_network("198.18.0.0/15")


def absolute(
    link: str, base: str = "", encoding: str = "utf-8", routes: bool = False
) -> str | None:
    """Where a browser would go for `link`, on a page at `base` that is in `encoding`.

    It is an http(s) URL in ASCII with no password, or else None. It has no fragment, unless
    `routes` is set and the fragment names a page of a script's own, as `#/news/1` does.
    """
    if _PLAIN.fullmatch(link):
        return link if len(link) <= MAX_LENGTH else None
    try:
        link = link if link.isascii() else _with_encoded_query(link.strip(), encoding)
        url = ada_url.join_url(base, link) if base else ada_url.normalize_url(link)
        if not (parts := _PARTS.fullmatch(url)) or not _HOST.fullmatch(parts["host"]):
            return None
        url = f"{parts['scheme']}{parts['host'].rstrip('.')}{parts['rest'].removesuffix('?')}"
        if routes and parts["route"]:
            url += parts["route"]
        url = safe_url_string(url) if _UNSAFE.search(url) else url  # as a `Request` will spell it
    except ValueError:
        return None
    return url if len(url) <= MAX_LENGTH else None


def _with_encoded_query(link: str, encoding: str) -> str:
    """Browsers send a path in UTF-8, but a query in the encoding of the page."""
    address, mark, fragment = link.partition("#")
    path, question, query = address.partition("?")
    if not query or encoding.lower().startswith("utf"):
        return link

    def escape(letter: re.Match[str]) -> str:
        return quote(letter[0].encode(encoding, "xmlcharrefreplace"), safe="")

    return path + question + _NOT_ASCII.sub(escape, query) + mark + fragment


def typed(text: str) -> str | None:
    """An address as people type or paste it, as an absolute URL. With no scheme it is https."""
    text = text.strip().strip("<>\"'")
    if not re.match(r"\w+://", text):
        text = "https://" + unicodedata.normalize("NFKC", text).replace("。", ".")
    return None if re.match(r"\w+://(/|[^/]*[\s@])", text) else absolute(text)


def canonical(url: str) -> str:
    """One spelling for all spellings of an absolute URL."""
    return url if _PLAIN.fullmatch(url) else _canonicalize(url)


@lru_cache(maxsize=1024)  # a page is asked for its digest several times
def _canonicalize(url: str) -> str:
    return canonicalize_url(url, keep_fragments="#/" in url or "#!" in url)


def without_tracking(url: str) -> str:
    """Without the parameters that only say where a click came from, or who clicked."""
    if "=" not in url and "?" not in url:
        return url
    address, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if pair and not _TRACKING.match(pair)]
    address = re.sub(r"(?i);jsessionid=[^/]*", "", address)
    return f"{address}?{'&'.join(kept)}" if kept else address


def without_possible_sessions(url: str) -> str:
    return without_tracking(_POSSIBLE_SESSION.sub("", url))


def without_sessions(links: Collection[str]) -> list[str]:
    """One page's links without tracking. A value that is the same on them all is a session's."""
    marked = {link: found[0] for link in links if (found := _POSSIBLE_SESSION.search(link))}
    is_session = len(set(marked.values())) == 1 and len(marked) > 1
    return list(map(without_possible_sessions if is_session else without_tracking, links))


def without_login(url: str) -> str:
    return re.sub(r"(?<=//)[^/?#]*@", "", url, count=1) if "@" in url else url


def quoted(url: str) -> str:
    """An address with nothing in it that a message or a document could take for markup."""
    return quote(url, safe="/:?#&=%+,;~!$'*()")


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


def is_same_site(url: str, other: str) -> bool:
    """Whether two addresses have one registered domain."""
    return registered_domain(hostname(url)) == registered_domain(hostname(other))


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
