"""Gathers a digest's stories from the articles."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common import search, stories, wordindex
from albumcrawl.spiders.common.query import Passage, Query, opening, text_of
from albumcrawl.spiders.watch import messages, origins
from albumcrawl.spiders.watch.topics import Topic, sieve
from albumcrawl.utils import urls
from albumcrawl.utils.batches import chunks

BATCH = 200


class Link(NamedTuple):
    text: str
    url: str


@dataclass
class Story:
    """A story, as the first of its articles that was asked for tells it."""

    key: str
    title: str
    url: str
    source: str
    date: str
    first_seen: datetime
    published: datetime
    edited: datetime | None
    gone: datetime | None
    topics: list[Topic]
    passages: list[Passage]
    attachments: list[Link]
    #: Its whole text, where the format carries that.
    text: str
    #: The `_id` of its oldest article. That stays, however many reprints come.
    name: str = ""
    reprints: list[Link] = field(default_factory=list)

    @property
    def queries(self) -> list[Query]:
        return [topic.query for topic in self.topics]


class Choice(NamedTuple):
    """Which stories a digest is of."""

    since: datetime
    topics: Sequence[Topic]
    #: Only the articles that a source with this label led to.
    label: str | None
    #: Whether those that match none of the topics are wanted too.
    takes_others: bool
    keeps_texts: bool


class Section(NamedTuple):
    #: None for the stories that match no topic.
    topic: Topic | None
    stories: list[Story]
    #: How many more of its stories stand in earlier sections.
    above: int


def gather(records: Records, choice: Choice) -> list[Story]:
    """The stories that came, were edited or were removed within the span, the newest first."""
    while stories.catch_up(records, datetime.now(UTC)):
        pass
    told: dict[str, Story] = {}
    for batch in chunks(_articles(records, choice.since), BATCH):
        for name, story in _stories(records, batch, choice):
            first, later = sorted([told.get(name, story), story], key=_age)
            first.topics += [topic for topic in later.topics if topic not in first.topics]
            told[name] = first
    found = [
        s for names in chunks(told, BATCH) for s in _with_reprints(records, told, names, choice)
    ]
    return sorted(found, key=lambda story: (story.published, story.key), reverse=True)


def sections(found: Sequence[Story], topics: Sequence[Topic]) -> list[Section]:
    """Each story stands under the first of its topics."""
    result, left = [], list(found)
    for topic in topics:
        own = [story for story in left if topic in story.topics]
        left = [story for story in left if topic not in story.topics]
        if count := sum(topic in story.topics for story in found):
            result.append(Section(topic, own, count - len(own)))
    return [*result, Section(None, left, 0)] if left else result


def _age(story: Story) -> tuple[datetime, str]:
    return story.first_seen, story.key


def _articles(records: Records, since: datetime) -> Iterator[Document]:
    times = ("first_seen", "published", "revised", "gone")
    records.ensure_index(Article.collection, ["first_seen"])
    for name in times[2:]:
        records.ensure_index(Article.collection, [name], sparse=True)
    fields = ["url", "title", "text", "attachments", "source", "story", "aliases", *times]
    query = {"$or": [{name: {"$gte": since}} for name in times]}
    return records.find(Article.collection, query, [*fields, "revisions.at"], batch_size=BATCH)


def _stories(
    records: Records, articles: Sequence[Document], choice: Choice
) -> Iterator[tuple[str, Story]]:
    led_by, wanted = origins.of(records, articles), sieve(choice.topics)
    for article in articles:
        its = led_by[article["_id"]]
        if choice.label and all(origin.source["label"] != choice.label for origin in its):
            continue
        came = its and article["first_seen"] >= choice.since and origins.is_news(article, its)
        if not (came or search.is_since(article, choice.since) or _has_changed(article, choice)):
            continue
        topics = wanted.matching(text_of(article)) if choice.topics else []
        if topics or choice.takes_others:
            story = _story(article, messages.source_of(article, its), topics, choice.keeps_texts)
            yield article.get("story") or article["_id"], story


def _has_changed(article: Document, choice: Choice) -> bool:
    return any(article.get(name) and article[name] >= choice.since for name in ("revised", "gone"))


def _story(article: Document, source: str, topics: list[Topic], keeps_text: bool) -> Story:
    passages = [topic.query.sentence(article) for topic in topics] or [opening(article)]
    earlier = [revision["at"] for revision in article.get("revisions") or ()]
    files = article.get("attachments") or ()
    return Story(
        key=article["_id"],
        title=article["title"],
        url=article["url"],
        source=source,
        date=messages.date_of(article),
        first_seen=article["first_seen"],
        published=datetime.fromtimestamp(wordindex.moment(article), UTC),
        edited=article.get("revised") or max(earlier, default=None),
        gone=article.get("gone"),
        topics=topics,
        passages=[passage for passage in dict.fromkeys(passages) if passage.text],
        attachments=[Link(each["name"] or each["url"], each["url"]) for each in files],
        text=_whole_text(article) if keeps_text else "",
    )


def _whole_text(article: Document) -> str:
    """A notice that is only a file has that file's text."""
    files = (each.get("text") for each in article.get("attachments") or ())
    return article["text"] or "\n".join(filter(None, files))


def _with_reprints(
    records: Records, told: dict[str, Story], names: Iterable[str], choice: Choice
) -> Iterator[Story]:
    """A story that came before the span is left out, if all that is new of it is a reprint."""
    members, fields = defaultdict(list), ["url", "story", "first_seen"]
    for article in records.find(Article.collection, {"story": {"$in": list(names)}}, fields):
        members[article["story"]].append(article)
    for name in names:
        story = told[name]
        oldest_first = sorted(members[name], key=lambda each: (each["first_seen"], each["_id"]))
        story.name = oldest_first[0]["_id"] if oldest_first else story.key
        others = [each for each in oldest_first if each["_id"] != story.key]
        story.reprints = [Link(urls.netloc(each["url"]), each["url"]) for each in others]
        was_told = story.name != story.key and others[0]["first_seen"] < choice.since
        if choice.label or story.edited or story.gone or not was_told:
            yield story
