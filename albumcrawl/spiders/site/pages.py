"""What a page of any site is, where it is not simply an article."""

from collections.abc import Mapping
from datetime import datetime

from albumcrawl.errors import NoItem, OnlyRows, Skipped
from albumcrawl.parsers import lists
from albumcrawl.parsers.articles import anchors, leads
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.spiders.common.fence import Fence, site_of
from albumcrawl.spiders.site.summary import NO_ROWS

#: A page that is no article is bad news, unless it has this many links.
MENU_LINKS = 6


def dated_rows(page: Page, now: datetime) -> dict[str, Lead]:
    """The dated rows and the next page of a list that the user did not name.

    They are links like any other, but a row vouches for its page.
    """
    if not (listing := lists.parse(page, now)):
        return {}
    dated = (row for row in listing.rows if row.published)
    found = {row.url: Lead(row.title, row.published, page.title, is_row=True) for row in dated}
    return found | {listing.next: Lead()} if listing.next else found


def ending(
    error: NoItem, page: Page, lead: Lead, onward: Mapping[str, Lead], is_start: bool
) -> Skipped:
    """How a page that is no article ends: as a list, as a menu, or else as bad news."""
    if leads.is_a_lead(lead.title) and not leads.holds(leads.shown_text(page), lead.title):
        return error
    if is_start and _may_be_filled_by_script(page):
        error = NoItem(NO_ROWS)
    if any(leads.is_a_headline(each.title) for each in onward.values()):
        return OnlyRows(*error.args)
    is_a_menu = len(page.links) >= (1 if is_start else MENU_LINKS)
    return Skipped(*error.args) if is_a_menu else error


def _may_be_filled_by_script(page: Page) -> bool:
    """Whether a page has scripts, and hardly any link within its site has a headline."""
    if not page.elements["script"]:
        return False
    fence, links = Fence(site_of(page.url)), anchors.leads(page).items()
    headlines = sum(fence.holds(url) and leads.is_a_headline(each.title) for url, each in links)
    return headlines < MENU_LINKS
