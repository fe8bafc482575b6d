"""A list's next page: by a link, or by the address that a known kind of script would write."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from albumcrawl.parsers import handlers
from albumcrawl.parsers.articles.page import Page
from albumcrawl.parsers.lists import scripts
from albumcrawl.utils import urls

_ARROWS = "<>«»‹›←→＜＞[]【】 "
_NEXT = re.compile(r"[下后後]一?[页頁]|next(?:page)?|older(?:posts|entries)?|[较更][早旧]的?文章")
_OTHER = re.compile(
    r"[上前]一?[页頁]|[首尾末][页頁]|最[后末]一?页|prev(?:ious)?(?:page)?|newer(?:posts|entries)?"
    r"|first|last|第?一页|\.\.\.|…"
)
_NUMBER = re.compile(r"(?:第|page)?(\d{1,5})[页頁]?")
_NAMED_NEXT = re.compile(r"(?i)next|xiayiye")
_NAMED_PAGER = re.compile(r"(?i)pag(?:e|in)|fenye|fanye")
_IS_CURRENT = re.compile(r"(?i)active|cur|\bon\b|this|select|here|hover|now")
_IS_OFF = re.compile(r"(?i)disabled|unclick")
_CONTROLS = "a, button, [onclick]:not(a, button), link[rel~=next i]"
_COUNT = re.compile(
    r"(?<![\d/])(?P<current>\d{1,5})\s*页?\s*/\s*共?\s*(?P<of>\d{1,5})(?![\d/])"
    r"|共\s*(?P<all>\d{1,5})\s*页"
)


class Pager(NamedTuple):
    next: str | None = None
    #: Whether the list goes on, even if only by a form or a script that we cannot read.
    has_more: bool = False
    #: The addresses of all the pages that it links to.
    pages: frozenset[str] = frozenset()
    #: An element of it, to tell where it stands.
    node: LexborNode | None = None
    #: Whether its numbers show a later page. A mere "next" may stand on the last page too.
    is_counted: bool = False


class _Control(NamedTuple):
    node: LexborNode
    #: What it says, in lower case, without spaces.
    words: str
    url: str | None

    @property
    def number(self) -> int | None:
        match = _NUMBER.fullmatch(self.words.strip(_ARROWS))
        return int(match[1]) if match else None


def read(page: Page, number: int = 1) -> Pager:
    """The pager of a list's page, which is thought to be its `number`th."""
    controls = list(_controls(page))
    forward = [each for each in controls if _says_next(each)]
    forward = forward or [each for each in controls if _looks_next(each)]
    numbers = [each for each in controls if each.number is not None]
    forward.sort(key=lambda each: each.url is not None)  # a slide show's leads nowhere
    if not (anchor := forward[-1] if forward else _last_of_a_run(numbers)):
        return _by_script(page, number)
    bar = _bar(anchor.node)
    inside = {node.mem_id for node in bar.css(_CONTROLS)}
    own = [each for each in controls if each.node.mem_id in inside]
    current, count = _position(bar, own, number)
    onward = [*forward[::-1], *(each for each in own if each.number == current + 1)]
    following = next((each.url for each in onward if _leads_on(page, each)), None)
    if not following and (scripted := _by_script(page, number)).next:
        return scripted
    is_live = any(handlers.calls_a_script(each.node) and not _is_off(each) for each in forward)
    pages = (each.url for each in own if _turns_a_page(each))
    return Pager(
        following,
        bool(following) or (current < count if count else is_live),
        frozenset(filter(None, [following, *pages])),
        anchor.node,
        is_counted=count > current,
    )


def _by_script(page: Page, number: int) -> Pager:
    nodes = page.tree.css("script:not([src])")
    if not (found := scripts.read([node.text() for node in nodes], page.url, number)):
        return Pager()
    following = page.resolve(found.next)
    pages = frozenset([following] if following else ())
    return Pager(following, found.has_more, pages, nodes[found.script], is_counted=True)


