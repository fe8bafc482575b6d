"""Reads one page of a list of albums: a tag, a chart, a 豆列, a collection or a search."""

import re
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from albumcrawl.errors import NoItem
from albumcrawl.parsers.text import attribute_of, document, text_of
from albumcrawl.spiders.douban_albums import addresses, refusals
from albumcrawl.spiders.douban_albums.parser import linked_ids
from albumcrawl.spiders.douban_albums.refusals import COLLECTION_ROW, DOULIST_ROW, TABLE_ROW
from albumcrawl.utils import urls

EMPTY = "the list has no albums"
RESULTS_A_PAGE = 15
#: /chart has its albums in the margin. Its songs may link to theirs.
_CHART_LINKS = f"{TABLE_ROW} a, .aside .entry a, #content .col5 a"
#: The words in the title of a list that may be empty, by a part of its address.
_MAY_BE_EMPTY = {"/tag/": "标签", "/people/": "听过|想听|在听"}


class AlbumList(NamedTuple):
    name: str
    ids: list[str]
    next_url: str | None
    #: Where its rows lead, of which some may be films, books or people.
    links: list[str]


def album_list(html: str, url: str) -> AlbumList:
    """Raises `NoItem` for a list that has no rows."""
    name = addresses.list_name(url) or ""
    if url.startswith(addresses.SEARCH):
        rows, next_url = _search(html, url)
    else:
        page = document(html)
        rows = _doulist(page, url) if "/doulist/" in url else _albums(page, url, name)
        link = attribute_of(page, refusals.NEXT_PAGE, "href")
        next_url = link and urls.absolute(link, url)
    return AlbumList(name, addresses.album_ids(rows), next_url, rows)


def _albums(page: LexborHTMLParser, url: str, name: str) -> list[str]:
    """The rows of a list on Douban Music itself."""
    links = _CHART_LINKS if name == "chart" else f"{TABLE_ROW} a, {COLLECTION_ROW} .title a"
    if name and (ids := linked_ids(page.root, links)):
        return list(map(addresses.album_url, ids))
    title = text_of(page, "title") or ""
    if margin := page.css_first(".aside"):
        margin.remove()
    may_be_empty = any(part in url and re.search(w, title) for part, w in _MAY_BE_EMPTY.items())
    if may_be_empty and not linked_ids(page.root, "a"):
        raise NoItem(EMPTY)
    raise refusals.error_for(page, "a list of albums")


def _doulist(page: LexborHTMLParser, url: str) -> list[str]:
    if rows := page.css(DOULIST_ROW):
        return [_doulist_link(row, url) for row in rows]
    if page.css_first("#doulist-info") and not page.css_first(".article a[href*='/subject/']"):
        raise NoItem(EMPTY)
    raise refusals.error_for(page, "a 豆列")


def _doulist_link(row: LexborNode, url: str) -> str:
    """What a row lists, and not what its comment links to. Empty for one that was deleted."""
    link = attribute_of(row, ".doulist-subject .title a", "href")
    address = (link and urls.absolute(link, url)) or ""
    if "豆瓣音乐" in (text_of(row, ".source") or ""):  # www has an address for any subject
        return address.replace("//www.douban.com/", f"//{addresses.HOST}/")
    return address


def _search(html: str, url: str) -> tuple[list[str], str | None]:
    data: Any = refusals.search_data(html)
    if not (data and isinstance(items := data["items"], list)):
        raise refusals.error_for(document(html), "a search's results")
    if not items:
        raise NoItem(EMPTY)
    query = addresses.query_of(url)
    following, total = int(query.get("start", 0)) + RESULTS_A_PAGE, data.get("total")
    has_more = following < total if isinstance(total, int) else len(items) >= RESULTS_A_PAGE
    rows = [str(item.get("url")) for item in items if isinstance(item, dict)]
    return rows, addresses.search_url(query["search_text"], following) if has_more else None
