"""The article extractor that all news spiders share."""

import re
from contextlib import suppress
from datetime import datetime

from albumcrawl.errors import Gone, NoItem
from albumcrawl.items import identity
from albumcrawl.parsers import refusals
from albumcrawl.parsers.articles import (
    attachments,
    decision,
    details,
    leads,
    lines,
    model,
    netease,
    numbers,
    reading,
    verdict,
)
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.utils import urls

NO_ARTICLE = "not an article"
#: A page that says that it is gone has at most so many characters of text.
MAX_APOLOGY = 200
_TERM = re.compile(r"(?m)^\w.{1,38}$")


def parse(
    page: Page,
    now: datetime,
    lead: Lead = Lead(),  # noqa: B008
    is_later_part: bool = False,
    models: model.Models | None = None,
) -> Article:
    """The page's article. Raises `NoItem` if it has none, and `Gone` if it says that it is gone.

    `now` is when the page was served. A later part of an article need not look like one itself.
    """
    if not refusals.says_not_found(page.title):
        return _article(page, now, lead, is_later_part, models)
    with suppress(NoItem):  # an article may be about something that was deleted
        found = _article(page, now, Lead(), False, models)
        is_news = found.published and not refusals.is_an_apology(page.title)
        if is_news or len(found.text) > MAX_APOLOGY or leads.agrees(found, page, lead.title):
            return _article(page, now, lead, is_later_part, models)
    raise Gone("the page says that it does not exist")


def _article(
    page: Page, now: datetime, lead: Lead, is_later_part: bool, models: model.Models | None
) -> Article:
    if urls.is_within(urls.hostname(page.url), "163.com") and (known := netease.article(page)):
        return known
    if verdict.is_index(page.url) and not (is_later_part or lead.is_row):
        raise NoItem(NO_ARTICLE)
    models, files = models or model.fitted(), attachments.find(page)
    found: reading.Reading | None = reading.read(page, lead, now, models)
    if found and not is_later_part:
        found = decision.read(page, lead, now, models, found, files)
    if not found:
        raise NoItem(NO_ARTICLE)
    at, (container, _, kept) = found.headline.position, found.body
    all_lines = lines.of(page.layout.blocks, kept, container)
    text = "\n".join(line for line in all_lines if not details.is_offer(line))
    if not (text or found.is_bare):
        raise NoItem(NO_ARTICLE)
    title = found.headline.text or lead.title or text.partition("\n")[0][:80]
    credits = details.credits(page, found)
    return Article(
        url=page.url,
        title=title,
        published=found.published or lead.published,
        source=details.source(page, credits),
        author=details.author(page, credits),
        text=text,
        images=details.images(page, found),
        attachments=attachments.of_article(page, files, at, container),
        number=numbers.find(page, title, at, kept),
        parts=[page.url],
        is_partial=details.is_paywalled(page, found),
        aliases=list({details.canonical(page, bool(found.published))} - {identity(page.url)}),
    )


def terms(text: str) -> list[str]:
    """The distinct words, and the words inside long ones: 消防员 is found by 消防 too."""
    import rjieba

    distinct = " ".join(dict.fromkeys(text.lower().split()))  # no word has a space in it
    return _TERM.findall("\n".join(dict.fromkeys(rjieba.cut_for_search(distinct))))
