"""NetEase's article layouts. Any news spider may come upon them."""

import re

from selectolax.lexbor import LexborNode

from albumcrawl.errors import NoItem
from albumcrawl.parsers import times
from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.articles.page import Page
from albumcrawl.parsers.text import attribute_of, clean, paragraphs, text_of, texts_of

# In 2019, .post_body was the whole column, with #endText inside it.
_BODIES = ("#endText", ".post_body", "#content")
_NOT_BODY = (
    "script, style, .ep-source, .related_article, .special_tag_wrap, .video-wrapper, p.otitle, "
    ".gg200x300, .post_statement, .ep-keywords, .ep-pages, .nph_photo, "
    "[style*='display:none'], [style*='display: none']"
)
_BYLINES = (".post_info", ".post_time_source", ".ep-time-soure", ".article_title .time", ".info")


def article(whole: Page) -> Article | None:
    """None if the page has none of NetEase's article layouts."""
    page = whole.tree
    box = next(filter(None, map(page.css_first, _BODIES)), None)
    title = text_of(page, "h1.post_title, #h1title, .post_content_main h1, .article_title h2")
    byline = next(filter(None, map(page.css_first, _BYLINES)), None)
    stated = attribute_of(page, 'meta[property="article:published_time"]', "content")
    published = times.instant(stated or "") or times.instant(byline.text() if byline else "")
    # Lists and front pages have a #content too.
    if box and box.id != "content":
        title = title or text_of(page, "h1")
    if box is None or not title:
        return None
    source = _source(byline) or _source(page.css_first(".ep-source, .post_author"))
    author = re.search(r"作者[:：] ?(\S+)", text_of(page, ".ep-source, .post_author") or "")
    for node in box.css(_NOT_BODY):
        node.decompose(recursive=False)
    lines = [line for line in paragraphs(box) if cues.phrase(line) != "legal"]
    if not lines:
        raise NoItem("an article with no text")
    pictures = (whole.resolve(node.attributes["src"]) for node in box.css("img[src]"))
    return Article(
        url=whole.url,
        title=title,
        published=published,
        source=source,
        author=author and author[1],
        text="\n".join(lines),
        images=list(dict.fromkeys(filter(None, pictures))),
        parts=[whole.url],
    )


def _source(byline: LexborNode | None) -> str | None:
    match = re.search(r"(?:来源 ?[:：]|·) ?([^\s(（]+)", clean(byline.text()) if byline else "")
    if not byline or not match or match[1] == "举报":
        return None
    # The link holds the whole name, even one with spaces in it.
    return next((text for text in texts_of(byline, "a") if text.startswith(match[1])), match[1])
