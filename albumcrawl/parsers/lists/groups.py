"""Finds the elements that a page repeats side by side, each with a link: any may be its rows."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from selectolax.lexbor import LexborNode

from albumcrawl.parsers import handlers
from albumcrawl.parsers.articles.page import Page

#: A row may link to its tags and authors too, but an element with more links is a box of rows.
MAX_LINKS, MAX_HEADLINES = 16, 2
#: In UTF-8 bytes. A menu's entry is shorter.
HEADLINE_BYTES = 27


class Link(NamedTuple):
    url: str
    node: LexborNode
    #: Of its text, in UTF-8 bytes.
    size: int


@dataclass(slots=True, eq=False)
class Branch:
    """An element that holds links."""

    node: LexborNode
    #: A checksum of its tag and of those around it, up to the root.
    path: int
    children: list["Branch"] = field(default_factory=list)
    #: The links in it, or the first ones if they are too many for a row.
    links: list[Link] = field(default_factory=list)

    @property
    def may_be_a_row(self) -> bool:
        headlines = {link.url for link in self.links if link.size >= HEADLINE_BYTES}
        return len(self.links) <= MAX_LINKS and len(headlines) <= MAX_HEADLINES


def find(page: Page, left_out: frozenset[str]) -> Iterator[list[Branch]]:
    """Each group of like elements. Links to `left_out` addresses do not count."""
    for branch in _branches(page, left_out):
        alike: defaultdict[str | None, list[Branch]] = defaultdict(list)
        for child in branch.children:
            alike[child.node.tag].append(child)
        for siblings in alike.values():
            if rows := [each for each in siblings if each.may_be_a_row]:
                yield rows
            if len(siblings) > 1:
                yield from _across(siblings)


def place(group: list[Branch]) -> int:
    """A checksum of where a group stands. It is the same on all the pages of a list."""
    node, found = group[0].node, group[0].path
    for _ in range(3):
        if node.parent and node.parent.tag != "body" and node.parent.is_element_node:
            node = node.parent
            found = _path(found, node.attributes.get("class"))
    return found


def _path(around: int, name: str | None) -> int:
    return crc32((name or "").encode(errors="replace"), around)


def _across(boxes: list[Branch]) -> Iterator[list[Branch]]:
    """The rows of like boxes together: a list is often cut into fives, or into years."""
    alike: defaultdict[tuple[str | None, int], list[list[Branch]]] = defaultdict(list)
    for box in boxes:
        inner = box
        while len(inner.children) == 1 and inner.node.tag not in ("ul", "ol", "dl", "tbody"):
            inner = inner.children[0]
        rows = [each for each in inner.children if each.may_be_a_row]
        if rows and not _is_named(box, inner):
            alike[box.node.attributes.get("class"), rows[0].path].append(rows)
    for parts in alike.values():
        if len(parts) > 1 and len({link.url for row in parts[0] for link in row.links}) > 2:
            yield [row for part in parts for row in part]


def _is_named(box: Branch, inner: Branch) -> bool:
    """Whether a box has a heading of its own, other than a year or a month."""
    own = "" if inner is box else box.node.text().replace(inner.node.text(), "")
    return re.search(r"[^\W\d年月]", own) is not None


def _branches(page: Page, left_out: frozenset[str]) -> list[Branch]:
    """The tree of the elements that hold links, with each before its children."""
    branches: dict[int, Branch] = {}
    parents: dict[Branch, Branch] = {}
    for link in _links(page, left_out):
        new, node = [], link.node
        while node.mem_id not in branches and (parent := node.parent):
            new.append(node)
            node = parent
        branch = branches.setdefault(node.mem_id, Branch(node, 0))
        for node in reversed(new):
            child = branches[node.mem_id] = Branch(node, _path(branch.path, node.tag))
            branch.children.append(child)
            parents[child], branch = branch, child
        holder: Branch | None = branch
        while holder and len(holder.links) <= MAX_LINKS:
            holder.links.append(link)
            holder = parents.get(holder)
    return list(branches.values())


def _links(page: Page, left_out: frozenset[str]) -> Iterator[Link]:
    seen = set()
    for node in page.tree.css("a[href], [onclick]"):
        url = page.resolve(handlers.address(node), routes=True)
        if url and url not in left_out and node.mem_id not in seen:
            seen.add(node.mem_id)
            yield Link(url, node, len("".join(node.text()[:300].split()).encode()))
