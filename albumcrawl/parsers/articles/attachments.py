"""Finds the files that an article links to, or shows in a viewer."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from selectolax.lexbor import LexborNode

from albumcrawl.parsers import filenames, handlers
from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.layout import Box, Mark
from albumcrawl.parsers.articles.page import Page
from albumcrawl.parsers.text import clean, document
from albumcrawl.utils import urls

MAX_FILES, MAX_NAME = 500, 200
#: A file that is linked more lines than this above the headline is the site's.
LINES_ABOVE = 12
_EXTENSION = re.compile(rf"\.(?:{filenames.EXTENSIONS})")
_VIEWERS = ("iframe", "embed", "object")
_QUOTED_PDF = re.compile(r"""(?i)["']([^"'\s<>]{1,1000}\.pdf)["']""")
_WRITTEN_LINK = re.compile(r"(?is)<a\s[^<>]{1,1000}>.{1,300}?</a>")
_OFFERS_A_FILE = re.compile(r"附件|下载|[Dd]ownload")


class Attachment(NamedTuple):
    url: str
    name: str
    #: Where it stands, if it is in sight.
    mark: Mark | None


def find(page: Page) -> list[Attachment]:
    """The files on a page, whether or not they are its article's."""
    found = [*_linked(page), *_in_viewers(page), *_in_scripts(page)]
    lists = Counter(filter(None, map(_list_around, found)))
    menus = {box for box, files in lists.items() if _is_of_other_pages(page, box, files)}
    return [each for each in found if _list_around(each) not in menus]


def of_article(
    page: Page, files: list[Attachment], headline: int, container: Box
) -> list[dict[str, str]]:
    """Those that go with the article, each once, under its most telling name."""
    names: dict[str, str] = {}
    for url, name, mark in files:
        if not mark or _goes_with(page, mark, name, headline, container):
            names[url] = max(names.get(url, ""), name, key=_how_telling)
    listed = ({"url": url, "name": name or filenames.name_in(url)} for url, name in names.items())
    return list(listed)[:MAX_FILES]


def _how_telling(name: str) -> tuple[bool, int]:
    return filenames.extension(name) is not None, len(name)


def _goes_with(page: Page, mark: Mark, name: str, headline: int, container: Box) -> bool:
    blocks = page.layout.blocks
    line = blocks[mark.position : mark.position + 1]
    if any(block.box is mark.box and cues.NEIGHBOUR.match(block.text) for block in line):
        return False
    hints = (mark.box.hints - container.hints) & cues.FURNITURE
    if hints <= {"side", "related"} and hints:
        around = blocks[max(0, mark.box.start - 1, mark.position - LINES_ABOVE) : mark.position]
        return any(_OFFERS_A_FILE.search(text) for text in [name, *(b.text for b in around)])
    return not hints and mark.position >= min(headline, container.start) - LINES_ABOVE


def _list_around(file: Attachment) -> Box | None:
    boxes = file.mark.box.lineage(2) if file.mark else ()
    return next((box.parent for box in boxes if box.tag == "li"), None)


def _is_of_other_pages(page: Page, box: Box, files: int) -> bool:
    """Whether most of a list's rows lead to pages, as in a box of the latest notices."""
    links = sum(block.linked > 0.5 for block in page.layout.blocks[box.start : box.end])
    return links > 2 * files and links > 2


def _linked(page: Page) -> Iterator[Attachment]:
    for href, words, node, given in page.links:
        said = f"{href} {words} {given.get('title')} {given.get('download')} {given.get('onclick')}"
        if _may_name_a_file(said) and node.tag == "a":
            is_scripted = href.startswith(("#", "javascript:"))
            if file := _from_link(page, node, handlers.address(node) if is_scripted else href):
                yield Attachment(*file, page.mark_of(node))


def _may_name_a_file(markup: str) -> bool:
    """A quick look, since most links and scripts need no closer one."""
    return "附件" in markup or _EXTENSION.search(markup.lower()) is not None


def _from_link(page: Page, node: LexborNode, href: str | None) -> tuple[str, str] | None:
    """The address and name of the file that a link leads to, if it leads to one."""
    if not (url := page.resolve(href)) or url == page.url:
        return None
    given = node.attributes
    shown, *others = map(clean, (node.text(), given.get("download"), given.get("title")))
    named = next((name for name in [shown, *others] if filenames.extension(name)), "")
    is_cut_or_stock = len(shown) < 5 or shown.endswith(("..", "…"))
    name = ((named if is_cut_or_stock else "") or shown or others[1])[:MAX_NAME]
    url = _behind_viewer(url)
    is_offered = filenames.is_a_download(url) and shown.startswith("附件") and len(shown) > 4
    is_by_name = (named or is_offered) and not filenames.is_a_web_page(url) and "://" not in shown
    return (url, name) if filenames.is_a_document(url) or is_by_name else None


def _behind_viewer(url: str) -> str:
    """The PDF that a viewer's address names, as in `viewer.html?file=/a.pdf`, or else `url`."""
    parts = urlsplit(url)
    if not re.search(r"(?i)view|pdfjs", parts.path):
        return url
    is_static = filenames.is_a_web_page(url)  # a server's script takes a bare name for a key
    values = (value for _, value in parse_qsl(parts.query) if is_static or "/" in value)
    files = (urls.absolute(value, url) for value in values if ".pdf" in value.lower())
    return next(filter(None, files), url)


def _in_viewers(page: Page) -> Iterator[Attachment]:
    frames = [node for tag in _VIEWERS for node in page.elements[tag]]
    for node in [*frames, *page.tree.css("[pdfsrc]")]:
        given = node.attributes
        if not (url := page.resolve(given.get("pdfsrc") or given.get("src") or given.get("data"))):
            continue
        url = _behind_viewer(url)
        if filenames.is_a_document(url) or given.get("type") == "application/pdf":
            named = re.search(r"title'\s*:\s*'([^']+)", given.get("sudyfile-attr") or "")
            name = named[1] if named else given.get("title")
            yield Attachment(url, clean(name)[:MAX_NAME], page.mark_of(node))


def _in_scripts(page: Page) -> Iterator[Attachment]:
    """The links that a script writes out, and the PDF that it hands to a viewer."""
    for node in page.tree.css("body script:not([src], [type*=json])"):
        script = node.text()
        if len(script) > 20_000 or not _may_name_a_file(script):
            continue
        markup = "".join(_WRITTEN_LINK.findall(script)).replace("\\", "")
        links = document(markup).css("a[href]") if markup else []
        files = [_from_link(page, link, link.attributes["href"]) for link in links]
        if not any(files) and re.search(r"(?i)pdf\w*[.(]|viewer", script):
            addresses = (page.resolve(link) for link in _QUOTED_PDF.findall(script))
            files = [(_behind_viewer(url), "") for url in addresses if url]
        yield from (Attachment(*file, page.mark_of(node)) for file in files if file)
