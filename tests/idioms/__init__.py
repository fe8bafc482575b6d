"""Builds small plain spiders from everyday idioms, and the site that they crawl."""

import json
import random
import re
import textwrap
from pathlib import Path

from tests.web import HANG_UP, Reply, blogs, redirect


def _read(name):
    """The idioms in a file, by name. Each stands under a line `## NAME`."""
    text = (Path(__file__).parent / name).read_text()
    return dict(re.findall(r"(?ms)^## (\w+)\n(.*?)(?=^## |\Z)", text))


WALKS, PARTS = _read("walks.txt"), _read("parts.txt")
#: What these give depends on the order of all pages, so each is a spider's only walk.
ALONE = ["daily", "daily_with_details", "closed_by_a_call"]
WALKS_A_SPIDER = 4
_TOGETHER = [name for name in WALKS if name not in ALONE]
#: So many seeds use every walk and every part.
SEEDS_FOR_ALL = -(-len(_TOGETHER) // WALKS_A_SPIDER) + len(ALONE)

_SPIDER = """
import collections, dataclasses, datetime, functools, json, zoneinfo
import scrapy
from scrapy import Request, signals
from scrapy.exceptions import CloseSpider, DropItem, IgnoreRequest

class Thing(scrapy.Item):
    url, title, parts = scrapy.Field(), scrapy.Field(), scrapy.Field()

@dataclasses.dataclass
class Data:
    url: str = ""
    title: str = ""
    parts: list = dataclasses.field(default_factory=list)

def title(response):
    return response.css("h1::text").get()

def at(path):
    return "https://a.test/" + path

SETTINGS = collections.defaultdict(dict, {settings})
{parts}

class Made(scrapy.Spider):
    name = "made"
    allowed_domains = ["a.test", "dead.test"]
    custom_settings = dict(SETTINGS)

    async def start(self):
        for walk in {names}:
            for request in getattr(self, "start_" + walk)():
                yield request

{walks}
"""


def spider(seed):
    """The code of the spider `made`. Each run of `SEEDS_FOR_ALL` seeds deals out all the walks."""
    deal, hand = divmod(seed, SEEDS_FOR_ALL)
    dealer, chance = random.Random(deal), random.Random(seed)
    deck, parts = dealer.sample(_TOGETHER, len(_TOGETHER)), dealer.sample(list(PARTS), len(PARTS))
    names = deck[hand * WALKS_A_SPIDER :][:WALKS_A_SPIDER] or [ALONE[hand - SEEDS_FOR_ALL]]
    settings = {
        "CONCURRENT_REQUESTS_PER_DOMAIN": chance.choice([1, 4, 16]),
        "CONCURRENT_ITEMS": chance.choice([1, 100]),
        "ROBOTSTXT_OBEY": chance.choice([True, False]),
    }
    return _SPIDER.format(
        settings=settings,
        parts="".join(PARTS[name] for name in parts[hand::SEEDS_FOR_ALL]),
        names=names,
        walks=textwrap.indent("".join(_vary(WALKS[name], chance) for name in names), "    "),
    )


def _vary(walk, chance):
    """Fill in the words that stand for a choice."""
    choices = {
        "ITEM": ["dict", "Thing", "Data"],
        "PRIORITY": ["-3", "0", "7"],
        "SIZE": ["5", "8", "13"],
        "MAYBE": ["True", "False"],
    }
    for word, options in choices.items():
        walk = re.sub(rf"\b{word}\b", chance.choice(options), walk)
    return walk


def add_site(web):
    """`/WALK/SIZE/N` is the Nth page of a tree, and links to its children and its root."""

    def page(hit):
        if not (found := re.fullmatch(r"/(\w+)/(\d+)/(\d+)(?:\?(.*))?", hit.path)):
            return None
        walk, size, number, query = found[1], int(found[2]), int(found[3]), found[4] or ""
        if query.startswith("status="):
            return Reply("<h1>no</h1>", int(query.removeprefix("status=")))
        if query.startswith("to="):
            return redirect(query.removeprefix("to="))
        if query == "hang_up":
            return HANG_UP
        children = [f"/{walk}/{size}/{n}" for n in (2 * number + 1, 2 * number + 2, 0) if n < size]
        heard = [hit.method, hit.body.decode(), *map(hit.headers.get, ("cookie", "x-mine"))]
        body = f"<h1>{walk} {number}</h1><p>{json.dumps(heard)}</p>{blogs.links(*children)}"
        headers = {"Set-Cookie": f"user=me; Path=/{walk}"} if query == "login" else {}
        return Reply(body, headers=headers, delay=0.03)

    web.sites["a.test"] = page
    web.page("https://elsewhere.test/", "<h1>elsewhere</h1>")
