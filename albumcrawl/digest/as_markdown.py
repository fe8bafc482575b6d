"""A digest as Markdown."""

import re
from collections.abc import Iterator, Sequence
from typing import IO

from albumcrawl.digest.layout import Digest
from albumcrawl.digest.stories import Link, Story
from albumcrawl.utils.urls import quoted
from albumcrawl.utils.wording import line

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "&#64;"}
#: What is markup anywhere in a line, and what is at its start.
_MARKUP = re.compile(r"[\\`*_\[\]#|~$!<>&@]|^[-+=]|(?<=\d)[.)](?=\s)")


def write(digest: Digest, file: IO[bytes]) -> None:
    file.writelines(f"{block}\n\n".encode() for block in _blocks(digest) if block)


def _blocks(digest: Digest) -> Iterator[str]:
    yield f"# {_text(digest.title)}"
    yield digest.span if digest.stories else f"{digest.span}\n\n{digest.words.nothing}"
    for section in digest.sections:
        yield f"## {_text(digest.heading(section))}"
        for story in section.stories:
            yield from _story(digest, story)
        yield digest.above(section)


def _story(digest: Digest, story: Story) -> Iterator[str]:
    yield f"### {_link(Link(story.title, story.url))}"
    yield " · ".join([_text(digest.facts(story)), *(f"**{each}**" for each in digest.marks(story))])
    for words, file in story.passages:
        yield f"> {_text(f'{file}: {words}' if file else words)}"
    yield _links(digest.words.attachments, story.attachments)
    yield _links(digest.words.reprints, story.reprints)


def _links(heading: str, links: Sequence[Link]) -> str:
    return heading + " · ".join(map(_link, links)) if links else ""


def _link(link: Link) -> str:
    url = quoted(link.url).replace("(", "%28").replace(")", "%29")
    return f"[{_text(link.text)}]({url})"


def _text(words: str) -> str:
    return _MARKUP.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), line(words).strip())
