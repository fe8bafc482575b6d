"""A digest as an Atom feed, with each story's whole text."""

import uuid
from datetime import UTC, datetime
from typing import IO
from xml.etree.ElementTree import Element, ElementTree, SubElement

from albumcrawl.digest import as_html
from albumcrawl.digest.layout import Digest
from albumcrawl.digest.stories import Story
from albumcrawl.utils.urls import quoted
from albumcrawl.utils.wording import line


def write(digest: Digest, file: IO[bytes]) -> None:
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    SubElement(feed, "id").text = _id("albumcrawl:digest:" + ":".join(digest.subject))
    SubElement(feed, "title").text = line(digest.title)
    SubElement(feed, "updated").text = _time(max(map(_updated, digest.stories), default=digest.now))
    feed.extend(_entry(digest, story) for story in digest.stories)
    ElementTree(feed).write(file, "utf-8", xml_declaration=True)


def _entry(digest: Digest, story: Story) -> Element:
    entry = Element("entry")
    SubElement(entry, "id").text = _id(story.name)
    SubElement(entry, "title").text = line(story.title)
    SubElement(entry, "link", href=quoted(story.url))
    SubElement(entry, "published").text = _time(story.published)
    SubElement(entry, "updated").text = _time(_updated(story))
    SubElement(SubElement(entry, "author"), "name").text = line(story.source)
    for topic in story.topics:
        SubElement(entry, "category", term=topic.name)
    for name, url in story.attachments:
        SubElement(entry, "link", rel="enclosure", href=quoted(url), title=line(name))
    if story.passages:
        SubElement(entry, "summary", type="html").text = as_html.passages(story)
    text = "".join(f"<p>{as_html.text(each)}</p>" for each in story.text.splitlines() if each)
    whole = as_html.facts(digest, story) + text + as_html.extras(digest, story)
    SubElement(entry, "content", type="html").text = whole
    return entry


def _updated(story: Story) -> datetime:
    return max(filter(None, [story.first_seen, story.edited, story.gone]))


def _id(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, name).urn


def _time(at: datetime) -> str:
    return at.astimezone(UTC).isoformat(timespec="seconds")
