"""Puts the extractor's questions to a page, one after the other."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from albumcrawl.parsers.articles import body, dates, headline, official, verdict
from albumcrawl.parsers.articles.layout import Mark
from albumcrawl.parsers.articles.model import Features, Models
from albumcrawl.parsers.articles.page import Lead, Page


class Reading(NamedTuple):
    headline: headline.Headline
    body: body.Body
    published: datetime | None
    #: What the verdict on the page rests on. Empty if it has no text.
    features: Features
    #: Set for a notice that may have no text, with the pictures that are its content.
    is_bare: bool = False
    pictures: Sequence[Mark] = ()


def read(page: Page, lead: Lead, now: datetime, models: Models) -> Reading:
    title = headline.best(official.reranked(page, lead, headline.ranked(page, lead, models.title)))
    text = body.choose(page, title, models)
    if not text.kept:
        return Reading(title, text, None, {})
    found = dates.candidates(page, title.position, text, lead, now)
    date = dates.choose(found, models.date)
    return Reading(title, text, date.published, verdict.features(page, title, text, found, date))
