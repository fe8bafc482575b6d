"""What a page says about its article: the headline, the time and the source."""

import re
from datetime import datetime

from selectolax.lexbor import LexborHTMLParser, LexborNode

from albumcrawl.parsers import times
from albumcrawl.parsers.text import clean

Metas = dict[str, str]

_HEADLINES = "h1, h2, h3, [class*=tit i], [id*=title i], [class*=headline i]"
_PUBLISHED = re.compile(r"publish|pub_?(date|time)|release_?date|create_?(at|date)|^(dc\.)?date$")
_UPDATED = re.compile(r"update|modif")
_SOURCE = re.compile(
    r"(?:来\s*源|來\s*源|稿源|出处|转自)于?\s*[:：]\s*(?!作者|编辑|时间)"
    r"([^\s|｜()（）】:：,，;；]{2,30}?)"
    r"(?=$|[\s|｜()（）】,，;；]|作者|编辑|责任|责编|发布|时间|字号|浏览|20\d\d)"
)
_OUTLET = re.compile(
    r"(?:^|[/\s])([\u4e00-\u9fff]{2,12}(?:(?<!举)报|网|社|新闻|周刊|杂志|电视台|客户端))(?:$|\s)"
)
#: Where platforms name the account that posted.
_ACCOUNT = ".author-name, [data-testid=author-name], #js_name"


def metas(page: LexborHTMLParser) -> Metas:
    """The page's meta tags and their like, by their names in lower case."""
    found: Metas = {}
    for script in page.css('script[type="application/ld+json"]'):
        if match := re.search(r'"(?:datePublished|pubDate)"\s*:\s*"([^"]+)"', script.text()):
            found.setdefault("datepublished", match[1])
    for meta in page.css("meta[content]"):
        given = meta.attributes
        if name := given.get("property") or given.get("name") or given.get("itemprop"):
            found.setdefault(name.lower(), clean(given["content"]))
    stamps = page.css("time[datetime], abbr.published[title]")
    if stamps and (len(stamps) <= 2 or page.css_first("article time, article abbr") == stamps[0]):
        given = stamps[0].attributes
        found.setdefault("pubdate", given.get("datetime") or given.get("title") or "")
    if account := page.css_first(_ACCOUNT):
        found.setdefault("mediaid", clean(account.text()))
    return found


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def headline(page: LexborHTMLParser, titles: list[str]) -> LexborNode | None:
    """The heading that one of the page's `titles` repeats, or else its only h1."""
    known, best, best_score = [letters(title) for title in titles if title], None, 0.0
    for node in page.css(f"body :is({_HEADLINES})")[:500]:
        text = letters(node.text()[:400])
        if len(text) >= 2 and any(text in title for title in known):
            leads = any(title.startswith(text) for title in known)
            score = len(text) * (2 if leads else 1) + (0.5 if node.tag == "h1" else 0)
            plausible = leads or node.tag == "h1" or len(text) >= 8
            if plausible and score > best_score and not node.css_first("a[href='/']"):
                best, best_score = node, score
    tops = [node for node in page.css("h1") if len(clean(node.text())) > 4]
    if len(tops) == 1 and not tops[0].css_first("a") and len(letters(tops[0].text())) > best_score:
        return tops[0]
    return best


def title(heading: LexborNode | None, page_title: str) -> str:
    if heading is None:
        parts = re.split(r"_|\s[-–—|]\s|--|\||-(?=[^-]{2,10}$)", page_title)  # less the site's name
        return clean(parts[0] if len(parts[0]) > 5 else max(parts, key=len))
    for line_break in heading.css("br"):
        line_break.insert_before(" ")
    return clean(heading.text()).rstrip("¶ ")


def published(found: Metas, byline: str, nearby: str, now: datetime) -> datetime | None:
    """What readers are shown, unless the markup has a zone or says the same more exactly."""
    stated = [times.absolute(value) for name, value in found.items() if _PUBLISHED.search(name)]
    updated = [times.absolute(value) for name, value in found.items() if _UPDATED.search(name)]
    zoned = [time for time in stated if time and time.at.tzinfo is not times.CHINA]
    order = [*zoned, times.absolute(byline), *stated, *updated, times.absolute(nearby)]
    if not (candidates := [time for time in order if time]):
        return times.parse(byline, now) if re.search(r"\d:\d\d|[时钟天]前", byline) else None
    best = candidates[0]
    for other in candidates:
        apart = (other.at - best.at).total_seconds()
        if other.precision > best.precision and 0 <= apart < (60 if best.precision else 86400):
            best = other
    return best.at


def source(found: Metas, byline: str, tail: str) -> str | None:
    tagged = found.get("source") or found.get("contentsource") or ""
    if match := _SOURCE.search(byline) or _SOURCE.search(tagged):
        return match[1]
    if tagged and "://" not in tagged:
        return tagged
    if match := _SOURCE.search(tail) or _OUTLET.search(byline):
        return match[1]
    return found.get("mediaid") or found.get("og:site_name") or None
