"""Which watched sources led to an article, and so whether it is news."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common.columns import is_older
from albumcrawl.spiders.common.entries import Entry
from albumcrawl.spiders.watch import sources

MAX_REDIRECTS = 5
#: What a source showed when it was added is old, unless it came out within this time before.
JUST_BEFORE = timedelta(hours=1)
#: What it shows later is news, unless its date lies further back than this. Offices backdate.
BACKDATED = timedelta(days=14)
#: The same for an article that no watched source led to.
RECENT = timedelta(days=2)


class Origin(NamedTuple):
    source: Document
    #: When the source first showed the article.
    shown: datetime


def names(records: Records, articles: Iterable[Document]) -> dict[str, str]:
    """The `_id` of each of these articles by all its names: its own, and those that lead to it."""
    found = {name: each["_id"] for each in articles for name in each.get("aliases") or ()}
    found |= {each["_id"]: each["_id"] for each in articles}
    latest = list(found)
    for _ in range(MAX_REDIRECTS):
        rows = records.find("pages", {"leads_to": {"$in": latest}}, ["once", "leads_to"])
        earlier = {row["once"]: found[row["leads_to"]] for row in rows if row["once"] not in found}
        if not (latest := list(earlier)):
            break
        found |= earlier
    return found


def of(records: Records, articles: Sequence[Document]) -> dict[str, list[Origin]]:
    """The origins of these articles, by `_id`."""
    keys, origins = names(records, articles), defaultdict(list)
    query, fields = {"target": {"$in": list(keys)}}, ["target", "feed_id", "first_seen"]
    entries = list(records.find(Entry.collection, query, fields))
    feeds = {"_id": {"$in": list({entry["feed_id"] for entry in entries})}}
    watched = {source["_id"]: source for source in records.find(sources.COLLECTION, feeds)}
    for entry in entries:
        if source := watched.get(entry["feed_id"]):
            origins[keys[entry["target"]]].append(Origin(source, entry["first_seen"]))
    return origins


def is_news(article: Document, origins: Sequence[Origin]) -> bool:
    """False for what came with a backfill, or with a new source's first reading."""
    published = article.get("published")
    if not origins:
        return not is_older(published, article["first_seen"] - RECENT)
    return any(_is_news_at(origin, published) for origin in origins)


def _is_news_at(origin: Origin, published: datetime | None) -> bool:
    settled, added = origin.source.get("settled"), origin.source["first_seen"]
    if published and not is_older(published, added - JUST_BEFORE):
        return True
    is_later = settled is not None and origin.shown > settled
    return is_later and not is_older(published, origin.shown - BACKDATED)
