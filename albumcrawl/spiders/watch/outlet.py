"""Sends one service the stories that are due for it, a message at a time."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from albumcrawl.errors import Unavailable
from albumcrawl.output.notify import Service
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.watch import matches, messages, origins, turns
from albumcrawl.spiders.watch.topics import Topic
from albumcrawl.utils import wording

logger = logging.getLogger(__name__)
#: Stories wait for company until none has come for a moment, but not for long.
QUIET, LONGEST_WAIT = timedelta(seconds=4), timedelta(seconds=20)
#: Longer than a service may take to answer. If a worker dies sending, others wait so long.
TURN_SECONDS = 40
#: The rest after a refusal doubles from the first to the longest.
FIRST_REST, LONGEST_REST = 4, 45
MAX_STORIES = 128
_FIELDS = ["url", "title", "text", "attachments", "published", "first_seen", "source", "story"]


@dataclass
class Outlet:
    """Whoever has a service's turn sends to it, so all workers together keep its pace."""

    records: Records
    service: Service
    topics: dict[str, Topic] = field(default_factory=dict)

    def has_mail(self) -> bool:
        return bool(self._due())

    def send(self, gathers: bool) -> bool:
        """Send one message, if it is time for one. False if the service refused it."""
        if not (due := self._due()) or (gathers and _is_still_coming(due)):
            return True
        if not (turn := turns.take(self.records, self.service.key, TURN_SECONDS)):
            return True
        # Another worker may have sent some since. After several refusals, fewer are tried at once:
        # it may be one story that the service will not take.
        most = max(1, MAX_STORIES >> max(0, turn["failures"] - 2))
        if not (unsent := self._less_the_told(self._due()[:most])):
            turns.end(self.records, self.service.key, 0, turn["failures"])
            return True
        title, body, count = messages.compose([story for _, story in unsent], self.service.limits)
        refusal = self.service.send(title, body)
        self._record([match for match, _ in unsent[:count]], refusal, turn["failures"])
        return refusal is None

    def _due(self) -> list[Document]:
        """Those that were never refused, if there are any. Else the longest refused come first."""
        now, order = datetime.now(UTC), [("tried", 1), ("at", 1), ("_id", 1)]
        ours = matches.due(self.topics.values(), now) | {"sent_to": {"$ne": self.service.key}}
        due = list(self.records.find(matches.COLLECTION, ours, sort=order, limit=MAX_STORIES))
        return [match for match in due if "tried" not in match] or due

    def _less_the_told(self, due: Sequence[Document]) -> list[tuple[Document, messages.Story]]:
        """One match for each story and topic that the service has not had.

        Matches whose story it has had are done. Those whose article has been deleted are dropped.
        """
        query = {"_id": {"$in": [match["article"] for match in due]}}
        found = list(self.records.find(Article.collection, query, [*_FIELDS, "aliases"]))
        articles, led_by = {each["_id"]: each for each in found}, origins.of(self.records, found)
        told, unsent, done = set(self._told(found)), {}, []
        if orphans := [match["_id"] for match in due if match["article"] not in articles]:
            self.records.delete(matches.COLLECTION, {"_id": {"$in": orphans}})
        for match in (each for each in due if each["article"] in articles):
            article, topic = articles[match["article"]], self.topics[match["topic"]]
            if (name := (topic.name, _story_of(article))) in told:
                done.append(match)
            elif name not in unsent:
                source = messages.source_of(article, led_by[article["_id"]])
                passage = topic.query.sentence(article)
                unsent[name] = match, messages.Story(topic.name, article, source, passage)
        self._update(done, {"$addToSet": {"sent_to": self.service.key}})
        return list(unsent.values())

    def _told(self, articles: Sequence[Document]) -> Iterator[tuple[str, str]]:
        """The topics for which these articles' stories have gone out, each with the story.

        That is looked up by article, since a story's name changes when two prove to be one.
        """
        query = {"story": {"$in": list(map(_story_of, articles))}}
        members = [*articles, *self.records.find(Article.collection, query, ["story", "aliases"])]
        story = {each["_id"]: _story_of(each) for each in members}
        keys = origins.names(self.records, members)
        has_gone = [{"sent_to": self.service.key}, {"sent": {"$ne": None}}]
        wanted = {"article": {"$in": list(keys)}, "$or": has_gone}
        for match in self.records.find(matches.COLLECTION, wanted, ["topic", "article"]):
            yield match["topic"], story[keys[match["article"]]]

    def _record(self, tried: Sequence[Document], refusal: str | None, failures: int) -> None:
        """Record the answer, however long MongoDB is away: a sent message must not go again."""
        change: Document = {"$addToSet": {"sent_to": self.service.key}}
        rest = self.service.limits.seconds
        if refusal:
            change = {"$set": {"error": refusal, "tried": datetime.now(UTC)}}
            rest = max(rest, min(LONGEST_REST, FIRST_REST * 2 ** min(failures, 10)))
            if not failures:
                logger.warning("%s. The stories wait, and are sent once it takes them.", refusal)
        else:
            logger.info("Sent %s to %s.", wording.stories(len(tried)), self.service.name)
        while True:
            try:
                self._update(tried, change)
                turns.end(self.records, self.service.key, rest, failures + 1 if refusal else 0)
                return
            except Unavailable:
                time.sleep(0.2)

    def _update(self, some: Sequence[Document], change: Document) -> None:
        self.records.update(matches.COLLECTION, [({"_id": each["_id"]}, change) for each in some])


def _story_of(article: Document) -> str:
    return str(article.get("story") or article["_id"])


def _is_still_coming(due: Sequence[Document]) -> bool:
    now, times = datetime.now(UTC), [match["at"] for match in due]
    return bool(now - max(times) < QUIET and now - min(times) < LONGEST_WAIT)
