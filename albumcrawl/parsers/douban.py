"""Douban Music: album pages, tag pages, the Top 250, and the pages that refuse us."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn
from urllib.parse import urlsplit

import frostwork
from selectolax.lexbor import LexborHTMLParser, LexborNode

from albumcrawl import urls
from albumcrawl.errors import Gone, UnknownLayout
from albumcrawl.items import Album
from albumcrawl.parsers import release_dates
from albumcrawl.parsers.text import attribute_of, clean, document, text_of, texts_of

HOST = "music.douban.com"
TOP_250 = f"https://{HOST}/top250"

_SUBJECT = re.compile(r"(?:(?:https?:)?//music\.douban\.com)?/subject/(\d+)")
_BLOCK_ADDRESS = re.compile(r"^https?://(sec|accounts)\.douban\.com/|/misc/sorry|/accounts/login")
_GONE_WORDS = ("页面不存在", "条目不存在", "豆瓣不收录", "根据相关法律法规")
_BLOCK_WORDS = ("异常请求", "像机器人程序")


def _split(text: str) -> list[str]:
    # Split on " / " only: "Model/Actriz" is one band, and 放克/灵歌/R&B one genre.
    return [part for part in text.split(" / ") if part.strip("/ ")]


def _number(text: str | None) -> int | None:
    match = re.search(r"\d{1,12}", (text or "").replace(",", ""))
    return (int(match[0]) or None) if match else None


_INFO: dict[str, tuple[str, Callable[[str], Any]]] = {
    "又名": ("aliases", _split),
    "表演者": ("performers", _split),
    "流派": ("genres", _split),
    "专辑类型": ("album_type", str),
    "介质": ("media", str),
    "发行时间": ("release_date_text", str),
    "出版者": ("publisher", str),
    "唱片数": ("disc_count", _number),
    "条形码": ("barcode", str),
    "ISRC": ("isrc", str),
}
_INFO_LINE = re.compile(r"([^:：(（ ]+)[^:：]*[:：] ?(.+)")


# Nine tenths of a page are reviews and scripts. One streaming pass cuts out these parts,
# wherever they stand, at a third of the cost of building the whole tree.
_ALBUM_PARTS = frostwork.Page().field_all(
    "parts",
    'meta[property="og:url"], h1, #mainpic, #info, #interest_sectl, .track-list, '
    ".song-items-wrapper, #db-tags-section, #db-rec-section",
)


class AlbumList(NamedTuple):
    ids: list[str]
    next_url: str | None


def album_url(douban_id: str) -> str:
    return f"https://{HOST}/subject/{douban_id}/"


def album_id(url: str | None) -> str | None:
    match = _SUBJECT.match(url or "")
    return match[1] if match else None


def start_url(text: str) -> str | None:
    """The page that an id or a pasted address names, if it is an album, a tag or a chart."""
    text = text.strip()
    if number := re.fullmatch(r"(\d{1,12})(\.0+)?", text):  # spreadsheets may add the point
        return album_url(str(int(number[1])))
    parts = urlsplit(urls.typed(text) or "")
    if parts.netloc == "m.douban.com":
        parts = parts._replace(netloc=HOST, path=parts.path.removeprefix("/music"))
    if parts.netloc != HOST:
        return None
    if douban_id := album_id(parts.path):
        return album_url(douban_id)
    if re.fullmatch(r"/(tag/[^/]+|top250|chart)/?", parts.path):
        return parts._replace(scheme="https").geturl()
    return None


def album(html: str, url: str) -> Album:
    page = LexborHTMLParser("".join(_ALBUM_PARTS.extract(html).to_dict()["parts"]))
    info, heading = page.css_first("#info"), page.css_first("h1:has(span)") or page.css_first("h1")
    title = heading and (text_of(heading, "span") or clean(heading.text()))
    # A merged entry answers with another album's page.
    own_url = attribute_of(page, 'meta[property="og:url"]', "content") or url
    douban_id = album_id(own_url)
    if info is None or not title or not douban_id:
        _refuse(document(html), "an album page")

    other_versions = _linked_ids(info, "a")
    fields = _info(info)
    released = release_dates.normalise(fields.get("release_date_text", ""))
    return Album(
        douban_id=douban_id,
        url=album_url(douban_id),
        title=title,
        **_rating(page),
        **fields,
        release_date=released,
        release_year=int(released[:4]) if released else None,
        tracks=_tracks(page),
        tags=texts_of(page, "#db-tags-section a[href*='/tag/']"),
        cover_url=_cover(page),
        recommended_ids=_linked_ids(page.css_first("#db-rec-section"), "a"),
        other_version_ids=[other for other in other_versions if other != douban_id],
    )


def album_list(html: str, url: str) -> AlbumList:
    page = document(html)
    ids = _linked_ids(page.root, "tr.item a, #content .col5 a")
    if not ids and not re.search("标签|250|排行榜", text_of(page, "title") or ""):
        _refuse(page, "a list of albums")
    link = attribute_of(page, ".paginator .next a", "href")
    return AlbumList(ids, link and urls.absolute(link, url))


def block_address(url: str) -> str | None:
    return f"a redirect to {urls.netloc(url)}" if _BLOCK_ADDRESS.search(url) else None


def block_page(html: str) -> str | None:
    """What kind of refusal this page is, if it is one. Titles and reviews may hold any words."""
    page = document(html)
    if page.css_first("#info") or page.css_first("tr.item"):
        return None
    if page.css_first(".paginator .next a"):
        return "a list with a next page and no rows"
    if page.css_first("form#sec, form[action*='sorry'], #captcha_image"):
        return "a challenge page"
    scripts = " ".join(script.text() for script in page.css("script"))
    text = _visible_text(page)
    if any(word in text for word in _BLOCK_WORDS) and len(text) < 2000:
        return "a page about unusual requests"
    if len(text) < 100 and not any(word in text for word in _GONE_WORDS):
        return "a script redirect" if "location" in scripts else None
    return None


def _visible_text(page: LexborHTMLParser) -> str:
    page.strip_tags(["script", "style"])
    return clean(page.root.text() if page.root else "")


def _refuse(page: LexborHTMLParser, expected: str) -> NoReturn:
    # An album under a new layout may quote these words too, but it is a long page.
    title, text = text_of(page, "title") or "", _visible_text(page)
    for word in _GONE_WORDS:
        if word in title or (word in text and len(text) < 1500):
            raise Gone(f"the page says {word}")
    raise UnknownLayout(f"unknown layout: not {expected}")


def _info(info: LexborNode) -> dict[str, Any]:
    for label in info.css("span.pl, br"):
        label.insert_before("\x1e")
    fields = {}
    for line in info.text().split("\x1e"):
        match = _INFO_LINE.fullmatch(clean(line))
        if match and match[1] in _INFO:
            name, convert = _INFO[match[1]]
            fields[name] = convert(match[2])
    return fields


def _rating(page: LexborHTMLParser) -> dict[str, Any]:
    box = page.css_first("#interest_sectl") or page
    average = re.fullmatch(r"\d+(\.\d+)?", text_of(box, '[property="v:average"]') or "")
    shares = re.findall(r"(\d+(?:\.\d+)?)%", " ".join(texts_of(box, ".rating_per")))
    return {
        "rating": (float(average[0]) or None) if average else None,
        "rating_count": _number(text_of(box, '[property="v:votes"]')),
        "star_shares": dict(zip("54321", map(float, shares), strict=True))
        if len(shares) == 5 and any(map(float, shares))
        else None,
    }


def _tracks(page: LexborHTMLParser) -> list[str]:
    box = page.css_first(".track-list")
    if box is not None:
        if listed := texts_of(box, "ul.track-items li"):
            return listed
        for node in box.css("br"):
            node.insert_before("\x1e")
        typed = box.css_first(".indent")
        if lines := list(filter(None, map(clean, typed.text().split("\x1e") if typed else []))):
            return _unnumbered(lines)
    songs = page.css(".song-items-wrapper .song-name-short") or page.css(
        ".song-items-wrapper .song-name"
    )
    names = (
        song.attributes.get("data-title") or text_of(song, "span") or song.text() for song in songs
    )
    return list(filter(None, map(clean, names)))


def _unnumbered(lines: list[str]) -> list[str]:
    """Strip numbers that count the tracks, and keep those in titles such as "99 Luftballons"."""
    tracks, last = [], 0
    for line in lines:
        match = re.match(r"(\d{1,3})(\s*[.、．:)]\s*|\s+-\s+|\s+)(?=.)", line)
        if match and (int(match[1]) in (1, last + 1) or match[2] == ". "):
            last, line = int(match[1]), line[match.end() :]
        tracks.append(line)
    return tracks


def _cover(page: LexborHTMLParser) -> str | None:
    url = attribute_of(page, "#mainpic img", "src")
    return None if not url or re.search("music-default|update_image", url) else url


def _linked_ids(node: LexborNode | None, selector: str) -> list[str]:
    links = node.css(selector) if node else []
    return list(dict.fromkeys(filter(None, (album_id(a.attrs.get("href")) for a in links))))
