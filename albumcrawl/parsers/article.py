"""An article from any site, or the verdict that a page is none."""

import re
from datetime import datetime
from functools import cache
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from albumcrawl.errors import Gone, Skipped
from albumcrawl.items import Article
from albumcrawl.parsers import body, byline, refusals
from albumcrawl.parsers.body import Block
from albumcrawl.parsers.text import document, paragraphs, text_of

NO_ARTICLE = "not an article"
#: The least prose, in Chinese characters, for a page with a date and for one without.
MIN_DATED, MIN_UNDATED = 15, 60

#: The first of these ends the article.
_END = re.compile(
    r"^\W{0,2}(?:责任编辑|责编|分享让更多人看到|上一篇|下一篇"
    r"|(?:相关(?:阅读|新闻|文章|推荐|报道|链接)|(?:推荐|延伸)阅读|热门(?:推荐|评论)|网友评论)\W*$)"
)
_NOISE = re.compile(
    r"^\W{0,2}(?:分享[到至]|扫一扫|打印本页|关闭窗口|原标题|字[号体]\W|关键词 ?[>:：])|报料[:：]"
)


def parse(html: str, url: str, now: datetime, listed_title: str | None = None) -> Article:
    """Raises `Skipped` for a page that is no article, and `Gone` for one that says so."""
    page = document(html)
    page_title, metas = text_of(page, "title") or "", byline.metas(page)
    if refusals.says_not_found(page_title):
        raise Gone("the page says that it does not exist")
    heading = byline.headline(page, [page_title, metas.get("og:title", ""), listed_title or ""])
    title = byline.title(heading, metas.get("og:title") or page_title) or listed_title

    body.remove_furniture(page, heading)
    blocks = body.blocks(page)
    start = body.position(blocks, heading)
    box = body.container(blocks, start)
    if not title or box is None:
        raise Skipped(NO_ARTICLE)
    inside = {node.mem_id for node in box.traverse()}
    own = [i for i, block in enumerate(blocks) if block.node.mem_id in inside and i != start]
    above = _above_the_text(blocks, start, own)
    nearby = _short_lines(blocks[max(0, start - 4) : max(0, start)] + blocks[own[-1] : own[-1] + 4])
    text_blocks, lines_above = [blocks[index] for index in own], _short_lines(above)
    published = byline.published(metas, lines_above, nearby, now)
    prose = sum(block.prose for block in text_blocks)
    if prose < (MIN_DATED if published else MIN_UNDATED):
        raise Skipped(NO_ARTICLE)
    if _is_teaser(page, box, heading) or _is_list(text_blocks, prose):
        raise Skipped(NO_ARTICLE)

    tail = " ".join([*(block.text for block in text_blocks[-3:]), nearby])
    source = byline.source(metas, lines_above, tail)
    if not (lines := _trimmed(_lines(box, text_blocks), title, above)):
        raise Skipped(NO_ARTICLE)
    return Article(url=url, title=title, published=published, source=source, text="\n".join(lines))


def _above_the_text(blocks: list[Block], start: int, own: list[int]) -> list[Block]:
    """The blocks between the headline and the first real paragraph."""
    first = next((i for i in own if i > start and blocks[i].prose > 25), own[0])
    return blocks[start + 1 : first + 1][:25] if 0 <= start < first else blocks[: first + 1][-7:]


def _short_lines(blocks: list[Block]) -> str:
    """Bylines, not sentences: those may mention any date."""
    return " ".join(b.spaced for b in blocks if len(b.text) < 150 and "。" not in b.text)


def _is_teaser(page: LexborHTMLParser, box: LexborNode, heading: LexborNode | None) -> bool:
    """Whether the prose is one or more of a blog's entries, none of which is the page's own."""
    linked = ":is(h1, h2):first-child > a[href]:not([href^='#'])"
    entries = [entry for entry in page.css("article") if entry.css_first(linked)]
    around, within = body.ancestors(box), box.css("article")
    mine = [entry for entry in entries if entry in around or entry in within]
    return bool(mine) and not any(e in body.ancestors(heading) for e in mine)


def _is_list(blocks: list[Block], prose: int) -> bool:
    """Front pages and archives have prose too, but in short pieces, each under a link."""
    links = [block for block in blocks if block.is_link]
    headings = sum(block.node.tag in ("h1", "h2", "h3", "h4") for block in links)
    linked = sum(len(block.text.encode()) // 3 for block in links)
    many_links = len(links) >= 3 and linked > prose / 4 and prose < 60 * len(links)
    return many_links or (headings >= 3 and prose < 200 * headings)


@cache
def _options() -> Any:
    from trafilatura.settings import Extractor

    options = Extractor(fast=True, recall=True, comments=False)
    options.min_extracted_size = 1
    return options


def _lines(box: LexborNode, blocks: list[Block]) -> list[str]:
    import trafilatura

    # Its rules for class names would only second-guess the choice of `box`.
    for node in box.css("[class], [id]"):
        for name in {"class", "id"} & node.attributes.keys():
            del node.attrs[name]
    markup = f"<html><body><article>{box.inner_html}</article></body></html>"
    kept = byline.letters(trafilatura.extract(markup, options=_options()) or "")
    # It also drops sentences that stand outside paragraph tags, as all do on some older sites.
    wanted = kept + byline.letters("".join(block.text for block in blocks if block.prose))
    return [line for line in paragraphs(box) if byline.letters(line) in wanted]


def _trimmed(lines: list[str], title: str, above: list[Block]) -> list[str]:
    """Without the headline and byline at the start, and the site's own words anywhere."""
    at = next(
        (i for i, x in enumerate(lines[:8]) if byline.letters(x) == byline.letters(title)), -1
    )
    if sum(map(len, lines[: at + 1])) < 200 + len(title):
        lines = lines[at + 1 :]
    bylines = {
        b.text for b in above if not b.prose and re.search(r"\d:\d\d|来源|\d{4}\D\d", b.text)
    }
    kept: list[str] = []
    total, length = sum(map(len, lines)), 0
    for line in lines:
        if _END.search(line) and length > total / 3:
            break
        ours = body.is_legal(line) or (
            len(line) < 100 and (_NOISE.search(line) or _END.search(line))
        )
        if not ours and line not in bylines:
            kept.append(line.removesuffix("返回搜狐，查看更多").strip())
            length += len(line)
    return list(filter(None, kept))
