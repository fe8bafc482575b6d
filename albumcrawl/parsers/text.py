"""Small steps that all parsers share."""

import json
import re
from collections import Counter
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from albumcrawl.errors import Skipped

Node = LexborHTMLParser | LexborNode
BLOCKS = "p, div, section, article, li, tr, h1, h2, h3, h4, h5, h6, blockquote, pre, dd, dt, center"


#: Browsers stop at 512. Parsing takes time by the square of the depth.
MAX_DEPTH = 1000
#: A page with fewer tags is parsed quickly at any depth, so it is not checked.
FEW_TAGS = 10_000
# Tags, less those that need no end tag.
_TAG = re.compile(
    rb"<(/?)(?!(?:a|p|br|hr|li|d[dt]|t[dhr]|img|input|meta|link|option|area|source|param)[\s/>])"
    rb"((?:div|span|section|font|ul)\b|[a-z][\w:-]*+(?=[^<>]*+(?<!/)>))"  # <div/> opens a div
)


def document(html: str) -> LexborHTMLParser:
    """Parse a page from any site. Raises `Skipped` if it is nested past all reason."""
    source = html.encode(errors="ignore")
    if source.count(b"<") > FEW_TAGS:
        _check_depth(source)
    return LexborHTMLParser(source)


def _check_depth(source: bytes) -> None:
    stack: list[bytes] = []
    open_now: Counter[bytes] = Counter()
    for closing, name in _TAG.findall(source.lower()):
        if not closing:
            stack.append(name)
            open_now[name] += 1
        elif open_now[name]:
            while (closed := stack.pop()) != name:
                open_now[closed] -= 1
            open_now[name] -= 1
        if len(stack) > MAX_DEPTH:
            raise Skipped("nested too deeply")


def json_in(text: str) -> Any:
    """The value in JSON, JSONP or a text such as `var data = {…}`. None if it has none."""
    text = text.lstrip("\ufeff \t\r\n")
    call = None if text.startswith(("{", "[")) else re.search(r"[(=:]\s*(?=[{[])", text[:1000])
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, call.end() if call else 0)[0]
    except (ValueError, RecursionError):
        return None


def clean(text: str | None) -> str:
    """On one line, with single spaces."""
    return " ".join(text.replace("\u200b", "").split()) if text else ""


def text_of(node: Node, selector: str) -> str | None:
    found = node.css_first(selector)
    return (clean(found.text()) or None) if found else None


def texts_of(node: Node, selector: str) -> list[str]:
    return [text for found in node.css(selector) if (text := clean(found.text()))]


def attribute_of(node: Node, selector: str, name: str) -> str | None:
    found = node.css_first(selector)
    return (clean(found.attributes.get(name)) or None) if found else None


def paragraphs(node: LexborNode) -> list[str]:
    """The text as a reader sees it, a paragraph a line. Changes the tree."""
    for block in node.css(f"{BLOCKS}, br"):
        block.insert_before("\x1e")
        block.insert_after("\x1e")
    for cell in node.css("td, th"):
        cell.insert_after(" ")
    return list(filter(None, map(clean, node.text().split("\x1e"))))
