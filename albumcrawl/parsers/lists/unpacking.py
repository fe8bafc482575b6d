"""Shows the rows that a page holds ready in its scripts, without running those."""

import re

from albumcrawl.parsers.articles.page import Page

#: Fewer are a badge or a pager, and no list.
MIN_ROWS = 3
_SCRIPT = re.compile(r"(?s)<script\b[^<>]*>(.*?)(?:</script>|\Z)")
#: A row in a block of XML, and a whole link in one `document.write`.
_RECORD = re.compile(r"(?s)<record>\s*<!\[CDATA\[(.*?)(?:\]\]>|\Z)")
_WRITTEN = re.compile(
    r"""document\.write(?:ln)?\((["'])(<a (?:\\.|(?!\1)[^\\\n]){1,2000}</a>)\1\)"""
)


def as_shown(page: Page) -> Page:
    """The page with those rows before their scripts. Most pages stay as they are."""
    texts = [node.text() for node in page.tree.css("body script:not([src])")]
    written = sum(_WRITTEN.search(text) is not None for text in texts)
    if written < MIN_ROWS and not any("<record>" in text for text in texts):
        return page
    return Page(_SCRIPT.sub(_shown, page.tree.html or ""), page.url, page.encoding)


def _shown(script: re.Match[str]) -> str:
    if records := _RECORD.findall(script[1]):
        holder = "table" if records[0].lstrip().startswith("<tr") else "div"
        return f"<{holder}>{''.join(records)}</{holder}>{script[0]}"
    written = _WRITTEN.search(script[1])
    return written[2].replace("\\", "") + script[0] if written else script[0]
