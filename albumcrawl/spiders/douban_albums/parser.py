"""Reads an album's page on Douban Music."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import frostwork
from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode

from albumcrawl.parsers.text import attribute_of, clean, document, text_of, texts_of
from albumcrawl.spiders.douban_albums import release_dates, tracks
from albumcrawl.spiders.douban_albums.addresses import album_id, album_ids, album_url
from albumcrawl.spiders.douban_albums.items import Album
from albumcrawl.spiders.douban_albums.refusals import error_for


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


#: The parts of a page that make an album. One that many pages lack has a word that shows it.
_PARTS = {
    'meta[property="og:url"]': b"",
    "h1": b"",
    "h1 span": b"",
    "#mainpic": b"",
    "#info": b"",
    "#interest_sectl": b"",
    ".track-list": b"track-list",
    "#db-tags-section": b"db-tags-section",
    "#db-rec-section": b"db-rec-section",
    ".song-items-wrapper": b"song-items-wrapper",
}


def album(html: str | bytes, url: str, charset: str | None = None) -> Album:
    """The album on a page. Bytes, with the `charset` of their header, are read fastest."""
    if isinstance(html, str):
        html, charset = html.encode(), "utf-8"
    page = album_parts(html, charset)
    info, title = page.css_first("#info"), text_of(page, "h1 span") or text_of(page, "h1")
    # A merged entry answers with another album's page.
    own_url = attribute_of(page, 'meta[property="og:url"]', "content") or url
    douban_id = album_id(own_url)
    if info is None or not title or not douban_id:
        text = html_to_unicode(f"charset={charset}", html, url=url)[1]
        raise error_for(document(text), "an album page")

    other_versions = linked_ids(info, "a")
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
        recommended_ids=linked_ids(page.css_first("#db-rec-section"), "a"),
        other_version_ids=[other for other in other_versions if other != douban_id],
    )


def album_parts(body: bytes, charset: str | None) -> LexborHTMLParser:
    """A tree of only the parts that make an album, wherever they stand.

    Most of a page is the reviews and scripts that follow them. A streaming scan stops once it has
    all that it was asked for, so it is asked only for the parts that the page can have.
    """
    scanner = _scanner(*(selector for selector, word in _PARTS.items() if word in body))
    parts = scanner.extract(body, charset).to_dict()
    parts["h1 span"] = parts["h1 span"] and f"<h1>{parts['h1 span']}</h1>"
    return LexborHTMLParser("".join(filter(None, parts.values())))


@cache
def _scanner(*selectors: str) -> frostwork.Page:
    scanner = frostwork.Page()
    for selector in selectors:
        # The player has a wrapper for each disc.
        add = scanner.field_join if selector == ".song-items-wrapper" else scanner.field
        add(selector, selector)
    return scanner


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
    if (box := page.css_first("#interest_sectl")) is None:
        return {}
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
    if box is not None and (listed := _track_items(box) or _typed_tracks(box)):
        return listed
    songs = page.css(".song-items-wrapper .song-name-short") or page.css(
        ".song-items-wrapper .song-name"
    )
    names = (
        song.attributes.get("data-title") or text_of(song, "span") or song.text() for song in songs
    )
    return list(filter(None, map(clean, names)))


def _track_items(box: LexborNode) -> list[str]:
    rows = [
        (text, item.attrs.get("data-track-order") or "")
        for item in box.css("ul.track-items li")
        if (text := clean(item.text()))
    ]
    if any(order not in ("", "0") for _, order in rows):  # then 0 marks a heading, in any words
        rows = [(text, order) for text, order in rows if order != "0" or text[0].isdigit()]
    return tracks.names([text for text, _ in rows], [order not in ("", "0") for _, order in rows])


def _typed_tracks(box: LexborNode) -> list[str]:
    for node in box.css("br"):
        node.insert_before("\x1e")
    typed = box.css_first(".indent")
    lines = list(filter(None, map(clean, typed.text().split("\x1e") if typed else [])))
    return tracks.names(lines, [False] * len(lines))


def _cover(page: LexborHTMLParser) -> str | None:
    url = attribute_of(page, "#mainpic img", "src")
    return None if not url or re.search("music-default|update_image", url) else url


def linked_ids(node: LexborNode | None, selector: str) -> list[str]:
    links = node.css(selector) if node else []
    return album_ids(link.attrs.get("href") for link in links)
