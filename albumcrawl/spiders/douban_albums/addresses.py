"""Douban's addresses: the ones that we ask for, and the many forms in which people have them."""

import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from albumcrawl.utils import urls

HOST = "music.douban.com"
TOP_250 = f"https://{HOST}/top250"
SEARCH = "https://search.douban.com/music/subject_search"
#: An address on Douban, among other words.
LINK = r"(?:https?://)?[a-z\d.-]{0,20}douban\.com/[^\s<>\"“”，。；！？、（）《》【】「」]*"

_SUBJECT = re.compile(r"(?:(?:https?:)?//music\.douban\.com)?/subject/(\d+)")
#: The paths of lists. Each gives its name in `albums.lists`.
_LIST = re.compile(
    r"/(?:tag/([^/]+)|(top250|chart|doulist/\d+|people/[\w.-]+/(?:collect|wish|do)))/?"
)
#: The subdomains that serve all kinds of things, and so have "/music" in their paths.
_GENERAL = ("", "www", "m", "search")
_ORDER_AND_FILTER = ("type", "tag")
_MUSIC_SEARCH = {("cat", "1003"), ("type", "music")}


def album_url(douban_id: str) -> str:
    return f"https://{HOST}/subject/{douban_id}/"


def album_id(url: str | None) -> str | None:
    match = _SUBJECT.match(url or "")
    return match[1] if match else None


def album_ids(links: Iterable[str | None]) -> list[str]:
    """The albums that these links lead to, each once."""
    return list(dict.fromkeys(filter(None, map(album_id, links))))


def search_url(words: str, start: int = 0) -> str:
    return f"{SEARCH}?{urlencode({'search_text': ' '.join(words.split()), 'start': start})}"


def query_of(url: str) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(url).query))


def list_name(url: str) -> str | None:
    """What `albums.lists` calls the list that has this page. None if the address is no list's."""
    if url.startswith(SEARCH):
        return f"search/{query_of(url).get('search_text')}"
    match = _LIST.fullmatch(urlsplit(url).path)
    return unquote(match[1] or match[2]) if match else None


def page_for(address: str) -> str | None:
    """The album, or the first page of the list, that a desktop, mobile or app address names."""
    if not (url := urls.typed(address)) or not urls.is_within(urls.netloc(url), "douban.com"):
        return None
    if douban_id := album_id(url):  # as nearly all lines of a long file are
        return album_url(douban_id)
    is_music, path = _place(url)
    query = query_of(url)
    if doulist := re.match(r"/doulist/(\d+)", path):
        return f"https://www.douban.com/doulist/{doulist[1]}/"
    if not (is_music or _MUSIC_SEARCH & query.items()):
        return None
    if album := re.match(r"(?:/subject)?/(\d+)", path):
        return album_url(album[1])
    if re.fullmatch(r"/(?:subject_)?search/?", path):
        words = query.get("search_text") or query.get("q") or query.get("query") or ""
        return search_url(words) if words.strip() else None
    if not _LIST.fullmatch(path):
        return None
    kept = {name: value for name, value in query.items() if name in _ORDER_AND_FILTER}
    if path.startswith("/people/"):
        kept = {"start": "0", "sort": "time", "mode": "grid"} | kept
    return f"https://{HOST}{path}?{urlencode(kept)}".removesuffix("?")


def _place(url: str) -> tuple[bool, str]:
    """Whether the address may be in Douban's music section, and its path within its section."""
    subdomain = urls.netloc(url).removesuffix("douban.com").rstrip(".")
    path = urlsplit(url).path
    if path.startswith("/doubanapp/dispatch"):
        subdomain, path = "m", query_of(url).get("uri") or path.removeprefix("/doubanapp/dispatch")
    if subdomain in _GENERAL and path.startswith("/music/"):
        return True, path.removeprefix("/music")
    # The app shares a user's rating of an album as one of a subject of no stated kind.
    return subdomain == "music" or (subdomain == "m" and path.startswith("/subject/")), path
