"""A site for each spider, and seeded spells in which it answers wrongly."""

import gzip
import random
import time

from tests.web import HANG_UP, Reply, blogs, news, redirect
from tests.web.douban import Douban, url

NOTICE = (
    "<title>お知らせ</title><h1>お知らせ</h1><p>ただいまメンテナンス中です。ご迷惑をおかけしますが、"
    "しばらくしてから、もう一度アクセスしてください。皆様のご理解とご協力をお願いいたします。</p>"
)
WRONG_ANSWERS = [
    *(Reply("<title>Error</title>", status) for status in (403, 404, 410, 429, 500, 503)),
    *(Reply(), Reply(NOTICE), Reply("<p>part", 206), HANG_UP, redirect("/elsewhere")),
    Reply(gzip.compress(NOTICE.encode())[:60], headers={"Content-Encoding": "gzip"}),
]
#: They say when and how a record was got, not what it is.
_PASSING = ("first_seen", "last_seen", "history", "snapshot", "story", "found_by", "found_on")


def _albums(web):
    Douban(web, 150)
    return {"start": url(0)}, "albums"


def _netease(web):
    news.netease(web)
    web.page("https://news.163.com/rank/", news.rank_page({"新闻": range(100)}))
    return {}, "articles"


def _search(web):
    news.Baidu(web).counts = {"火灾": 100}
    return {"site": "baidu_news", "keywords": "火灾", "pages": 12, "ROBOTSTXT_OBEY": 0}, "articles"


def _site(web):
    blogs.Blog(web, "a.test", range(100))
    web.page("https://a.test/", blogs.links(*(f"/list/{n}" for n in range(10))))
    for n in range(10):
        web.page(
            f"https://a.test/list/{n}",
            blogs.links(*(f"/posts/{n}{m}/".replace("/0", "/", 1) for m in range(10))),
        )
    return {"start": "https://a.test/"}, "articles"


def _feeds(web):
    blogs.wordpress(web, "a.test", [f"tag{n}" for n in range(40)])
    return {"domain": "a.test"}, "feeds"


def _entries(web):
    return {"feeds": blogs.Blog(web, "a.test", range(100)).feed}, "articles"


SPIDERS = {
    "douban_albums": _albums,
    "netease_news": _netease,
    "keyword_search": _search,
    "site": _site,
    "rss_discovery": _feeds,
    "rss_articles": _entries,
}


def cast(web, seed, count=3):
    """After every 10 to 30 good answers, the next spell begins. It lasts up to 1.5 s."""
    chance = random.Random(seed)
    spells = [
        (chance.randint(10, 30), chance.uniform(0.3, 1.5), reply)
        for reply in chance.sample(WRONG_ANSWERS, count)
    ]
    good, until, wrong = 0, 0, None

    def fault(hit):
        nonlocal good, until, wrong
        if hit.at >= until and spells and good >= spells[0][0]:
            _, seconds, wrong = spells.pop(0)
            good, until = 0, time.monotonic() + seconds
        good += hit.at >= until
        return wrong if hit.at < until else None

    web.faults.append(fault)


def crawl(project, web, spider, seed=None):
    """One run, with spells unless `seed` is None. Returns the records."""
    arguments, collection = SPIDERS[spider](web)
    if seed is not None:
        cast(web, seed)
    project.crawl(spider, **arguments, HOST_RATE=40, BACKOFF_STEP=0.6, RETRY_DELAY=0.3)
    found = project.db[collection].find({}, dict.fromkeys(_PASSING, False))
    return {record["_id"]: record for record in found}


def differences(expected, found):
    return sorted(key for key in expected | found if expected.get(key) != found.get(key))
