"""Chooses the box that holds the article, and then the blocks that are its text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from math import log1p
from typing import NamedTuple

from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.headline import Headline
from albumcrawl.parsers.articles.layout import HEADINGS, SET_APART, Block, Box
from albumcrawl.parsers.articles.model import Features, Model, Models
from albumcrawl.parsers.articles.page import Page

#: The least chance of a block that is kept.
KEEP = 0.5
#: Rows and items past this many in a run go the way of the one before.
_RUN = 30
#: "See also: ", in any language.
_LABEL = re.compile(r".{1,24}:|.{1,11}：")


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


class Body(NamedTuple):
    container: Box
    #: How sure the choice of the container is.
    chance: float
    #: The indexes of the blocks that are the text.
    kept: list[int]


def choose(page: Page, headline: Headline, models: Models) -> Body:
    container = best_container(page, headline, models.container)
    kept: list[int] = []
    keep = False
    for index, features in block_candidates(page, headline, container, kept):
        if features:
            keep = models.block.chance(features) > KEEP
        if keep:
            kept.append(index)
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


def best_container(page: Page, headline: Headline, model: Model) -> Container:
    """Boxes that hold nearly the same text share their chances, or a small one would beat them."""
    found, mass = dict(containers(page, headline)), page.mass_before
    chances = zip(found, model.chances(list(found.values())), strict=True)
    rivals = {box: chance for box, chance in chances if chance > 0.01}

    def likeness(one: Box, other: Box) -> float:
        shared = mass[min(one.end, other.end)] - mass[max(one.start, other.start)]
        both = mass[one.end] - mass[one.start] + mass[other.end] - mass[other.start]
        return (2 * max(0, shared) + 1) / (both + 1)

    fits = {box: sum(rivals[other] * likeness(box, other) for other in rivals) for box in rivals}
    best = max(fits, key=fits.__getitem__, default=page.layout.root)
    return Container(best, fits.get(best, 0), rivals)


def containers(page: Page, headline: Headline) -> Iterator[tuple[Box, Features]]:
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
    topic = set(cues.words(headline.text) + cues.words(headline.text[1:]))
    topic = {word for word in topic if len(word.encode()) > 4}
    dated = [0, *accumulate(block.is_dated for block in blocks)]
    paragraphs = [0, *accumulate(b.prose > 100 and b.box.tag == "p" for b in blocks)]
    usual = blocks[at].box.hints if at >= 0 else frozenset()
    nests: defaultdict[tuple[int, int], dict[Box, None]] = defaultdict(dict)
    for inner in (*page.densest, *following[:3]):
        for box in inner.lineage():
            nests[box.start, box.end][box] = None
    core, most = next(iter(page.densest.items()))
    summary = _summary_position(page)
    for (start, end), nest in nests.items():
        if end <= headline.top:
            continue
        box = min(nest, key=lambda box: box.depth)
        around, own = box.parent or box, mass[end] - mass[start] + 1
        size, added = sizes[end] - sizes[start] + 1, sizes[around.end] - sizes[around.start] + 1
        inner_masses = [
            mass[b] - mass[a] for a, b in nests if start <= a and b <= end and b - a < end - start
        ]
        sample = " ".join(b.text[:300] for b in blocks[start:end][:30] if b.prose).lower()
        features: Features = {
            "on topic": sum(word in sample for word in topic) / (len(topic) + 1),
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
            "largest part": max(inner_masses, default=0) / own,
            "share of parent": own / (mass[around.end] - mass[around.start] + 1),
            "parent adds": (mass[around.end] - mass[around.start] + 1 - own) / (added - size + 20),
            "is root": box.parent is None,
            "holds summary": box.holds(summary),
            "misses summary": summary >= 0 and not box.holds(summary),
            "opens with legal": any(cues.phrase(b.text) == "legal" for b in blocks[start:end][:2]),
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
                "boxes from headline": sum(not b.holds(at) for b in box.lineage(6)),
            }
        features |= {f"within {hint}": 1 for hint in box.hints - usual}
        for member in nest:
            features |= _named(member.tag, member.names)
        yield box, features


def _summary_position(page: Page) -> int:
    """The block that the page's description quotes, or -1."""
    quote = (page.metas.get("og:description") or page.metas.get("description") or "")[5:25]
    blocks = page.layout.blocks if len(quote) == 20 else ()
    return next((i for i, block in enumerate(blocks) if block.prose and quote in block.text), -1)


@lru_cache(maxsize=256)
def _named(tag: str, names: str) -> Features:
    words = (f"name:{word}" for word in cues.name_words(names))
    hints = (f"hint {hint}" for hint in cues.hints(tag, names))
    return dict.fromkeys((f"in {tag}", *words, *hints), 1)


