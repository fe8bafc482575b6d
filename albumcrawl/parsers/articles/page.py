"""A parsed page, and what it declares about itself."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from albumcrawl.parsers.articles import cues, layout
from albumcrawl.parsers.articles.layout import Attributes, Box, Mark
from albumcrawl.parsers.text import clean, document
from albumcrawl.utils import urls

_PARAGRAPHS = layout.HEADINGS | {"p", "li", "ul", "ol", "blockquote", "pre", "dd", "tr", "table"}
#: One search finds all that are wanted by their tag, since each search walks the whole tree.
_ELEMENTS = "a, area, base, embed, frame, iframe, link, meta, object, script, title"
#: The attribute in which each kind of link has its address.
_LINKS = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_ASIDES = cues.FURNITURE | {"caption"}
#: What a box keeps of the weight of the one inside it.
_DECAY = 0.6
#: A link's address as it is written, its text, its element and its attributes.
Link = tuple[str, str, LexborNode, Attributes]


class Lead(NamedTuple):
    """What the link, feed entry or search row that led to a page said of it."""

    title: str | None = None
    published: datetime | None = None
    #: The <title> of the page that had the link. What the two titles share is the site's.
    came_from: str | None = None
    #: Whether it is a row of a list, and so vouches for its page.
    is_row: bool = False


class Page:
    def __init__(self, html: str, url: str, encoding: str = "utf-8") -> None:
        self.url, self.encoding = url, encoding
        self.tree = document(html)
        #: The `_ELEMENTS`, by their tag.
        self.elements: defaultdict[str | None, list[LexborNode]] = defaultdict(list)
        for node in self.tree.css(_ELEMENTS):
            self.elements[node.tag].append(node)
        titles = (node for node in self.elements["title"] if not node.css_matches("svg title"))
        self.title = clean(next((node.text() for node in titles), ""))[:400]
        bases = (clean(node.attributes.get("href")) for node in self.elements["base"])
        self.base = urls.absolute(next(filter(None, bases), url), url) or url

    def resolve(self, link: str | None, routes: bool = False) -> str | None:
        return urls.absolute(link, self.base, self.encoding, routes) if link else None

    @cached_property
    def metas(self) -> dict[str, str]:
        """The meta tags, by their names in lower case."""
        found: dict[str, str] = {}
        for meta in self.elements["meta"]:
            given = meta.attributes
            name = given.get("property") or given.get("name") or given.get("itemprop")
            if name and (content := given.get("content")):
                found.setdefault(name.lower(), clean(content[:400]))
        return found

    @cached_property
    def things(self) -> list[dict[str, Any]]:
        """The objects that the page describes in JSON-LD, articles first."""
        found: list[dict[str, Any]] = []
        scripts = self.elements["script"]
        for script in [s for s in scripts if s.attrs.get("type") == "application/ld+json"][:20]:
            try:
                found += _things(json.loads(script.text(), strict=False))
            except (ValueError, RecursionError):
                continue
        return sorted(found[:50], key=lambda thing: "headline" not in thing)

    def declared(self, name: str) -> Any:
        """The first value of a JSON-LD property."""
        return next((thing[name] for thing in self.things if name in thing), None)

    @cached_property
    def links(self) -> list[Link]:
        found: list[Link] = [
            (given[name] or "#", node.text()[:1000], node, given)
            for tag, name in _LINKS.items()
            for node in self.elements[tag]
            if name in (given := node.attributes)
        ]
        return found + [(href, "", node, {}) for href, node in self.related("next")]

    def related(self, relation: str) -> Iterator[tuple[str, LexborNode]]:
        """The address and element of each `<link>` with this `rel`."""
        for node in self.elements["link"]:
            given = node.attrs
            if relation in (given.get("rel") or "").lower().split() and given.get("href"):
                yield given.sget("href"), node

    @cached_property
    def layout(self) -> layout.Layout:
        seen = layout.read(self.tree.body)
        if len(seen.blocks) > 1:
            return seen
        return layout.read(self.tree.body, with_hidden=True)  # a script would unveil it all

    def mark_of(self, node: LexborNode | None) -> Mark | None:
        """Where an element stands in the layout, or the menu around it. None if it is hidden."""
        for _ in range(6):
            if node is None or node.mem_id in self.layout.marks:
                break
            node = node.parent
        return self.layout.marks.get(node.mem_id) if node else None

    @cached_property
    def masses(self) -> list[float]:
        """How much each block looks like a part of an article, before any fitted weight."""
        return [
            (block.prose or block.size * (1 - block.linked) / 5)
            * (1 if _ASIDES.isdisjoint(block.box.hints) else 0.25)
            for block in self.layout.blocks
        ]

    @cached_property
    def mass_before(self) -> list[float]:
        return [0, *accumulate(self.masses)]

    @cached_property
    def densest(self) -> dict[Box, float]:
        """The boxes with the most text directly in them, best first, and how much."""
        direct: defaultdict[Box, float] = defaultdict(float)
        for block, mass in zip(self.layout.blocks, self.masses, strict=True):
            box = block.box
            for _ in range(12):
                if not box.parent or (box.tag not in _PARAGRAPHS and box.end - box.start > 1):
                    break
                box = box.parent
            direct[box] += mass
        scores: defaultdict[Box, float] = defaultdict(float)
        for inner, mass in direct.items():
            scores[inner] += mass
            for box in inner.lineage(8):
                if (outer := box.parent) and outer.end - outer.start > box.end - box.start:
                    scores[outer] += (mass := mass * _DECAY)
        return dict(sorted(scores.items(), key=lambda pair: -pair[1])[:10])


def _things(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for part in value:
            yield from _things(part)
    elif isinstance(value, dict):
        yield value
        yield from _things([value.get("@graph"), value.get("mainEntity")])
