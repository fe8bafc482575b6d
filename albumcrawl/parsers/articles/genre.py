"""Signs of what a page is for: to tell of something, or to sell it.

Words are counted by their kind, since too few labelled pages have any one of them to weigh it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from math import log1p
from urllib.parse import urlsplit

from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.headline import Headline
from albumcrawl.parsers.articles.layout import Block
from albumcrawl.parsers.articles.model import Features
from albumcrawl.parsers.articles.page import Page


def _kinds(**words: str) -> dict[str, str]:
    return {word: kind for kind, some in words.items() for word in some.split()}


#: In addresses, headlines, the types that a page declares, and the classes of its <body>.
_NAMES = _kinds(
    telling="article articles blog blogs blogposting post posts postid single story stories news "
    "newsarticle guide guides insights resources docs documentation wiki tutorial tutorials tips "
    "advice review magazine journal recipe opinion analysis report research howto",
    selling="product products service services shop store buy sale collection collections "
    "solution solutions pricing price plans features platform offer offers deals coupons quote "
    "item cart catalog localbusiness professionalservice softwareapplication company agency "
    "consulting program programs course courses certificate calculator rentals insurance",
    explaining="how what why when which who is are was to vs ways things should can does",
)
#: In the text.
_VOICES = _kinds(
    firm="we our us",
    reader="you your",
    writer="i my me",
    others="he she his her they their said says who",
    past="was were had been did",
    reasoning="but however because if when although while though might would could not example",
    pitch="solutions services service team clients customers contact today experts expert "
    "expertise call quote free offer offers deliver tailored trusted dedicated professional "
    "quality designed shop order shipping warranty enroll apply leading",
)
#: In short lines, in lower case.
_LINES = {
    "prices": re.compile(r"(?m)[$¥￥€£] ?\d|\d ?[€元](?:起|/|$)"),
    "buying": re.compile(
        r"add to (?:cart|bag|basket)|buy now|in stock|free shipping"
        r"|购物车|立即(?:购买|预订|抢购)|库存"
    ),
    "selling": re.compile(r"\n(?:get (?:a |started)|learn more|contact us|book |request |shop )"),
    "read more": re.compile(
        r"read (?:more|on)|continue reading|阅读(?:全文|更多)|查看(?:全文|详情)"
    ),
    "credits": re.compile(r"\n(?:written )?by |min(?:ute)?s? read|作者|来源|责任编辑"),
}
#: In the addresses of links.
_LINKS = {
    "writer": ("/author", "/contributor", "/writer"),
    "phone": ("tel:",),
    "form": (".doc", ".xls"),
    "cart": ("/cart",),
    "share": ("sharer", "intent/tweet"),
}


def features(page: Page, headline: Headline, kept: Sequence[int]) -> Features:
    """`kept` are the indexes of the blocks that would be the text."""
    blocks, at = page.layout.blocks, max(0, headline.position)
    text = [blocks[index] for index in kept]
    around = blocks[max(0, at - 3) : kept[-1] + 10][:100]
    return {
        **_named(page, headline.text),
        **_voice(text),
        **_stock_lines(around),
        **_markup(page, at, kept, text),
        **_linked(page),
    }


def _named(page: Page, headline: str) -> Features:
    """What the page calls itself, in each place where it has a name."""
    address, body = urlsplit(page.url), page.tree.body
    folders, _, leaf = address.path.strip("/").rpartition("/")
    places = {
        "ld": " ".join(str(thing.get("@type")) for thing in page.things),
        "og": page.metas.get("og:type", ""),
        "body": (body.attributes.get("class") or "") if body else "",
        "folder": f"{address.netloc.partition('.')[0]} {folders}",
        "leaf": leaf,
        "title": f"{headline} {page.title}",
    }
    found: Features = {}
    for place, names in places.items():
        for kind in set(filter(None, map(_NAMES.get, cues.name_words(names)))):
            found[f"{place} is {kind}"] = 1
            found[f"signs of {kind}"] = found.get(f"signs of {kind}", 0) + 1
    return found


def _voice(text: Sequence[Block]) -> Features:
    """How often a sample of the text has each kind of word."""
    sample = " ".join([block.text[:600] for block in text[:: len(text) // 25 + 1]])
    words = cues.ascii_words(sample[:3000])
    counts = Counter(filter(None, map(_VOICES.get, words)))
    return {f"voice of {kind}": log1p(100 * n / (len(words) + 50)) for kind, n in counts.items()}


def _stock_lines(blocks: Sequence[Block]) -> Features:
    lines = "".join([f"\n{block.text}" for block in blocks if block.size < 120]).lower()
    return {name: log1p(len(pattern.findall(lines))) for name, pattern in _LINES.items()}


def _markup(page: Page, at: int, kept: Sequence[int], text: Sequence[Block]) -> Features:
    """What the text stands in, and between. A firm's page spreads it over boxes, with pictures."""
    blocks, last = page.layout.blocks, kept[-1]
    middle = text[len(text) // 2].box
    tags = {box.tag for box in middle.lineage()}
    paragraphs = [block for block in text if block.prose > 100]
    count, sizes = len(paragraphs) + 2, [block.size for block in paragraphs]
    pictures = sum(at <= mark.position <= last for mark in page.layout.pictures)
    return {
        "in article": "article" in tags,
        "in section": "section" in tags,
        "in body": "body" in middle.hints,
        "citing": sum(0 < block.linked < 0.5 for block in paragraphs) / count,
        "holders share": len({block.box.parent for block in paragraphs}) / count,
        "longest": log1p(max(sizes, default=0)) / 3,
        "pictures a size": log1p(1000 * pictures / (sum(sizes) + 500)),
        **{f"near {hint}": 1 for b in blocks[max(0, at - 3) : at + 8] for hint in b.box.hints},
        **{f"after {hint}": 1 for b in blocks[last + 1 : last + 15] for hint in b.box.hints},
    }


def _linked(page: Page) -> Features:
    addresses = " ".join([link[0] for link in page.links])
    return {f"links {to}": any(sign in addresses for sign in signs) for to, signs in _LINKS.items()}
