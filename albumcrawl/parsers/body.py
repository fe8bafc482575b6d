"""Finds where a page's prose is.

trafilatura measures text by its length, so on Chinese pages a disclaimer or a comment thread
often beats a short article. It is therefore given only the part that is found here.
"""

import itertools
import re
from collections import defaultdict
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from albumcrawl.parsers.text import clean

_NEVER = (
    "script, style, noscript, template, svg, iframe, select, textarea, button, nav, aside, footer"
)
_NEVER_TAGS = frozenset(_NEVER.split(", "))
_CONTENT = re.compile(r"(?i)(?:article|post|entry|main)[-_]?(?:content|body|text)")
_NAMED_BODY = (
    "[itemprop=articleBody], .article-content, .article_content, .entry-content, .post-content, "
    ".TRS_Editor, #artibody, #js_content"
)
_FURNITURE = re.compile(
    r"(?:^|[-_ ])(?:comments?|cmt|tie|pinglun|footer|foot|copyright|disclaimer|statement"
    r"|recommend\w*|related?\w*|share\w*|sidebar|login|breadcrumbs?|qrcode|ewm|cookies?|advert\w*)"
    r"(?:$|[-_ \d])",
    re.IGNORECASE,
)
_INLINE = frozenset(
    "a span b i u em strong font small big sup sub code mark label time abbr cite s o:p".split()  # noqa: SIM905
)
_PARAGRAPHS = frozenset("p li blockquote pre dd h2 h3 h4 h5 h6 ul ol".split())  # noqa: SIM905
_SENTENCE = re.compile(r"[，。！？；]|[,.!?](?:\s|$)|[\u4e00-\u9fff],")
#: Lines that belong to the site, wherever they stand.
_LEGAL = re.compile(
    r"^\W{0,2}(?:免责|版权|特别|郑重|重要|法律)?(?:声明|申明)\W|^\W{0,2}(?:风险提示|Notice:|Copyright|©)"
    r"|仅代表(?:该)?作者(?:本人|个人)?观点|仅提供信息(?:存储|发布)|(?:不得|禁止|严禁)(?:转载|复制|使用).{0,30}$"
    r"|版权所有|ICP[备证]|网友评论仅供|跟[帖贴].{0,6}(?:公约|规定)|all rights reserved|凡本网注明",
    re.IGNORECASE,
)
#: What a container keeps of the score of the one inside it.
_DECAY = 0.6


class Block(NamedTuple):
    """A run of text, and the block element that holds it."""

    node: LexborNode
    text: str
    #: With a space wherever a tag was.
    spaced: str
    is_link: bool
    #: Its length in Chinese characters or their equivalent, if it is sentences of the page's own.
    prose: int


def is_legal(line: str) -> bool:
    return len(line) < 400 and _LEGAL.search(line) is not None


def ancestors(node: LexborNode | None) -> list[LexborNode]:
    """From the node itself up to the body."""
    found = []
    while node is not None and node.tag != "html":
        found.append(node)
        node = node.parent
    return found


def remove_furniture(page: LexborHTMLParser, headline: LexborNode | None) -> None:
    """Drop what is named as comments, footers and the like, unless the article is inside it."""
    named_body = page.css_first(_NAMED_BODY)
    protected = {node.mem_id for inner in (headline, named_body) for node in ancestors(inner)}
    for node in page.css(f"{_NEVER}, body [class], body [id]"):
        names = f"{node.attrs.get('class') or ''} {node.id or ''}"
        named = _FURNITURE.search(names) and not _CONTENT.search(names)
        if (named or node.tag in _NEVER_TAGS) and node.mem_id not in protected:
            node.decompose(recursive=False)


def blocks(page: LexborHTMLParser) -> list[Block]:
    """In reading order."""
    nodes = page.body.traverse(include_text=True) if page.body else ()
    pieces = [_piece(n) for n in nodes if n.is_text_node and (n.text_content or "").strip()]
    found = []
    for _, group in itertools.groupby(pieces, lambda piece: piece[0].mem_id):
        holders, texts, linked = zip(*group, strict=True)
        text = clean("".join(texts))
        is_link = sum(linked) > len(text) / 2
        is_prose = not is_link and _SENTENCE.search(text) and not is_legal(text)
        prose = len(text.encode()) // 3 if is_prose else 0
        found.append(Block(holders[0], text, clean(" ".join(texts)), is_link, prose))
    return found


def _piece(node: LexborNode) -> tuple[LexborNode, str, int]:
    """A text node's block element, its text, and its length if it is in a link."""
    text, holder, linked = node.text_content or "", node, False
    while holder.parent and (holder is node or holder.tag in _INLINE):
        holder, linked = holder.parent, linked or (holder.tag == "a" and "href" in holder.attrs)
    above = holder.parent  # a teaser may be whole blocks inside one link
    linked = linked or any(n and n.tag == "a" for n in (above, above and above.parent))
    return holder, text, len(text.strip()) if linked else 0


def position(found: list[Block], headline: LexborNode | None) -> int:
    """The index of the headline's last block, or -1."""
    if headline is None:
        return -1
    ids, text = {node.mem_id for node in headline.traverse()}, clean(headline.text())
    own = [index for index, block in enumerate(found) if block.node.mem_id in ids]
    return own[-1] if own else next((i for i, b in enumerate(found) if text in b.text), -1)


def container(found: list[Block], start: int) -> LexborNode | None:
    """The element with the most prose, the nearer below the headline at `start` the better."""
    scores: defaultdict[int, float] = defaultdict(float)
    nodes, links_passed = {}, 0
    for index, block in enumerate(found):
        links_passed += index > start and block.is_link
        if index == start or not block.prose:
            continue
        nearness = 0.2 if index < start else 1 / (1 + max(0, links_passed - 10) / 15)
        chain = ancestors(block.node)[:20]
        while len(chain) > 1 and (chain[0].tag in _PARAGRAPHS or _is_wrapper(chain[1])):
            chain.pop(0)
        levels = [chain[0], *(node for node in chain[1:] if not _is_wrapper(node))]
        for level, node in enumerate(levels[:4]):
            scores[node.mem_id] += block.prose * nearness * _DECAY**level
            nodes[node.mem_id] = node
    return _widened(nodes[max(scores, key=scores.__getitem__)], found, start) if scores else None


def _widened(box: LexborNode, found: list[Block], start: int) -> LexborNode:
    """Editors nest some paragraphs deeper than others. Take in neighbours that are only prose."""
    inside = {node.mem_id for node in box.traverse()}
    for parent in ancestors(box)[1:8]:
        wider = {node.mem_id for node in parent.traverse()}
        added = [
            block
            for block in found
            if block.node.mem_id in wider and block.node.mem_id not in inside
        ]
        if start < 0 or found[start].node.mem_id in wider or any(block.is_link for block in added):
            break
        if any(block.prose for block in added):
            box, inside = parent, wider
    return box


def _is_wrapper(node: LexborNode) -> bool:
    """Whether it has just one child."""
    children = (n for n in node.iter(include_text=True, skip_empty=True) if not n.is_comment_node)
    return len(list(itertools.islice(children, 2))) == 1
