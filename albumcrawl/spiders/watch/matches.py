"""The collection `matches`: which articles match which topics, and which have yet to be sent.

Any spider's articles are found by a field that they lack, so none is missed, however late it is
written.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from albumcrawl.items import digest
from albumcrawl.parsers.articles.items import SIFTED, Article
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common import stories
from albumcrawl.spiders.common.query import text_of
from albumcrawl.spiders.watch import looks, origins, topics, turns
from albumcrawl.spiders.watch.topics import Topic
from albumcrawl.utils import urls

COLLECTION = "matches"
WAITING: Document = {"is_waiting": True}
BATCH = 200
TURN, TURN_SECONDS = "sifting", 15
#: Nothing shows whether an undated article from no watched source is new. So many of one site's
#: are sent for a topic in a day, and more are taken for a backfill.
UNDATED_A_DAY = 5
#: What has been due for longer than this is stuck.
PATIENCE = timedelta(minutes=2)
_FIELDS = ["url", "title", "text", "attachments.text", "published", "first_seen"]
_FIELDS += ["story", "aliases", "parts"]


def sift(records: Records, all_topics: Sequence[Topic]) -> bool:
    """Compare a batch of new or changed articles with the topics. False if there were none."""
    records.ensure_index(Article.collection, [SIFTED, "first_seen"])
    records.ensure_index(COLLECTION, ["article"])
    records.ensure_index(COLLECTION, ["is_waiting", "at"])
    query = {SIFTED: {"$in": [None, False]}, "first_seen": {"$gte": all_topics[0].added}}
    keys = [each["_id"] for each in records.find(Article.collection, query, ["_id"], limit=BATCH)]
    if keys and turns.take(records, TURN, TURN_SECONDS):
        # False until it is done. A spider that changes the article meanwhile unsets it.
        records.update(Article.collection, [({"_id": k}, {"$set": {SIFTED: False}}) for k in keys])
        _match(records, keys)
        done = [({"_id": key, SIFTED: False}, {"$set": {SIFTED: True}}) for key in keys]
        records.update(Article.collection, done)
        turns.end(records, TURN)
    return bool(keys)


def _match(records: Records, keys: Sequence[str]) -> None:
    found = list(_matching(records, keys))
    articles = list({article["_id"]: article for article, _ in found}.values())
    if unassigned := [article["_id"] for article in articles if not article.get("story")]:
        stories.assign(records, unassigned)
    led_by, now, changes = origins.of(records, articles), datetime.now(UTC), []
    undated = Counter[tuple[str, str]]()
    for article, topic in found:
        match: Document = {"topic": topic.name, "article": article["_id"], "at": now}
        is_news = origins.is_news(article, led_by[article["_id"]])
        if is_news and not (article.get("published") or led_by[article["_id"]]):
            match["site"] = site = urls.netloc(article["url"])
            undated[topic.name, site] += 1
            is_news = _undated_today(records, match) + undated[topic.name, site] <= UNDATED_A_DAY
        match |= WAITING | {"sent_to": []} if is_news else {}
        changes.append(({"_id": digest(topic.name, article["_id"])}, {"$setOnInsert": match}))
    looks.plan(records, articles)
    records.update(COLLECTION, changes, upsert=True)


def _matching(records: Records, keys: Sequence[str]) -> Iterator[tuple[Document, Topic]]:
    """The topics are read anew, as one may have been added just before these articles came."""
    sieve, query = topics.sieve(topics.stored(records)), {"_id": {"$in": keys}}
    for article in records.find(Article.collection, query, _FIELDS, batch_size=20):
        text = text_of(article)
        article |= {"text": None, "attachments": None}  # a batch of them may be large
        for topic in sieve.matching(text):
            if topic.added <= article["first_seen"]:
                yield article, topic


def _undated_today(records: Records, match: Document) -> int:
    records.ensure_index(COLLECTION, ["site"], sparse=True)
    today = {"at": {"$gt": match["at"] - timedelta(days=1)}, "sent_to": {"$exists": True}}
    return records.count(COLLECTION, {"site": match["site"], "topic": match["topic"]} | today)


def due(some: Iterable[Topic], now: datetime) -> Document:
    """The query for the stories of these topics that should be on their way."""
    names = defaultdict(list)
    for topic in some:
        names[topic.due_until(now)].append(topic.name)
    return WAITING | {"$or": [{"topic": {"$in": names[at]}, "at": {"$lte": at}} for at in names]}


def progress(records: Records) -> list[Document]:
    """How each topic's stories are getting on, for `status` and `topics list`."""
    return [_progress(records, topic) for topic in topics.stored(records)]


def _progress(records: Records, topic: Topic) -> Document:
    now, waiting = datetime.now(UTC), WAITING | {"topic": topic.name}
    refused = waiting | {"error": {"$ne": None}}
    latest = next(records.find(COLLECTION, refused, sort=[("tried", -1)], limit=1), {})
    oldest = next(records.find(COLLECTION, waiting, sort=[("at", 1)], limit=1), {})
    is_late = oldest and records.count(COLLECTION, due([topic], now - PATIENCE))
    return {
        "topic": topic.name,
        "query": topic.typed_query,
        "to": topic.to,
        "at": topic.at and topic.at.isoformat("minutes"),
        "waiting": records.count(COLLECTION, waiting),
        "waiting_since": oldest.get("at"),
        "stuck": latest.get("error") or ("no `watch` worker has sent them" if is_late else None),
    }


def remove_topic(records: Records, name: str) -> None:
    records.delete(topics.COLLECTION, {"_id": name})
    records.delete(COLLECTION, {"topic": name})
