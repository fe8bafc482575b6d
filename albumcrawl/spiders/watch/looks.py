"""The collection `looks`: when each article that matched a topic is to be fetched again."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Records

COLLECTION = "looks"
#: From when an article was first stored.
AFTER = timedelta(days=1), timedelta(days=7)
#: So many are in the frontier at a time.
BATCH = 200


def plan(records: Records, articles: Iterable[Document]) -> None:
    """An entry's own text has no page to look at."""
    changes = [
        ({"_id": each["_id"]}, {"$setOnInsert": _look(each["first_seen"], each["first_seen"])})
        for each in articles
        if each.get("parts")
    ]
    records.update(COLLECTION, changes, upsert=True)


def _look(first: datetime, after: datetime) -> Document:
    later = (first + span for span in AFTER if first + span > after)
    return {"first_seen": first, "next": next(later, None)}


def due(records: Records) -> Iterator[tuple[Document, datetime]]:
    """The articles to look at now, each with the time that its look was planned for."""
    records.ensure_index(COLLECTION, ["next"])
    found = records.find(COLLECTION, {"next": {"$lte": datetime.now(UTC)}}, limit=BATCH)
    if not (planned := {look["_id"]: look["next"] for look in found}):
        return
    fields = {"url": 1, "title": 1, "published": 1, "length": {"$strLenCP": "$text"}}
    wanted = {"$match": {"_id": {"$in": list(planned)}}}
    for article in records.aggregate(Article.collection, wanted, {"$project": fields}):
        yield article, planned.pop(article["_id"])
    if planned:  # their articles have been deleted
        records.delete(COLLECTION, {"_id": {"$in": list(planned)}})


def note(records: Records, rows: Sequence[Document]) -> None:
    """Plan the next look at the articles that these rows of `pages` are of."""
    now, keys = datetime.now(UTC), [row["label"] for row in rows]
    found = records.find(COLLECTION, {"_id": {"$in": keys}, "next": {"$lte": now}})
    changes = [({"_id": each["_id"]}, {"$set": _look(each["first_seen"], now)}) for each in found]
    records.update(COLLECTION, changes)
