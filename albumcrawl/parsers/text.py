"""Small steps that all parsers share."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

Node = LexborHTMLParser | LexborNode


def clean(text: str | None) -> str:
    """On one line, with single spaces."""
    return " ".join(text.split()) if text else ""


def text_of(node: Node, selector: str) -> str | None:
    found = node.css_first(selector)
    return (clean(found.text()) or None) if found else None


def texts_of(node: Node, selector: str) -> list[str]:
    return [text for found in node.css(selector) if (text := clean(found.text()))]


def attribute_of(node: Node, selector: str, name: str) -> str | None:
    found = node.css_first(selector)
    return (clean(found.attributes.get(name)) or None) if found else None
