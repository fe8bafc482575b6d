"""Small steps that all parsers share."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

Node = LexborHTMLParser | LexborNode
BLOCKS = "p, div, section, article, li, tr, h1, h2, h3, h4, h5, h6, blockquote, pre, dd, dt, center"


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
