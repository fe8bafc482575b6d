"""Puts stories into a message, as plain text that fits its service."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from albumcrawl.output import notify
from albumcrawl.parsers import times
from albumcrawl.spider import Document
from albumcrawl.spiders.common.query import Passage
from albumcrawl.spiders.common.wordindex import moment
from albumcrawl.spiders.watch.origins import Origin
from albumcrawl.utils import urls, wording

#: Every message starts with it, so it serves as a robot's keyword.
KEYWORD = "albumcrawl"
MAX_HEADING, MAX_TITLE, MAX_NAME = 50, 150, 80
#: Chat services read tags, links and mentions even in plain text, but not their full-width forms.
_HARMLESS = str.maketrans("<>@[]", "＜＞＠［］")


class Story(NamedTuple):
    topic: str
    article: Document
    source: str
    passage: Passage


def source_of(article: Document, origins: Sequence[Origin]) -> str:
    """The title of its watched source, or else its host; and whom the page names as its source."""
    titles = (origin.source["title"] for origin in origins)
    site, named = next(filter(None, titles), urls.netloc(article["url"])), article.get("source")
    return f"{site} · {named}" if named and named not in site else str(site)


def date_of(article: Document) -> str:
    at: datetime = article.get("published") or article["first_seen"]
    if times.is_a_day(at):
        return f"{at.astimezone(times.CHINA):%Y-%m-%d}"
    return wording.minute(at)


def compose(stories: Sequence[Story], limits: notify.Limits) -> tuple[str, str, int]:
    """The title and the body of one message, and how many of the first stories it holds."""
    room, count = limits.most_bytes - limits.size_of(f"{_title(stories)}\r\n"), 0
    headed = set()
    for story in stories:
        heading = "" if story.topic in headed else _heading(story.topic)
        room -= limits.size_of(f"{heading}{_entry(story)}\n\n")
        if room < 0:
            break
        count += 1
        headed.add(story.topic)
    if not count:
        title = notify.cut(_title(stories[:1]), limits._replace(most_bytes=limits.most_bytes // 4))
        return title, _shortened(stories[0], limits, title), 1
    return _title(stories[:count]), _body(stories[:count]), count


def _title(stories: Sequence[Story]) -> str:
    names = ", ".join(dict.fromkeys(story.topic for story in stories))
    return f"{KEYWORD}: {_as_text(names, MAX_HEADING)}"


def _heading(topic: str) -> str:
    return f"【{_as_text(topic, MAX_NAME)}】\n"


def _body(stories: Sequence[Story]) -> str:
    by_topic: dict[str, list[str]] = {}
    for story in sorted(stories, key=lambda story: moment(story.article), reverse=True):
        by_topic.setdefault(story.topic, []).append(_entry(story))
    return "\n\n".join(_heading(topic) + "\n\n".join(each) for topic, each in by_topic.items())


def _entry(story: Story) -> str:
    return f"{_words(story)}\n{urls.quoted(story.article['url'])}"


def _words(story: Story) -> str:
    text, file = story.passage
    lines = [
        _as_text(story.article["title"], MAX_TITLE),
        f"{_as_text(story.source, MAX_NAME)} · {date_of(story.article)}",
        (f"{_as_text(file, MAX_NAME)}: " if file else "") + _as_text(text, MAX_TITLE),
    ]
    return "\n".join(filter(None, lines))


def _shortened(story: Story, limits: notify.Limits, title: str) -> str:
    """A story that is too long for a message of its own. Its link stays whole, or is left out."""
    link = f"\n{urls.quoted(story.article['url'])}"
    if limits.size_of(f"{title}\r\n{link}") > limits.most_bytes * 0.9:
        link = ""
    return notify.cut(_words(story), limits, f"{title}\r\n{link}") + link


def _as_text(words: str, most: int) -> str:
    line = wording.line(words).strip().translate(_HARMLESS)
    return line if len(line) <= most else f"{line[: most - 1]}…"