def block_candidates(
    page: Page, headline: Headline, container: Container, kept: Sequence[int] = ()
) -> Iterator[tuple[int, Features]]:
    """The container's blocks, and the prose near it. No features means "as the one before".

    The caller adds to `kept` as it reads.
    """
    blocks, mass, at = page.layout.blocks, page.mass_before, headline.position
    start, end = container.box.start, container.box.end
    total = mass[end] - mass[start] + 1
    nearby = range(max(headline.top, start - 20), min(len(blocks), end + 40))
    inside_chances = container.chances_of_blocks(len(blocks))
    path_mass: defaultdict[int, float] = defaultdict(float)
    for index in nearby:
        path_mass[blocks[index].box.path] += page.masses[index] * inside_chances[index]
    path_count = Counter(blocks[index].box.path for index in nearby)
    copies = Counter(block.text for block in blocks)
    main_path = max(path_mass, key=path_mass.__getitem__, default=0)
    main = [index for index in nearby if blocks[index].box.path == main_path] or [start]
    main_box = blocks[main[0]].box if blocks else container.box
    main_style = _style(main_box)
    surroundings = _Surroundings(page, container.box, main_box)
    pictures = {mark.position: mark.box for mark in page.layout.pictures}
    passed: Features = {}
    since_related = run = 99
    for index in nearby:
        block, is_inside = blocks[index], start <= index < end
        box, previous = block.box, blocks[index - 1]
        if index == at or not (is_inside or block.prose or box.path == main_path):
            run = 0
            continue
        run = run + 1 if box.path == previous.box.path and box.tag in ("tr", "li") else 0
        if run > _RUN and index > nearby.start:
            yield index, {}
            continue
        phrase, following = cues.phrase(block.text), blocks[min(index + 1, len(blocks) - 1)]
        since_related = 0 if phrase == "related" else 99 if block.prose > 90 else since_related + 1
        is_amid_text = is_inside and box.path == main_path and not any(passed.values())
        if is_amid_text and kept and kept[-1] == index - 1 and not phrase and _is_plain(block):
            yield index, {}
            continue
        share_before = min(1, max(0, mass[index] - mass[start]) / total)
        features: Features = {
            "is inside": is_inside,
            "inside chance": inside_chances[index],
            f"tag {box.tag}": 1,
            f"phrase {phrase}": 1,
            "size": log1p(block.size),
            "prose": log1p(block.prose),
            "linked": block.linked,
            "is pointer": 0.5 < block.linked < 0.97 and bool(_LABEL.match(block.text)),
            "is link": block.linked > 0.9,
            "ends sentence": block.text[-1] in '。.!?！？”"：:；;',
            "path mass": min(1, path_mass[box.path] / total),
            "path count": log1p(path_count[box.path]),
            "is main path": box.path == main_path,
            "is like main": _style(box) == main_style,
            "main prose": log1p(block.prose) * (box.path == main_path),
            "is amid main": main[0] < index < main[-1],
            "is above main": index < main[0],
            "is below main": index > main[-1],
            "mass before": share_before,
            "from start": log1p(abs(index - start)),
            "from end": log1p(abs(end - 1 - index)),
            "is above headline": index < at,
            "follows headline": 1 / (index - at) if 0 <= at < index else 0,
            "follows picture": index in pictures,
            "is beside picture": pictures.get(index) in (box, box.parent),
            "is repeated": copies[block.text] > 1,
            "is headline again": block.text == headline.text,
            "is dated": block.is_dated,
            "is related link": since_related < 12 and block.linked > 0.5,
            "previous prose": log1p(previous.prose),
            "previous linked": previous.linked,
            "next prose": log1p(following.prose),
            "next linked": following.linked,
            "heads links": box.tag in HEADINGS and following.linked > 0.7,
            "next is main": following.box.path == main_path,
            "previous is main": previous.box.path == main_path,
            **passed,
            **surroundings.of(box),
            **_wording(block),
        }
        if (
            phrase in ("end", "related", "legal")
            and is_inside
            and index > at
            and share_before > 0.2
        ):
            # A picture's credit or a box of links may stand between the main paragraphs.
            is_aside = phrase == "related" or box.path != main_path
            passed[f"passed {phrase}"] = not is_aside or index > main[-1]
        yield index, features


def _is_plain(block: Block) -> bool:
    """Whether nothing sets it apart from other paragraphs."""
    return not (block.linked > 0.3 or block.is_dated or block.names.partition(" ")[0] in SET_APART)


def _style(box: Box) -> tuple[str, ...]:
    """The same for paragraphs that are marked up alike, in whichever part of the page."""
    outer = box.parent or box
    return box.tag, box.names.partition(" ")[0], outer.names.partition(" ")[0]


def _wording(block: Block) -> Features:
    if block.box.tag == "pre":
        return {}
    words = cues.words(block.text[: 80 if block.size < 250 else 0])
    features: Features = {f"word:{word}": 1 for word in words[:10]}
    if block.names and block.size < 250:
        features["is set apart"] = block.names.partition(" ")[0] in SET_APART
        features |= {f"inline {hint}": 1 for hint in cues.hints("", block.names)}
    return features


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
            features = features | _named(inner.tag, inner.names) | {"boxes apart": depth}
            if inner.end - inner.start > 1:
                group = self._page.layout.blocks[inner.start : min(inner.end, inner.start + 20)]
                features["group linked"] = sum(block.linked for block in group) / len(group)
                features["group prose"] = log1p(sum(block.prose for block in group) / len(group))
                features["group blocks"] = log1p(len(group))
            self._known[inner] = features
        return features