def _controls(page: Page) -> Iterator[_Control]:
    """The elements that can be clicked, and say as little as a pager's do."""
    for node in page.tree.css(_CONTROLS):
        words = "".join(node.text()[:200].split()).lower()
        if len(words) > 16:
            continue
        if not words.strip(_ARROWS):
            holders = [node.attributes, *(each.attributes for each in node.css("img")[:1])]
            labels = (g.get(n) for g in holders for n in ("title", "aria-label", "value", "alt"))
            words = "".join((next(filter(None, labels), words)).split()).lower()
        control = _Control(node, words, None)
        if _turns_a_page(control) or _looks_next(control):
            yield control._replace(url=page.resolve(handlers.address(node), routes=True))


def _says_next(control: _Control) -> bool:
    return _NEXT.fullmatch(control.words.strip(_ARROWS)) is not None


def _turns_a_page(control: _Control) -> bool:
    words = control.words.strip(_ARROWS)
    is_an_arrow = control.words and not words
    return bool(is_an_arrow or any(p.fullmatch(words) for p in (_NEXT, _OTHER, _NUMBER)))


def _looks_next(control: _Control) -> bool:
    """Whether an arrow or a bare icon is marked as the way to the next page."""
    node, words = control.node, control.words
    if words.strip(_ARROWS):
        return False
    if "next" in (node.attributes.get("rel") or "").lower():
        return True
    is_marked = words in (">", "›", "→", "＞") or _NAMED_NEXT.search(_names(node, 2))
    return bool(is_marked and _NAMED_PAGER.search(_names(node, 4)))


def _names(node: LexborNode | None, levels: int) -> str:
    """The classes and ids of an element, and of those around it."""
    names: list[str] = []
    while node and len(names) < levels and node.is_element_node:
        given = node.attributes
        names.append(f"{given.get('class') or ''} {given.get('id') or ''}")
        node = node.parent
    return " ".join(names)


def _last_of_a_run(numbers: list[_Control]) -> _Control | None:
    """The last page number in a box that is named as a pager, or that follows an unlinked 1."""
    for control in reversed(numbers[-30:]):
        is_named = _NAMED_PAGER.search(_names(control.node, 4))
        shown = _numbers_in(_bar(control.node))
        is_a_run = shown[:2] == [1, 2] and len(shown) < 20 and control.url
        if is_named or is_a_run:
            return control
    return None


def _bar(node: LexborNode) -> LexborNode:
    """The largest element around a control that still says no more than a pager does."""
    for _ in range(6):
        parent = node.parent
        if not parent or parent.tag in ("body", "head", "html"):
            break
        if any(len(link.text().strip()) > 16 for link in parent.css("a")[:60]):
            break
        node = parent
    return node


def _numbers_in(bar: LexborNode) -> list[int]:
    words = (word.strip(_ARROWS) for word in bar.text(separator=" ")[:1000].split())
    return [int(word) for word in words if word.isdecimal() and len(word) < 6]


def _position(bar: LexborNode, controls: list[_Control], number: int) -> tuple[int, int]:
    """The number of the page, and the highest that its pager shows, or 0."""
    numbered = {each.number: each for each in controls if each.number is not None}
    text = bar.text(separator=" ")[:1000]
    counts = list(_COUNT.finditer(text))
    stated = [int(match["current"]) for match in counts if match["current"]]
    marked = [n for n, each in numbered.items() if _IS_CURRENT.search(_names(each.node, 2))]
    shown = set(_numbers_in(bar))
    unlinked = [n for n in sorted(shown - numbered.keys()) if {n - 1, n + 1} & numbered.keys()]
    current = next(iter([*stated, *marked * (len(marked) == 1), *unlinked]), number)
    return current, max([0, *numbered, *(int(match["of"] or match["all"]) for match in counts)])


def _is_off(control: _Control) -> bool:
    return "disabled" in control.node.attributes or bool(_IS_OFF.search(_names(control.node, 2)))


def _leads_on(page: Page, control: _Control) -> bool:
    """A list never goes on at another site."""
    if not control.url or control.url == page.url or _is_off(control):
        return False
    return urls.is_same_site(page.url, control.url)
