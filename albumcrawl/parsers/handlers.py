"""Where a click on an element leads, if its markup says so."""

import re

from selectolax.lexbor import LexborNode

#: A whole argument or right-hand side in quotes, which is not glued to a variable.
_QUOTED = re.compile(r"""[(,=]\s*(["'])([^"'\s<>]{2,2000})\1\s*(?:[,);]|$)""")
_ADDRESS = re.compile(
    r"(?i)^(?:https?:)?/|^\?\w+=|\.(?:[a-z]?html?|jsp|php|aspx?|do|action|pdf|docx?|xlsx?|zip)\b"
)
#: Scripts that keep an address, count a click or share a page go nowhere.
_STAYS = re.compile(r"(?i)favorite|sethome|share|track|_hmt|\.src\b|ajax")


def address(node: LexborNode) -> str | None:
    """The element's `href`, or else the address in its `onclick` or `javascript:` link."""
    given = node.attributes
    href = (given.get("href") or "").strip()
    if href and not re.match(r"(?i)#(?![!/])|javascript:", href):
        return href
    script = f"{given.get('onclick') or ''};{href}"
    found = (match[2] for match in _QUOTED.finditer(script) if _ADDRESS.search(match[2]))
    return None if _STAYS.search(script) else next(found, None)


def calls_a_script(node: LexborNode) -> bool:
    """Whether a click runs a function of the page's."""
    given = node.attributes
    href = given.get("href") or ""
    script = f"{given.get('onclick') or ''} {href * href.lower().startswith('javascript:')}"
    return re.search(r"\b(?!void|alert)[\w$]+\(", script) is not None
