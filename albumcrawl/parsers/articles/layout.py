"""A page as a reader sees it: lines of text, in nested boxes. The tree is walked only here."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from albumcrawl.errors import Skipped
from albumcrawl.parsers.articles import cues

MAX_BOXES = 100_000
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
BOXES = HEADINGS | {
    "address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "dialog",
    "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li",
    "main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul",
}  # fmt: skip
#: Notes and credits often open with one of these.
SET_APART = frozenset({"em", "i", "small"})
_UNSEEN = frozenset({
    "-comment", "audio", "button", "canvas", "iframe", "noscript", "object", "rp", "rt", "select",
    "style", "svg", "template", "textarea", "title", "video",
})  # fmt: skip
_MARKED = frozenset({"a", "button", "embed", "iframe", "nav", "object", "script", "video"})
_MARKING = frozenset({"onclick", "pdfsrc"})
_NO_DISPLAY = re.compile(r"display\s*:\s*none", re.IGNORECASE)
#: A formula's second copy, a heading's "#", words for screen readers, the numbers beside code.
_DECORATIONS = frozenset({
    "katex-html", "MathJax_Preview", "hash-link", "headerlink", "sr-only", "visually-hidden",
    "visuallyhidden", "screen-reader-text", "gutter", "line-numbers-rows", "line-number-rows",
    "line-numbers-wrapper", "line-number-wrapper", "ln", "lnt", "lineno",
})  # fmt: skip
_SENTENCE = re.compile(r"[，。！？；।،]|[,.!?](?:\s|$|[\"”’一-鿿])")
_DATE = re.compile(r"\d(?:\d{3}[-/.年] ?\d|:\d\d|\w{0,2},? (?:\w{3,9},? )?20\d\d|[./]20\d\d)")
_MAX_CELL = 300
_TELLING = frozenset({"hidden", "style", "id", "itemprop", "role"})
#: A <nav> with one of these may have been left open around the article, or may hold its date.
_NO_MENU = "h1, article, main, time, :not(li) > p ~ p"

Attributes = Mapping[str, str | None]


@dataclass(slots=True, eq=False)
class Box:
    """An element that starts a new line. It holds the blocks from `start` up to `end`."""

    tag: str
    #: Its classes, id and role.
    names: str
    parent: "Box | None"
    depth: int
    #: The same for boxes with the same tags and classes all the way from the root.
    path: int
    #: What its names, and those around it, suggest: see `cues.hints`.
    hints: frozenset[str]
    start: int
    end: int = 0
    #: How many rows with more than one cell it has, or how many cells with any text.
    rows: int = 0
    cells: int = 0

    def holds(self, index: int) -> bool:
        return self.start <= index < self.end

    def lineage(self, limit: int = 40) -> Iterator["Box"]:
        """Itself, then the boxes around it."""
        box: Box | None = self
        while box and limit:
            yield box
            box, limit = box.parent, limit - 1


@dataclass(slots=True, eq=False)
class Block:
    """A paragraph, a heading, a table's row or a piece of code."""

    text: str
    box: Box
    #: The text, cut wherever a tag was.
    pieces: list[str]
    #: The classes of the inline elements in it, after any `SET_APART` tag that opens it.
    names: str
    #: In UTF-8 bytes, by which a sentence is about as long in any language.
    size: int
    #: The share of it that is in links to other pages.
    linked: float
    #: Its size outside links, if it is sentences.
    prose: float
    #: Whether it is short, and seems to have a date in it.
    is_dated: bool = False

    @property
    def spaced(self) -> str:
        return " ".join(" ".join(self.pieces).split())


class Mark(NamedTuple):
    """An element of interest, such as a picture, at the block with this index."""

    position: int
    box: Box
    attributes: Attributes


@dataclass(slots=True)
class Layout:
    root: Box
    blocks: list[Block] = field(default_factory=list)
    pictures: list[Mark] = field(default_factory=list)
    #: Elements that give a time to machines.
    stamps: list[Mark] = field(default_factory=list)
    #: The links, scripts and embedded things that are in sight, by their nodes' `mem_id`.
    marks: dict[int, Mark] = field(default_factory=dict)


def read(body: LexborNode | None, with_hidden: bool = False) -> Layout:
    reader = _Reader(with_hidden)
    if body:
        reader.walk(body)
    return reader.layout


def _holds_a_text(node: LexborNode) -> bool:
    """A name is no verdict: "gutter" is also a column of many a page's grid."""
    text = node.text() if node.tag in BOXES else ""
    return len(text) > 80 and _SENTENCE.search(text) is not None


