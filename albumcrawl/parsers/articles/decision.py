"""Decides whether a page is an article: by the models, or as a notice that they cannot read."""

import re
from collections.abc import Sequence
from datetime import datetime

from albumcrawl.parsers import times
from albumcrawl.parsers.articles import bare, cues, dates, heads, leads, verdict
from albumcrawl.parsers.articles.attachments import Attachment
from albumcrawl.parsers.articles.body import Body
from albumcrawl.parsers.articles.model import Models
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.parsers.articles.reading import Reading

#: The models are believed once they find this many bytes of sentences.
ENOUGH_PROSE = 600
#: A page that shows no headline is no notice if it has this many links with one.
FRONT_PAGE_LINKS = 12
_EXCUSE = re.compile(r"繁忙|维护|升级|稍后|不存在|无权|权限|登录|出错|错误|抱歉|对不起|频繁|异常")


def read(
    page: Page,
    lead: Lead,
    now: datetime,
    models: Models,
    found: Reading,
    files: Sequence[Attachment],
) -> Reading | None:
    """The page's article, given what the models `found`. None if it has none."""
    blocks, at, kept = page.layout.blocks, found.headline.position, found.body.kept
    is_accepted = bool(found.features) and verdict.accepts(found.features, models.page)
    is_ample = sum(blocks[index].prose for index in kept) >= ENOUGH_PROSE
    if is_ample and is_accepted:
        return found
    byline = next((head.byline for head in heads.dated(page) if head.headline == at), None)
    is_dated = byline is not None
    is_vouched = lead.is_row and at >= 0 and leads.holds(blocks[at].text, lead.title)
    if is_ample:
        has_credits = byline is not None and bare.is_stock(blocks[byline])
        return found if is_vouched or has_credits or (lead.is_row and is_dated) else None
    at = at if is_vouched or is_dated or not lead.is_row else -1
    if is_accepted and not (is_vouched or is_dated):
        return found
    stretch = bare.stretch(page, at, files)
    own = bare.content(page, stretch, files) if lead.is_row or at >= 0 else None
    has_only_their_text = is_vouched and not own and any(blocks[index].prose for index in kept)
    if (is_accepted or has_only_their_text) and not _is_misread(page, kept, stretch, own):
        return found
    if not (own and (is_vouched or _stands_by_itself(page, lead, at, is_dated, own))):
        return None
    body = Body(own.holder, 1, own.lines)
    published = dates.choose(dates.candidates(page, at, body, lead, now), models.date).published
    if not published and byline is not None:
        published = times.instant(blocks[byline].spaced)
    return Reading(found.headline, body, published, {}, True, own.pictures)


def _is_misread(page: Page, kept: Sequence[int], stretch: range, own: bare.Content | None) -> bool:
    """Whether the models took the site's lines for the text, or only scraps of a table."""
    blocks = page.layout.blocks
    is_stock = all(bare.is_stock(blocks[n]) or heads.is_a_byline(blocks[n]) for n in kept)
    if is_stock or kept[-1] < stretch.start - 1:
        return True
    if any(index in stretch for index in kept):
        return bool(own and own.has_a_table and 2 * len(kept) < len(own.lines))
    around = blocks[max(0, kept[0] - 2) : kept[-1] + 3]
    has_a_sentence = any(blocks[index].text.endswith(("。", ".")) for index in kept)
    is_a_footer = any(cues.phrase(block.text) == "legal" for block in around)
    return is_a_footer or bool(own and own.has_a_thing and not has_a_sentence)


def _stands_by_itself(page: Page, lead: Lead, at: int, is_dated: bool, own: bare.Content) -> bool:
    """Whether the page is a notice, though it does not show the title of any row."""
    blocks = page.layout.blocks
    text = " ".join(blocks[index].text for index in own.lines)
    if at < 0:
        headlines = sum(block.linked * block.size > heads.LONG_HEADLINE for block in blocks)
        is_an_excuse = len(text) < 200 and _EXCUSE.search(f"{page.title} {text}")
        has_a_thing = own.has_files or own.has_a_table or (own.pictures and len(text) < 40)
        return bool(has_a_thing and not is_an_excuse and headlines < FRONT_PAGE_LINKS)
    if lead.is_row:
        return True
    if is_dated:
        return own.has_a_thing or text.endswith("。")
    return own.has_files and heads.is_the_title(page, blocks[at])
