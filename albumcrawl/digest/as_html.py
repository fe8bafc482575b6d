"""A digest as one web page, with no scripts and nothing to load."""

from collections.abc import Iterator, Sequence
from html import escape
from importlib import resources
from typing import IO

from albumcrawl.digest.layout import Digest, pieces
from albumcrawl.digest.stories import Link, Story
from albumcrawl.utils.urls import quoted
from albumcrawl.utils.wording import line


def write(digest: Digest, file: IO[bytes]) -> None:
    file.writelines(f"{part}\n".encode() for part in _page(digest))


def _page(digest: Digest) -> Iterator[str]:
    style = (resources.files(__package__) / "style.css").read_text("utf-8")
    yield f"""<!DOCTYPE html>
<html lang="{digest.words.language}"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{text(digest.title)}</title><style>{style}</style>
<header><h1>{text(digest.title)}</h1><p class="facts">{digest.span}</p></header>"""
    numbered = list(enumerate(digest.sections, 1))
    if len(numbered) > 1:
        counted = ((n, digest.heading(s), len(s.stories) + s.above) for n, s in numbered)
        links = (f'<a href="#s{n}">{text(name)} <b>{count}</b></a>' for n, name, count in counted)
        yield f"<nav>{' '.join(links)}</nav>"
    for number, section in numbered:
        yield f'<section id="s{number}"><h2>{text(digest.heading(section))}</h2>'
        for story in section.stories:
            yield f"<article><h3>{_anchor(story.url, _marked(story.title, story))}</h3>"
            yield f"{facts(digest, story)}{passages(story)}{extras(digest, story)}</article>"
        yield f'<p class="facts">{digest.above(section)}</p></section>'
    yield "</html>" if numbered else f"<p>{digest.words.nothing}</p></html>"


def facts(digest: Digest, story: Story) -> str:
    marks = "".join(f" <strong>{mark}</strong>" for mark in digest.marks(story))
    return f'<p class="facts">{text(digest.facts(story))}{marks}</p>'


def passages(story: Story) -> str:
    return "".join(
        f"<p>{f'<cite>{text(file)}</cite> ' if file else ''}{_marked(words, story)}</p>"
        for words, file in story.passages
    )


def extras(digest: Digest, story: Story) -> str:
    words = digest.words
    return _links(words.attachments, story.attachments) + _links(words.reprints, story.reprints)


def _links(heading: str, links: Sequence[Link]) -> str:
    anchors = (_anchor(url, text(name)) for name, url in links)
    return f'<p class="links">{heading}{" · ".join(anchors)}</p>' if links else ""


def _anchor(url: str, html: str) -> str:
    return f'<a href="{escape(quoted(url))}">{html}</a>'


def _marked(words: str, story: Story) -> str:
    found = pieces(words, story)
    return "".join(
        f"<mark>{text(piece)}</mark>" if is_hit else text(piece) for piece, is_hit in found
    )


def text(words: str) -> str:
    return escape(line(words))
