"""Chooses the box that holds the article."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from math import log1p
from typing import NamedTuple

from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.headline import Headline
from albumcrawl.parsers.articles.layout import Box
from albumcrawl.parsers.articles.model import Features, Model
from albumcrawl.parsers.articles.page import Page

#: A box is a candidate if it has this share of the text that the densest one has.
DENSE = 0.15


class Container(NamedTuple):
    """The box that holds the article."""

    box: Box
    #: How much of it is expected to be the true one.
    fit: float
    #: The chance of each box that may be the true one.
    rivals: dict[Box, float]

    def chances_of_blocks(self, count: int) -> list[float]:
        """How likely each block is to be inside the true one."""
        steps = [0.0] * (count + 1)
        for box, chance in self.rivals.items():
            steps[box.start] += chance
            steps[box.end] -= chance
        return list(accumulate(steps))


def best(page: Page, headline: Headline, model: Model) -> Container:
    """Boxes that hold nearly the same text share their chances, or a small one would beat them."""
    found, mass = dict(candidates(page, headline)), page.mass_before
    chances = zip(found, model.chances(list(found.values())), strict=True)
    rivals = {box: chance for box, chance in chances if chance > 0.01}

    def likeness(one: Box, other: Box) -> float:
        shared = mass[min(one.end, other.end)] - mass[max(one.start, other.start)]
        both = mass[one.end] - mass[one.start] + mass[other.end] - mass[other.start]
        return (2 * max(0, shared) + 1) / (both + 1)

    fits = {box: sum(rivals[other] * likeness(box, other) for other in rivals) for box in rivals}
    box = max(fits, key=fits.__getitem__, default=page.layout.root)
    return Container(box, fits.get(box, 0), rivals)


def candidates(page: Page, headline: Headline) -> Iterator[tuple[Box, Features]]:
    """The boxes that may hold the article. Those that hold the same blocks count as one."""
    blocks, mass, at = page.layout.blocks, page.mass_before, headline.position
    if not blocks:
        return
    sizes = [0, *accumulate(block.size for block in blocks)]
    links = [0, *accumulate(block.size * block.linked for block in blocks)]
    prose = [0, *accumulate(block.prose for block in blocks)]
    # A short post may be none of the densest boxes, but it follows its headline.
    below = range(at + 1, min(len(blocks), at + 30))
    opening = next((i for i in below if blocks[i].prose > 100), -1)
    following = [blocks[i].box for i in below if blocks[i].prose or "body" in blocks[i].box.hints]
    dated = [0, *accumulate(block.is_dated for block in blocks)]
    paragraphs = [0, *accumulate(b.prose > 100 and b.box.tag == "p" for b in blocks)]
    usual = blocks[at].box.hints if at >= 0 else frozenset()
    nests: defaultdict[tuple[int, int], dict[Box, None]] = defaultdict(dict)
    core, most = next(iter(page.densest.items()))
    dense = [box for box, score in page.densest.items() if score >= DENSE * most]
    for inner in (*dense, *following[:3]):
        for box in inner.lineage():
            nests[box.start, box.end][box] = None
    summary = _summary_position(page)
    for (start, end), nest in nests.items():
        if end <= headline.top:
            continue
        box = min(nest, key=lambda box: box.depth)
        around, own = box.parent or box, mass[end] - mass[start] + 1
        size, added = sizes[end] - sizes[start] + 1, sizes[around.end] - sizes[around.start] + 1
        features: Features = {
            "holds opening": box.holds(opening),
            "block size": log1p(own / (end - start)),
            "dates": log1p(dated[end] - dated[start]),
            "mass": log1p(own),
            "paragraphs": log1p(paragraphs[end] - paragraphs[start]),
            "paragraph share": (paragraphs[end] - paragraphs[start]) / (paragraphs[-1] + 1),
            "blocks": log1p(end - start),
            "mass share": own / (mass[-1] + 1),
            "prose share": (prose[end] - prose[start]) / (prose[-1] + 1),
            "mass density": own / size,
            "link density": (links[end] - links[start]) / size,
            "directness": max(page.densest.get(b, 0) for b in nest) / (most + 1),
            "is core": core in nest,
            "holds core": start <= core.start and core.end <= end,
            "share of parent": own / (mass[around.end] - mass[around.start] + 1),
            "parent adds": (mass[around.end] - mass[around.start] + 1 - own) / (added - size + 20),
            "is root": box.parent is None,
            "holds summary": box.holds(summary),
            "misses summary": summary >= 0 and not box.holds(summary),
        }
        if at >= 0:
            gap = max(start, at + 1)
            features |= {
                "holds headline": box.holds(at),
                "is above headline": end <= at + 1,
                "blocks above headline": log1p(max(0, at - start)),
                "blocks from headline": log1p(gap - at - 1),
                "mass from headline": log1p(mass[gap] - mass[at + 1]),
                "share from headline": (mass[gap] - mass[at + 1])
                / (mass[gap] - mass[at + 1] + own),
            }
        features |= {f"within {hint}": 1 for hint in box.hints - usual}
        for member in nest:
            features |= named(member.tag, member.names)
        yield box, features


def _summary_position(page: Page) -> int:
    """The block that the page's description quotes, or -1."""
    quote = (page.metas.get("og:description") or page.metas.get("description") or "")[5:25]
    blocks = page.layout.blocks if len(quote) == 20 else ()
    return next((i for i, block in enumerate(blocks) if block.prose and quote in block.text), -1)


@lru_cache(maxsize=256)
def named(tag: str, names: str) -> Features:
    """The features of a box's tag and names."""
    words = (f"name:{word}" for word in cues.name_words(names))
    hints = (f"hint {hint}" for hint in cues.hints(tag, names))
    return dict.fromkeys((f"in {tag}", *words, *hints), 1)
