"""What an article has besides its headline, date and text."""

import re
from typing import Any, NamedTuple

from albumcrawl.items import identity
from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.layout import Attributes
from albumcrawl.parsers.articles.page import Page
from albumcrawl.parsers.articles.reading import Reading
from albumcrawl.parsers.text import clean, text_of
from albumcrawl.utils import urls

_NAME = (
    r"\s*[:：]\s*(?!作者|编辑|时间|来源|发布|日期|点击|浏览)([^\s|｜()（）】\]:：,，;；]{2,30}?)"
    r"(?=$|[\s|｜()（）】\],，;；]|作者|来源|编辑|责任|责编|发布|时间|字号|浏览|20\d\d)"
)
_SOURCE = re.compile(rf"(?<!图片)(?:来\s*源|來\s*源|稿源|出处|转自)于?{_NAME}")
_AUTHOR = re.compile(
    rf"(?:作\s*者|撰稿|记者){_NAME}|(?:^|\s)[Bb]y:? ([A-Z][\w.'-]+(?: [A-Z][\w.'-]+){{1,2}})"
)
_OUTLET = re.compile(
    r"(?:^|[/\s])(?!下载|打开|扫码|返回|进入|手机)"
    r"([一-鿿]{2,12}(?:(?<!举)报|网|社|新闻|周刊|杂志|电视台|客户端))(?:$|\s)"
)
#: Where platforms name the account that posted.
_ACCOUNT = ".author-name, [data-testid=author-name], #js_name"
_PAYWALL = re.compile(
    r"(?:付费|订阅|登录|开通会员|购买)后?(?:即?可|才能)?(?:继续)?(?:阅读|查看|解锁)(?:全文|全部|剩余|完整)"
    r"|^本文共计\d+字|(?:subscribe|sign in|log in)\b.{0,30}\bto (?:continue|keep) reading"
)
_PICTURE = ("data-src", "data-original", "data-actualsrc", "data-lazy-src", "src")
#: Anything smaller is an icon or a counter.
MIN_PICTURE_PIXELS, MAX_PICTURES = 50, 200
_OTHER_VIEW = re.compile(
    r"/(?:amp/?|(?:index|default)\.\w{3,4})(?=\?|$)|[?&](?:replytocom|amp)=\d+"
)


class Credits(NamedTuple):
    """The short lines above an article's text, and those at its end."""

    above: str
    below: str


def credits(page: Page, found: Reading) -> Credits:
    blocks, kept, at = page.layout.blocks, found.body.kept, found.headline.position
    kept = kept or [min(at + 4, len(blocks))]  # where the text would be
    first = next(
        (index for index in found.body.kept if index > at and blocks[index].prose > 60), kept[0]
    )
    above = blocks[at + 1 : first][:25] if 0 <= at < first else blocks[:first][-7:]
    below = blocks[max(first, kept[-1] - 2) : kept[-1] + 5]
    return Credits(
        " ".join(block.spaced for block in above if len(block.text) < 150),
        " ".join(block.spaced[-60:] for block in below),
    )


def source(page: Page, lines: Credits) -> str | None:
    metas = page.metas
    tagged = metas.get("source") or metas.get("contentsource") or ""
    if match := _SOURCE.search(lines.above) or _SOURCE.search(tagged):
        return match[1]
    if tagged and "://" not in tagged:
        return tagged
    if match := _SOURCE.search(lines.below) or _OUTLET.search(lines.above):
        return match[1]
    return metas.get("mediaid") or text_of(page.tree, _ACCOUNT) or metas.get("og:site_name")


def author(page: Page, lines: Credits) -> str | None:
    if declared := _names(page.declared("author")):
        return declared
    if match := _AUTHOR.search(lines.above):
        return match[1] or match[2]
    tagged = page.metas.get("author") or page.metas.get("article:author") or ""
    if tagged and "://" not in tagged and not tagged.isdigit():
        return tagged
    return match[1] if (match := _AUTHOR.search(lines.below)) else None


def _names(value: Any) -> str | None:
    people = value[:10] if isinstance(value, list) else [value]
    names = (each.get("name") if isinstance(each, dict) else each for each in people)
    return ", ".join(clean(n[:100]) for n in names if isinstance(n, str) and "://" not in n) or None


def images(page: Page, found: Reading) -> list[str]:
    container, kept = found.body.container, found.body.kept
    within = range(kept[0] - 1, kept[-1] + 3) if kept else ()
    near = (
        mark
        for mark in page.layout.pictures
        if mark.position in within and container in mark.box.lineage()
    )
    asides = {*cues.FURNITURE, "share", "offer"}
    marks = found.pictures or [m for m in near if not (m.box.hints - container.hints) & asides]
    addresses = (page.resolve(picture_address(mark.attributes)) for mark in marks)
    return list(dict.fromkeys(filter(None, addresses)))[:MAX_PICTURES]


def picture_address(given: Attributes) -> str | None:
    """Its address as it is written, unless it is as small as an icon."""
    sides = (given.get(side) or "" for side in ("width", "height"))
    is_small = any(side.isdecimal() and int(side[:9]) < MIN_PICTURE_PIXELS for side in sides)
    return None if is_small else next(filter(None, map(given.get, _PICTURE)), None)


def is_offer(line: str) -> bool:
    """Whether a line asks the reader to pay or log in for the rest."""
    return len(line) < 200 and _PAYWALL.search(line.lower()) is not None


def is_paywalled(page: Page, found: Reading) -> bool:
    """A paid article may be sent whole all the same, so the label counts only for a short one."""
    blocks, kept = page.layout.blocks, found.body.kept
    if kept and any(is_offer(block.text) for block in blocks[kept[-1] : kept[-1] + 6]):
        return True
    is_paid = str(page.declared("isAccessibleForFree")).lower() == "false"
    return is_paid and sum(blocks[index].size for index in kept) < 2500


def canonical(page: Page, is_dated: bool) -> str:
    """The identity of the address that the page is a view of, which is often its own.

    A site's notice may name itself or the front page, wherever it is shown. So a canonical link
    counts if the page's address grows out of it, or else if the page has a date.
    """
    named = next((page.resolve(link) for link, _ in page.related("canonical")), None)
    own = identity(_OTHER_VIEW.sub("", urls.without_possible_sessions(page.url)))
    if not named or not re.search("[/?]", name := identity(_OTHER_VIEW.sub("", named))):
        return own
    return name if is_dated or own.startswith(name) else own
