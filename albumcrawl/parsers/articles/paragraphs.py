"""Decides which of the blocks in and around the container are the article's text.

Most are marked up like some before them. Once the model is sure of one, its like go the same way.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from math import log1p

from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.containers import Container, named
from albumcrawl.parsers.articles.headline import Headline
from albumcrawl.parsers.articles.layout import HEADINGS, SET_APART, Block, Box
from albumcrawl.parsers.articles.model import Features, Model
from albumcrawl.parsers.articles.page import Page

#: The least chance of a block that is kept.
KEEP = 0.5
#: The model is sure of a block whose chance is at least this far from `KEEP`.
SURE = 0.27
#: Prose outside the container may be text if it has this chance of being in the true one.
IN_DOUBT = 0.03


def kept(page: Page, headline: Headline, container: Container, model: Model) -> Iterator[int]:
    """The indexes of the blocks that are the text."""
    candidates = Candidates(page, headline, container)
    chances: dict[Hashable, float] = {}
    for index, kind in candidates:
        if abs(chances.get(kind, KEEP) - KEEP) < SURE:
            chances[kind] = model.chance(candidates.features(index))
        if chances[kind] > KEEP:
            yield index


class Candidates:
    """The container's blocks, and the prose near it."""

    def __init__(self, page: Page, headline: Headline, container: Container) -> None:
        self._page, self._headline, self._container = page, headline, container.box
        self._blocks = blocks = page.layout.blocks
        start, end = container.box.start, container.box.end
        self._nearby = nearby = range(max(headline.top, start - 20), min(len(blocks), end + 40))
        self._inside_chances = container.chances_of_blocks(len(blocks))
        self._path_mass: defaultdict[int, float] = defaultdict(float)
        for index in nearby:
            mass = page.masses[index] * self._inside_chances[index]
            self._path_mass[blocks[index].box.path] += mass
        self._copies = Counter([block.text for block in blocks])
        #: The main paragraphs are those whose markup has the most text.
        self._main_path = max(self._path_mass, key=self._path_mass.__getitem__, default=0)
        main = [index for index in nearby if blocks[index].box.path == self._main_path] or [start]
        self._first_main, self._last_main = main[0], main[-1]
        main_box = blocks[main[0]].box if blocks else container.box
        self._main_style = _style(main_box)
        self._surroundings = _Surroundings(page, container.box, main_box)
        self._pictures = {mark.position for mark in page.layout.pictures}
        # What the lines so far have said.
        self._passed: Features = {}
        self._phrase: str | None = None

    def __iter__(self) -> Iterator[tuple[int, Hashable]]:
        """Each one's index, and its kind: a value that is the same for blocks that are alike."""
        start, end = self._container.start, self._container.end
        passed = 0
        for index in self._nearby:
            block, is_inside = self._blocks[index], start <= index < end
            is_main = block.box.path == self._main_path
            may_be_text = is_main or (block.prose and self._inside_chances[index] > IN_DOUBT)
            if index == self._headline.position or not (is_inside or may_be_text):
                continue
            self._phrase = phrase = cues.phrase(block.text)
            place = is_inside, self._first_main < index < self._last_main, passed
            looks = block.linked > 0.3, block.prose > 0, block.is_dated, _is_set_apart(block)
            yield index, (block.box.path, phrase, place, looks)
            if phrase in ("end", "related", "legal") and is_inside:
                self._note_phrase(index, is_main)
                passed = sum(map(bool, self._passed.values()))

    def _note_phrase(self, index: int, is_main: bool) -> None:
        """Take note of a line that may end the text."""
        if index > self._headline.position and self._share_before(index) > 0.2:
            # A picture's credit or a box of links may stand between the main paragraphs.
            is_aside = self._phrase == "related" or not is_main
            self._passed[f"passed {self._phrase}"] = not is_aside or index > self._last_main

    def _share_before(self, index: int) -> float:
        mass, box = self._page.mass_before, self._container
        return min(1, max(0, mass[index] - mass[box.start]) / (mass[box.end] - mass[box.start] + 1))

    def features(self, index: int) -> Features:
        """Of the block that has just been given."""
        blocks, at, main_path = self._blocks, self._headline.position, self._main_path
        block, following = blocks[index], blocks[min(index + 1, len(blocks) - 1)]
        box = block.box
        mass, start, end = self._page.mass_before, self._container.start, self._container.end
        return {
            "is inside": start <= index < end,
            "inside chance": self._inside_chances[index],
            f"tag {box.tag}": 1,
            f"phrase {self._phrase}": 1,
            "size": log1p(block.size),
            "prose": log1p(block.prose),
            "linked": block.linked,
            "ends sentence": block.text[-1] in '。.!?！？”"：:；;',
            "path mass": min(1, self._path_mass[box.path] / (mass[end] - mass[start] + 1)),
            "is main path": box.path == main_path,
            "is like main": _style(box) == self._main_style,
            "is amid main": self._first_main < index < self._last_main,
            "is below main": index > self._last_main,
            "mass before": self._share_before(index),
            "from end": log1p(abs(end - 1 - index)),
            "follows headline": 1 / (index - at) if 0 <= at < index else 0,
            "follows picture": index in self._pictures,
            "is repeated": self._copies[block.text] > 1,
            "is set apart": block.size < 250 and _is_set_apart(block),
            "is dated": block.is_dated,
            "next prose": log1p(following.prose),
            "next linked": following.linked,
            "heads links": box.tag in HEADINGS and following.linked > 0.7,
            "next is main": following.box.path == main_path,
            **self._passed,
            **self._surroundings.of(box),
        }


def _is_set_apart(block: Block) -> bool:
    return block.names.partition(" ")[0] in SET_APART


def _style(box: Box) -> tuple[str, ...]:
    """The same for paragraphs that are marked up alike, in whichever part of the page."""
    outer = box.parent or box
    return box.tag, box.names.partition(" ")[0], outer.names.partition(" ")[0]


class _Surroundings:
    """Describes the boxes that set a block apart from the article's main paragraphs.

    Those around both say nothing of the block, whatever their names.
    """

    def __init__(self, page: Page, container: Box, main: Box) -> None:
        self._page = page
        self._shared = {*container.lineage(10**4), *list(main.lineage())[1:]}
        self._known: dict[Box, Features] = {}

    def of(self, box: Box) -> Features:
        apart = []
        for outer in box.lineage(15):
            if outer in self._shared or outer in self._known:
                break
            apart.append(outer)
        features = self._known.get(outer, {})
        for inner in reversed(apart):
            depth = features.get("boxes apart", 0) + 1
            features = features | named(inner.tag, inner.names) | {"boxes apart": depth}
            if inner.end - inner.start > 1:
                group = self._page.layout.blocks[inner.start : min(inner.end, inner.start + 20)]
                features["group linked"] = sum(block.linked for block in group) / len(group)
                features["group blocks"] = log1p(len(group))
            self._known[inner] = features
        return features
