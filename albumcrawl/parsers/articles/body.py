"""Chooses the box that holds the article, and then the blocks that are its text."""

from collections.abc import Iterator
from typing import NamedTuple

from albumcrawl.parsers.articles import containers, cues, paragraphs
from albumcrawl.parsers.articles.headline import Headline
from albumcrawl.parsers.articles.layout import Box
from albumcrawl.parsers.articles.model import Models
from albumcrawl.parsers.articles.page import Page


class Body(NamedTuple):
    container: Box
    #: How sure the choice of the container is.
    chance: float
    #: The indexes of the blocks that are the text.
    kept: list[int]


def choose(page: Page, headline: Headline, models: Models) -> Body:
    container = containers.best(page, headline, models.container)
    kept = list(paragraphs.kept(page, headline, container, models.block))
    kept = _before_notes(page, sorted({*kept, *_continuation(page, kept, container.box)}))
    return Body(container.box, container.fit, kept)


def _before_notes(page: Page, kept: list[int]) -> list[int]:
    """Less any box of legal terms below the text, however long, and stock lines at its end."""
    blocks = page.layout.blocks
    if kept and "legal" not in blocks[kept[0]].box.hints:
        while "legal" in blocks[kept[-1]].box.hints:
            kept.pop()
    opening = next((index for index in kept if blocks[index].prose), len(blocks))
    while kept and kept[-1] > opening and cues.phrase(blocks[kept[-1]].text) in ("end", "legal"):
        kept.pop()
    return kept


def _continuation(page: Page, kept: list[int], container: Box) -> Iterator[int]:
    """The paragraphs that go on, marked up just the same, in the next box of the same kind."""
    blocks, gap, inside = page.layout.blocks, 0, list(filter(container.holds, kept))
    if not inside or not (last := blocks[inside[-1]]).prose or not (holder := last.box.parent):
        return
    for index in range(inside[-1] + 1, len(blocks)):
        block, box = blocks[index], blocks[index].box.parent
        if gap > 2 or cues.phrase(block.text):
            break
        is_alike = box and box is not holder and holder.names and box.parent is holder.parent
        if is_alike and block.box.path == last.box.path and block.prose > 60:
            yield index
        else:
            gap += 1
