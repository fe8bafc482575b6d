"""What all formats of a digest have in common: its words, and a story's lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from albumcrawl.digest.stories import Choice, Section, Story, sections
from albumcrawl.utils import wording


class Words(NamedTuple):
    language: str
    title: str
    span: str
    others: str
    everything: str
    above: str
    nothing: str
    reprints: str
    attachments: str
    edited: str
    gone: str


ENGLISH = Words(
    *("en", "Digest", "{since} to {now} · Stories: {count}", "Other stories", "All stories"),
    *("{count} more under earlier topics.", "Nothing new.", "Reprints: ", "Attachments: "),
    *("Edited", "Removed"),
)
CHINESE = Words(
    *("zh-CN", "简报", "{since} 至 {now} · 共 {count} 条", "其他", "全部"),
    *("另有 {count} 条见上文。", "没有新内容。", "转载：", "附件：", "已修改", "已删除"),
)


@dataclass
class Digest:
    choice: Choice
    stories: Sequence[Story]
    now: datetime

    @cached_property
    def words(self) -> Words:
        """Those of the language that most of its titles are in."""
        titles = [each.title for each in self.stories] or [each.name for each in self.choice.topics]
        chinese = sum(bool(re.search("[一-鿿]", title)) for title in titles)
        return CHINESE if 2 * chinese > len(titles) else ENGLISH

    @cached_property
    def sections(self) -> list[Section]:
        return sections(self.stories, self.choice.topics)

    @property
    def subject(self) -> list[str]:
        """The label and the one topic that it was narrowed to, if any."""
        topics, is_narrow = self.choice.topics, not self.choice.takes_others
        only = topics[0].name if is_narrow and len(topics) == 1 else None
        return list(filter(None, [self.choice.label, only]))

    @property
    def title(self) -> str:
        return " · ".join([*self.subject, self.words.title])

    @property
    def span(self) -> str:
        since, now = map(wording.minute, (self.choice.since, self.now))
        return self.words.span.format(since=since, now=now, count=f"{len(self.stories):,}")

    def heading(self, section: Section) -> str:
        if section.topic:
            return section.topic.name
        return self.words.others if len(self.sections) > 1 else self.words.everything

    def above(self, section: Section) -> str:
        return self.words.above.format(count=section.above) if section.above else ""

    def facts(self, story: Story) -> str:
        topics = [topic.name for topic in story.topics] if len(story.topics) > 1 else []
        return " · ".join([story.source, story.date, *topics])

    def marks(self, story: Story) -> list[str]:
        changes = (self.words.edited, story.edited), (self.words.gone, story.gone)
        return [f"{word} {at.astimezone():%Y-%m-%d}" for word, at in changes if at]


def pieces(text: str, story: Story) -> Iterator[tuple[str, bool]]:
    """The text in pieces, each with whether it is a word of one of the story's topics."""
    text, done = wording.line(text), 0
    spans = sorted(found.span() for query in story.queries for found in query.marks.finditer(text))
    for start, end in spans:
        if start >= done:
            yield text[done:start], False
            yield text[start:end], True
            done = end
    yield text[done:], False
