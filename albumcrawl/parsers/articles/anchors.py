"""A page's links, with what it says of each."""

from selectolax.lexbor import LexborNode

from albumcrawl.parsers import times
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.parsers.text import clean
from albumcrawl.utils import urls

_MAX_TITLE = 200


def leads(page: Page, routes: bool = False) -> dict[str, Lead]:
    """By address. Of several links to one, the longest text counts: the others say "more"."""
    rows = _dated_rows(page)
    found: dict[str, Lead] = {}
    for link, words, node, given in page.links:
        if (link[0] == "#" and not routes) or not (url := page.resolve(link, routes)):
            continue
        text = clean(words)[:_MAX_TITLE]
        if text.endswith(("..", "…")):
            text = clean(given.get("title"))[:_MAX_TITLE] or text
        if url not in found or len(text) > len(found[url].title or ""):
            row = rows.get(node.mem_id)
            published = times.instant(row.text(separator=" ").replace(text, "")) if row else None
            found[url] = Lead(text or None, published, page.title)
    return dict(zip(urls.without_sessions(found), found.values(), strict=True))


def _dated_rows(page: Page) -> dict[int, LexborNode]:
    """The rows of a list that hold one link, by that link. A date in one is the link's."""
    rows = {}
    for row in page.tree.css("li:not(:has(> ul, > ol, > p)), tr:not(:has(> td > table))"):
        text = row.text()
        if "20" in text and len(text) < 2 * _MAX_TITLE and len(links := row.css("a")) == 1:
            rows[links[0].mem_id] = row
    return rows