class _Reader:
    def __init__(self, with_hidden: bool) -> None:
        self.with_hidden = with_hidden
        self.box = Box("body", "", None, 0, 0, frozenset(), 0)
        self.layout = Layout(self.box)
        self.blocks = self.layout.blocks
        self.paths: dict[tuple[int, str, str], int] = {}
        self.boxes = 0
        # The block that is being read.
        self.pieces: list[str] = []
        self.names: list[str] = []
        self.linked = 0

    def walk(self, body: LexborNode) -> None:
        # For each open element: the node after it, and whether it is a box and is in a link.
        stack: list[tuple[LexborNode | None, bool, bool]] = []
        node, in_link, pieces = body.first_child, False, self.pieces
        while node is not None or stack:
            if node is None:
                node, is_box, in_link = stack.pop()
                if is_box:
                    self._close()
                continue
            tag = node.tag or ""
            if tag == "-text":
                text = node.text_content or ""
                if pieces or not text.isspace():
                    pieces.append(text)
                    if in_link:
                        self.linked += len(text.strip())
            elif tag in _UNSEEN:
                if tag in _MARKED:
                    self._mark(node, node.attributes)
            elif self._enter(node, tag, given := node.attributes):
                stack.append((node.next, tag in BOXES, in_link))
                if tag == "a":
                    in_link = (given.get("href") or "#")[0] != "#"
                node = node.first_child
                continue
            node = node.next
        self._end_block()
        self.box.end = len(self.blocks)

    def _enter(self, node: LexborNode, tag: str, given: Attributes) -> bool:
        """Take note of an element. Returns whether its children are still to be read."""
        names = classes = ""
        if given:
            names = classes = given.get("class") or ""
            if "datetime" in given or "date" in (given.get("itemprop") or classes):
                self.layout.stamps.append(Mark(len(self.blocks), self.box, given))
            if not _DECORATIONS.isdisjoint(classes.split()) and not _holds_a_text(node):
                return False
            if not _TELLING.isdisjoint(given):
                if self._is_hidden(given):
                    return False
                for name in ("id", "itemprop", "role"):
                    if name in given:
                        names = f"{names} {given[name]}"
        if tag in _MARKED or not _MARKING.isdisjoint(given):
            self._mark(node, given)
        if tag in BOXES:
            if tag == "nav" and not node.css_first(_NO_MENU):  # a fifth of the usual page
                self._end_block()
                return False
            self._open(tag, names, classes)
            if tag != "pre":
                return True
            self._add_code(node)
            self._close()
        elif tag == "br":
            self.pieces.append(" ") if self.box.tag in HEADINGS else self._end_block()
        elif tag == "img":
            self.layout.pictures.append(Mark(len(self.blocks), self.box, given))
        elif tag == "math":
            self.pieces.append(
                given.get("alttext") or (node.css_first("annotation") or node).text()
            )
        elif tag == "script":
            if (given.get("type") or "").startswith("math/tex"):
                self.pieces.append(node.text())
        else:
            if tag in SET_APART and not self.pieces:
                self.names.insert(0, tag)
            if names:
                self.names.append(names)
            return True
        return False

    def _mark(self, node: LexborNode, given: Attributes) -> None:
        self.layout.marks[node.mem_id] = Mark(len(self.blocks), self.box, given)

    def _is_hidden(self, given: Attributes) -> bool:
        if "hidden" in given:  # React sends the slow parts of a page so, and then unveils them
            return not (self.with_hidden or (given.get("id") or "").startswith("S:"))
        style = given.get("style")
        return bool(style and not self.with_hidden and _NO_DISPLAY.search(style))

    def _open(self, tag: str, names: str, classes: str) -> None:
        if self.pieces or self.names:
            self._end_block()
        self.boxes += 1
        if self.boxes > MAX_BOXES:
            raise Skipped("too many elements")
        around = self.box
        path = self.paths.setdefault((around.path, tag, classes), len(self.paths) + 1)
        own = cues.hints(tag, names)
        hints = around.hints | own if own else around.hints
        self.box = Box(tag, names, around, around.depth + 1, path, hints, len(self.blocks))

    def _close(self) -> None:
        if self.pieces or self.names:
            self._end_block()
        box = self.box
        box.end, self.box = len(self.blocks), box.parent or box
        if box.tag in ("td", "th") and box.end > box.start:
            self.box.cells += 1
        elif box.tag == "tr" and box.end - box.start > 1:
            self.box.rows += box.cells > 1
            self._join_cells(box)

    def _end_block(self) -> None:
        if text := " ".join("".join(self.pieces).split()).strip("\u200b\ufeff "):
            size, linked = len(text.encode()), min(1.0, self.linked / len(text))
            prose = size * (1 - linked) if size > 24 and _SENTENCE.search(text) else 0
            names = " ".join(self.names[:8])
            pieces, is_dated = self.pieces[:], size < 200 and _DATE.search(text) is not None
            self.blocks.append(Block(text, self.box, pieces, names, size, linked, prose, is_dated))
        self.pieces.clear()
        self.names.clear()
        self.linked = 0

    def _add_code(self, pre: LexborNode) -> None:
        for node in pre.css("br, div, li, button, .ln, .lnt, .lineno, .line-numbers-rows"):
            if node.tag not in ("br", "div", "li"):
                node.decompose(recursive=False)
            else:
                node.insert_after("\n" if node.tag == "br" else "\x1e")
        text = re.sub("\n?\x1e+\n?", "\n", pre.text()).replace("\xa0", " ")
        if text := "\n".join(line.rstrip() for line in text.splitlines()).strip("\n"):
            size = len(text.encode())
            self.blocks.append(Block(text, self.box, [text], "", size, 0, size / 2))

    def _join_cells(self, row: Box) -> None:
        """A row of data is one line. A row that lays the page out is left as it is."""
        cells = self.blocks[row.start : row.start + 50]
        owners = {next((b for b in c.box.lineage(4) if b.parent is row), None) for c in cells}
        if len(owners - {None}) < row.end - row.start or any(
            cell.size > _MAX_CELL or cell.box.tag == "pre" for cell in cells
        ):
            return
        texts, size = [cell.text for cell in cells], sum(cell.size for cell in cells)
        linked = sum(cell.linked * cell.size for cell in cells) / size
        names, prose = " ".join(c.box.names for c in cells), sum(cell.prose for cell in cells)
        is_dated = any(cell.is_dated for cell in cells)
        joined = Block(" ".join(texts), row, texts, names, size, linked, prose, is_dated)
        self.blocks[row.start :] = [joined]
        row.end = row.start + 1
