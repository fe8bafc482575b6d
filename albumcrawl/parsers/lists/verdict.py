"""Judges whether a page is there for its main list, or is an article or a front page with one."""

import re
from collections import Counter
from collections.abc import Sequence

from albumcrawl.parsers.articles import cues, heads
from albumcrawl.parsers.articles.page import Page
from albumcrawl.parsers.lists.choice import Candidate
from albumcrawl.parsers.lists.groups import HEADLINE_BYTES
from albumcrawl.parsers.lists.rows import Row
from albumcrawl.utils import urls

#: In bytes, the sentences that any list's page may have, and a section's with an introduction.
CAPTION, INTRODUCTION = 250, 3000
#: A page with so many other lists, each of at least this share of the weight, is a front page.
RIVALS, RIVAL_SHARE = 3, 0.45
#: In bytes, the summary that a row may have.
SUMMARY = 700
#: Dates, headlines and a pager are signs of a list. Under `FEW` rows, it takes two of them.
FEW, MANY = 3, 5
#: An introduction stands within so many lines of its list.
NEAR = 6
_LINKED_HEADING = ":is(h1, h2, h3, h4, h5, h6) > a, a :is(h1, h2, h3, h4, h5, h6)"
_INDEX_FILE = re.compile(r"(?:/(?:index|default|list))?\.\w{3,5}$|/$")


def is_plainly_an_article(page: Page) -> bool:
    """Whether the page has one text that is long, has no links near it, or is dated and titled.

    It is a quick look that spares most articles the search for rows.
    """
    blocks = page.layout.blocks
    core, *others = list(page.densest) or [page.layout.root]
    if any(box.path == core.path for box in others):  # one of several posts or summaries
        return False
    prose = sum(block.prose for block in blocks[core.start : core.end])
    near = blocks[max(0, core.start - NEAR) : core.end + NEAR]
    links = sum(block.linked > 0.5 and block.size > 12 for block in near)
    if prose <= CAPTION:
        return False
    if not links or prose > INTRODUCTION + SUMMARY * links:
        return True
    alike = Counter(block.box.path for block in blocks if block.is_dated)
    return _declares_a_story(page) or any(
        heads.is_the_title(page, blocks[head.headline])
        and alike[blocks[head.byline].box.path] < FEW
        for head in heads.dated(page)
    )


def is_a_list(page: Page, candidates: Sequence[Candidate], rows: Sequence[Row]) -> bool:
    """`rows` are those of the first candidate."""
    main, *others = _apart(candidates)
    is_dated = 2 * sum(row.published is not None for row in rows) > len(rows)
    are_headlines = 2 * sum(len(row.title.encode()) >= HEADLINE_BYTES for row in rows) > len(rows)
    is_a_section = main.is_paged or (are_headlines and _are_below(page.url, rows))
    signs = is_dated + are_headlines + is_a_section
    if not (is_dated or are_headlines) or signs < (1 if len(rows) >= FEW else 2):
        return False
    if not (is_dated or is_a_section or _are_many_and_at_home(page.url, main, rows)):
        return False
    if _is_a_front_page(main, others):
        return False
    in_lists = main.lines.union(*(each.lines for each in others if len(each.group) >= FEW))
    if _has_a_head(page, in_lists, is_surely_a_list=signs == 3 and main.is_paged):
        return False
    own = _own_prose(page, main, is_dated and are_headlines and len(rows) >= FEW)
    if own <= CAPTION and len(rows) >= FEW:
        return bool(main.lines) or not own
    is_in_the_open = is_dated and not main.is_aside and (len(rows) >= FEW or own <= CAPTION)
    may_be_introduced = is_a_section or is_in_the_open
    return may_be_introduced and own <= INTRODUCTION and not _tells_a_story(page, in_lists, main)


def _are_many_and_at_home(url: str, main: Candidate, rows: Sequence[Row]) -> bool:
    """Whether bare headlines are a list all the same, and no box of links to friends."""
    site = urls.registered_domain(urls.hostname(url))
    own = sum(urls.is_within(urls.hostname(row.url), site) for row in rows)
    return own >= max(MANY, len(rows) / 2) and not main.is_aside


def _is_a_front_page(main: Candidate, others: Sequence[Candidate]) -> bool:
    rivals = sum(each.weight >= RIVAL_SHARE * main.weight for each in others)
    return rivals >= RIVALS and not main.is_paged


def _has_a_head(page: Page, in_lists: frozenset[int], is_surely_a_list: bool) -> bool:
    """Whether it has a dated headline of its own. Rows with no link in their title have many."""
    blocks = page.layout.blocks
    found = [head for head in heads.dated(page) if "foot" not in blocks[head.headline].box.hints]
    if is_surely_a_list:
        return any(heads.is_the_title(page, blocks[head.headline]) for head in found)
    in_rows = {head.headline for head in found if head.headline in in_lists}
    return any(head.byline not in in_lists for head in found) or 0 < len(in_rows) < FEW


def _own_prose(page: Page, main: Candidate, are_posts: bool) -> float:
    """The size of the sentences, less rows' summaries. Posts may be shown in full."""
    sizes = {True: 0.0, False: 0.0}
    for line, block in enumerate(page.layout.blocks):
        if block.prose and not cues.phrase(block.text):
            # If the list itself is in a box with a name of furniture, that name tells nothing.
            is_furniture = not cues.FURNITURE.isdisjoint(block.box.hints - main.hints)
            sizes[line in main.lines] += block.prose / (4 if is_furniture else 1)
    headed = sum(row.node.css_first(_LINKED_HEADING) is not None for row in main.group)
    are_posts = are_posts or headed >= max(2, len(main.group) / 2)
    return sizes[False] + (0 if are_posts else max(0, sizes[True] - SUMMARY * len(main.group)))


def _apart(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The weightiest few that share no link with a weightier one."""
    found, taken = [], set[int]()
    for candidate in candidates[:12]:
        own = {link.node.mem_id for row in candidate.group for link in row.links}
        if taken.isdisjoint(own):
            found.append(candidate)
            taken |= own
    return found


def _are_below(url: str, rows: Sequence[Row]) -> bool:
    """Whether the rows lead into the page's own folder, which is not the whole site."""
    folder = _INDEX_FILE.sub("", url.partition("?")[0]) + "/"
    return folder.count("/") > 3 and all(row.url.startswith(folder) for row in rows)


def _declares_a_story(page: Page) -> bool:
    return "article:published_time" in page.metas or page.declared("headline") is not None


def _tells_a_story(page: Page, in_lists: frozenset[int], main: Candidate) -> bool:
    """Whether a page's own sentences are an article's: it has a date or a headline for them."""
    if _declares_a_story(page):
        return True
    above = page.layout.blocks[: min(main.lines, default=0)]
    own = [block for line, block in enumerate(above) if line not in in_lists]
    return any(heads.is_a_byline(block) for block in own) or (
        not main.is_paged and any(heads.is_the_title(page, block) for block in own)
    )
