"""Tells an article from a notice that its site sends in its place, by the words that led to it.

A page that agrees with its lead is the article. One text that agrees with none of two different
leads is the site's notice. Any other page is stored if its record is new, and looked at once more
in the next pass. It replaces an unrelated text only when a later pass repeats it.
"""

import asyncio
import json
import re
from datetime import UTC, datetime
from enum import Enum, auto
from typing import NamedTuple

from albumcrawl.errors import NoItem
from albumcrawl.items import digest, identity
from albumcrawl.parsers.articles import leads
from albumcrawl.parsers.articles.items import SAME, Article, is_an_edit
from albumcrawl.spider import Document, Notes, Records
from albumcrawl.utils import grams, urls
from albumcrawl.utils.batches import Together

NOTICE = "the site's notice: links with other words lead to the same text"
ANOTHER_PAGE = "another page in the article's place"
#: Texts that wait for a later pass to repeat them, by the `_id` of the article that they replace.
PROPOSALS = "proposed_texts"
#: Of one headline's pages, so many are kept for comparing, each with so many characters.
MAX_SIGHTINGS, SAMPLE = 20, 400
#: What differs between two copies of a notice: request numbers, times and addresses.
_VARIABLE = re.compile(r"(?a)[\w/:.-]*[\d/][\w/:.-]*|\s+")


class Trust(Enum):
    FULL = auto()
    #: Store it, and fetch it once more in the next pass.
    FOR_NOW = auto()
    #: Store it only if the page gives it again.
    IF_REPEATED = auto()


class Sighting(NamedTuple):
    """A page that did not agree with its lead."""

    #: The same for all addresses of one record.
    page: str
    lead: str
    sample: str
    #: The `_id` of its record, if no earlier pass or other crawl had stored that.
    new_key: str | None


class Notices:
    """What the pages of one pass show together. All its workers share the notes."""

    def __init__(
        self, notes: Notes, records: Records | None, pass_id: str, lookups: Together[str, Document]
    ) -> None:
        """`records` is None where there is no database. `lookups` gives the record at a key."""
        self._notes, self._records, self._pass_id = notes, records, pass_id
        self._lookups = lookups

    async def trust(self, article: Article, lead: str | None, agrees: bool, asked: str) -> Trust:
        """How far to trust the article at the address `asked`. Raises `NoItem` if not at all."""
        host, sample = urls.netloc(article.url), _sample(article.document())
        whole = digest(host, article.text, sample)
        if agrees:
            await self._notes.add("agreed", [whole])
            return Trust.FULL
        stored = await self._lookups.ask(article.key)
        has_lead = leads.is_a_lead(lead)
        sighting = Sighting(
            article.aliases[0] if article.aliases else identity(asked),
            grams.fold(lead or "") if has_lead else "",
            sample,
            None if stored else article.key,
        )
        if not await self._notes.has("agreed", whole):
            own_title = "" if article.title == lead else _VARIABLE.sub("", article.title)
            await self._refuse_a_notice(digest(host, own_title), sighting)
        if self._is_established(stored):
            await asyncio.to_thread(self._refuse_a_stranger, article, stored)
            return Trust.FULL
        return Trust.IF_REPEATED if has_lead or leads.is_slight(article) else Trust.FOR_NOW

    @property
    def _pass_began(self) -> datetime:
        return datetime.fromisoformat(self._pass_id) if self._pass_id else datetime.now(UTC)

    def _is_established(self, stored: Document) -> bool:
        """Whether a page gave this record before this pass began."""
        is_earlier = "last_seen" not in stored or stored["last_seen"] < self._pass_began
        return bool(stored.get("text")) and Article.is_a_version(stored) and is_earlier

    async def _refuse_a_notice(self, name: str, sighting: Sighting) -> None:
        """Raise `NoItem` if two pages with different leads have shown this text."""
        known = [Sighting(*json.loads(each)) for each in await self._notes.members(name)]
        if sighting.lead and len(known) < MAX_SIGHTINGS:
            await self._notes.add(name, [json.dumps(sighting)])
            known = [Sighting(*json.loads(each)) for each in await self._notes.members(name)]
        alike = [each for each in [*known, sighting] if each.lead and _are_alike(each, sighting)]
        if len({each.page for each in alike}) > 1 and len({each.lead for each in alike}) > 1:
            await asyncio.to_thread(self._take_back, alike)
            raise NoItem(NOTICE)

    def _take_back(self, copies: list[Sighting]) -> None:
        """Delete the records that this pass made of a notice, before a second lead showed it up."""
        if not self._records:
            return
        keys = [each.new_key for each in copies if each.new_key]
        query = {"_id": {"$in": keys}, "first_seen": {"$gte": self._pass_began}}
        for found in list(self._records.find("articles", query, ["text", "images", "attachments"])):
            if _are_alike(copies[-1]._replace(sample=_sample(found)), copies[-1]):
                self._records.delete("articles", {"_id": found["_id"], "text": found["text"]})

    def _refuse_a_stranger(self, article: Article, stored: Document) -> None:
        """Raise `NoItem` for a text unrelated to the stored one, unless an earlier pass saw it."""
        assert self._records
        if is_an_edit(stored["text"], article.text):
            return
        key, text = {"_id": stored["_id"]}, digest(article.text)
        proposal = next(self._records.find(PROPOSALS, key | {"text": text}), None)
        if proposal and proposal["pass"] != self._pass_id:
            return
        change = {"$set": {"text": text, "pass": self._pass_id}}
        self._records.update(PROPOSALS, [(key, change)], upsert=True)
        raise NoItem(ANOTHER_PAGE)


def _sample(article: Document) -> str:
    """What two copies of a notice have in common. With few words, its files and pictures count."""
    text = ""
    for line in article["text"].splitlines():
        if len(text := text + _VARIABLE.sub("", line)) >= SAMPLE:
            return text[:SAMPLE]
    things = [*article.get("images", ()), *(each["url"] for each in article.get("attachments", ()))]
    return digest(text, things) if things and len(text) < leads.SLIGHT else text


def _are_alike(one: Sighting, other: Sighting) -> bool:
    shorter, longer = sorted([one.sample, other.sample], key=len)
    return len(shorter) >= SAME * len(longer) and grams.overlap(shorter, longer) >= SAME
