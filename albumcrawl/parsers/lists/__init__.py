"""Reads a page that is a list, such as a column of notices, as rows and a next page."""

from datetime import datetime
from typing import NamedTuple

from albumcrawl.parsers.articles.page import Page
from albumcrawl.parsers.lists import choice, groups, pagers, rows, unpacking, verdict
from albumcrawl.parsers.lists.rows import Row
from albumcrawl.parsers.lists.verdict import is_plainly_an_article

__all__ = ["Earlier", "Listing", "Row", "is_plainly_an_article", "parse"]


class Listing(NamedTuple):
    rows: list[Row]
    next: str | None
    #: Whether there are more pages, even if `next` cannot be told.
    has_more: bool
    #: The addresses of its other pages, as far as its pager links to them.
    pages: frozenset[str]
    #: Names where on the page its rows stand. That is the same on all its pages.
    place: int
    #: Whether the pager's numbers show that `next` exists.
    is_counted: bool = False


class Earlier(NamedTuple):
    """What a list's earlier pages tell of the next one."""

    pages: int = 0
    place: int | None = None
    last_date: datetime | None = None


def parse(page: Page, now: datetime, earlier: Earlier = Earlier()) -> Listing | None:  # noqa: B008
    """The page's main list, or None if the page is no list. `now` is when it was served."""
    page = unpacking.as_shown(page)
    pager = pagers.read(page, earlier.pages + 1)
    mark = page.mark_of(pager.node)
    found = list(groups.find(page, pager.pages | {page.url}))
    pager_line = mark.position if mark else None
    if known := [group for group in found if groups.place(group) == earlier.place]:
        candidates = choice.ranked(page, known, pager_line, now)
    else:
        possible = (group for group in found if choice.may_be_a_list(page, group))
        candidates = choice.ranked(page, possible, pager_line, now)
    if not candidates:
        return None
    main = candidates[0]
    if earlier.place and not (known or main.is_paged):  # a side box, on a page without its list
        return None
    read = rows.read(main.group, now, earlier.last_date)
    if not (read and (known or verdict.is_a_list(page, candidates, read))):
        return None
    place = groups.place(main.group)
    return Listing(read, pager.next, pager.has_more, pager.pages, place, pager.is_counted)
