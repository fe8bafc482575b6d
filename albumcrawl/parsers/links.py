"""The links in pages, headers, robots.txt, sitemaps and OPML files."""

import html as entities
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from albumcrawl.items import digest
from albumcrawl.parsers.text import attribute_of, clean, document
from albumcrawl.utils import urls

_FEED_TYPE = re.compile(r"(?i)rss|atom|rdf|feed\+json|^(?:application|text)/xml")
_FEED_WORDS = re.compile(r"(?i)\b(?:rss|atom|feeds?)\b|rss|订阅")
_FEED_PATH = re.compile(
    r"(?i)(?<![a-z])(?:rss\d*|atom|feeds?|rdf|syndication|opml)(?![a-z])|rss\w*\.|\.(?:xml|json)(?:\?|$)"
)
_NO_FEED = re.compile(
    r"(?i)oembed|/wp-json/|rest_route=|xmlrpc|wlwmanifest|manifest\.json|opensearch"
)
_NO_PAGE = frozenset({"stylesheet", "edituri", "search", "service.post", "meta"})
_LINKS = "a[href], area[href], link[href], frame[src], iframe[src], meta[http-equiv=refresh i]"
_LOC = re.compile(r"<(?!image:|video:)(?:\w+:)?loc>\s*+(?:<!\[CDATA\[([^<]*?)\]\]>|([^<]+))")
_OPML_TOKEN = re.compile(
    r"""(?is)<!--.*?(?:-->|\Z)|\b(xmlUrl|text|title)\s*=\s*(?:"([^<"]*)"|'([^<']*)')"""
    r"|(<outline|</outline|/?>)"
)

#: `declared`: the page says that it is a feed. `likely`: it looks like one.
Kind = Literal["declared", "likely", "page"]


class Link(NamedTuple):
    url: str
    kind: Kind
    via: str = "anchor"


class PageLinks(NamedTuple):
    links: list[Link]
    generator: str
    language: str
    #: Equal for pages with the same title and links, as when every path gives the home page.
    signature: str


def resolve(href: str | None, base: str, encoding: str = "utf-8") -> str | None:
    href = (href or "").strip()
    if not href or href.startswith("#"):
        return None
    if href[:5].lower() == "feed:":
        href = re.sub(r"(?i)^feed:(?:/*(?=https?://)|(//))", r"\1", href)
    url = urls.absolute(href, base, encoding)
    return url and urls.without_tracking(url)


def looks_like_feed(url: str) -> bool:
    return _FEED_PATH.search("/" + url.split("/", 3)[3]) is not None and not _NO_FEED.search(url)


def in_page(html: str, url: str, encoding: str = "utf-8") -> PageLinks:
    """All of a page's links. `encoding` is as for `urls.absolute`."""
    page = document(html)
    base = urls.absolute(attribute_of(page, "base[href]", "href") or url, url) or url
    found: dict[str, Link] = {}
    hrefs = []
    for node in page.css(_LINKS):
        given = node.attributes
        href = given.get("href") or given.get("src") or ""
        if node.tag == "meta":
            href = re.sub(r"(?i)^[^=]*=?\s*['\"]?|['\"]$", "", given.get("content") or "")
        hrefs.append(href)
        if not (target := resolve(href, base, encoding)):
            continue
        rel, media = (given.get("rel") or "").lower().split(), given.get("type") or ""
        label = clean(f"{node.text()[:200]} {given.get('title') or ''}")
        if not (kind := _classify(target, rel, media, node.tag == "link", href, label)):
            continue
        link = Link(target, kind, "link" if node.tag == "link" else "anchor")
        found[target] = min(found.get(target, link), link, key=lambda one: one.kind)
    return PageLinks(
        [
            link._replace(url=url)
            for url, link in zip(urls.without_sessions(found), found.values(), strict=True)
        ],
        " ".join(
            meta.attributes.get("content") or "" for meta in page.css("meta[name=generator i]")
        ),
        attribute_of(page, "html", "lang") or "en",
        digest(getattr(page.css_first("title"), "html", ""), hrefs)[:10],
    )


def _classify(
    url: str, rel: list[str], media: str, in_head: bool, href: str, label: str
) -> Kind | None:
    if _NO_FEED.search(url) or not _NO_PAGE.isdisjoint(rel):
        return None
    typed = _FEED_TYPE.search(media) and "sitemap" not in rel
    if typed or "feed" in rel or href.lower().lstrip().startswith("feed:"):
        return "declared"
    if "alternate" in rel and ("json" in media or not (media or in_head)):
        return "likely"
    if in_head and not {"alternate", "next", "sitemap", "outline"} & set(rel):
        return None
    likely = looks_like_feed(url) or (len(label) < 40 and _FEED_WORDS.search(label))
    return "likely" if likely else "page"


def in_header(value: str, base: str) -> Iterator[Link]:
    """The feeds that an HTTP Link header declares."""
    for href, parameters in re.findall(r"<([^>]*)>([^<]*)", value):
        media = re.search(r"""(?i)type\s*=\s*"?([^";,]+)""", parameters)
        is_feed = _FEED_TYPE.search(media[1]) if media else re.search(r"(?i)rel\W+feed", parameters)
        if is_feed and (url := resolve(href, base)) and not _NO_FEED.search(url):
            yield Link(url, "declared", "header")


def in_robots(text: str, base: str) -> Iterator[Link]:
    """Sitemap lines, which may name feeds too."""
    for href in re.findall(r"(?im)^[ \t]*sitemap[ \t]*:[ \t]*(\S+)", text):
        if url := resolve(href, base):
            yield Link(url, "likely", "robots")


def in_sitemap(text: str, base: str) -> Iterator[Link]:
    """In XML, or a URL a line. XML is read by pattern: broken markup costs only one entry."""
    is_index = re.search(r"<(?:\w+:)?sitemapindex", text[:20_000])
    if text.lstrip().startswith("http"):
        hrefs = (line[0] for line in re.finditer(r"https?://[^\r\n]+", text))
    else:
        hrefs = (_unescape(loc[1] or loc[2] or "") for loc in _LOC.finditer(text))
    for href in hrefs:
        if url := resolve(href, base):
            yield Link(url, "likely" if is_index or looks_like_feed(url) else "page", "sitemap")


def in_opml(text: str, base: str) -> Iterator[Link]:
    for href in opml_addresses(text):
        if url := resolve(href, base):
            yield Link(url, "likely", "opml")


def opml_addresses(text: str) -> Iterator[str]:
    return (address for address, _ in opml_outlines(text))


def opml_outlines(text: str) -> Iterator[tuple[str, str]]:
    """Each outline's `xmlUrl`, at any depth, with the name of the folder that it is in.

    Readers often leave the & in an address unescaped, so no XML parser would do.
    """
    folders, title, is_a_folder = [""], "", False
    for match in _OPML_TOKEN.finditer(text):
        name, value, mark = (
            (match[1] or "").lower(),
            _unescape(match[2] or match[3] or ""),
            match[4],
        )
        if mark and mark.lower() == "<outline":
            folders.append(folders[-1])
            title, is_a_folder = "", True
        elif name == "xmlurl" and value:
            is_a_folder = False
            yield value, folders[-1]
        elif name and is_a_folder:
            title = title or value
        elif mark == ">" and is_a_folder:
            folders[-1], is_a_folder = title, False
        elif mark and mark != ">" and len(folders) > 1:
            folders, is_a_folder = folders[:-1], False


def _unescape(text: str) -> str:
    """Only whole entities: `&region=1` holds no ®."""
    return re.sub(r"&#?\w+;", lambda match: entities.unescape(match[0]), text)
