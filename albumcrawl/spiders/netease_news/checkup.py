"""The pages of NetEase that `scrapy doctor` looks at."""

from scrapy import Request
from scrapy.http import Response

from albumcrawl.parsers import articles
from albumcrawl.spiders.common.checkup import Check, Examine, Fields
from albumcrawl.spiders.common.news import page_of
from albumcrawl.spiders.netease_news import parser as netease
from albumcrawl.spiders.netease_news.spider import NeteaseNews
from albumcrawl.utils import responses

#: The spider reads these where the ranking page has no tables.
_TODAYS_LISTS = {
    "front page": netease.HOME,
    "main stories": netease.HEADLINES.format(""),
    "hot stories": netease.HOT_FLOW,
}
_ROW, _ARTICLE = ("url", "title", "rank"), ("title", "published", "text")


def read_list(response: Response) -> list[Fields]:
    text, url = responses.text(response), response.url
    if url == netease.HOT_FLOW:
        return [*netease.hot_flow(text)]
    if url.startswith(netease.HEADLINES.partition("{")[0]):
        return [*netease.headlines(text, 0)]
    return [*netease.tables(text, url)] or [*netease.hot_list(text, url)]


def read_article(response: Response) -> list[Fields]:
    return [articles.parse(page_of(response), responses.served_at(response)).document()]


async def run(examine: Examine) -> None:
    spider = NeteaseNews()
    check = Check("rankings", spider, Request(netease.RANK), read_list, _ROW, "netease")
    check.is_optional = True
    rows = [*await examine(check)]
    if not any(row.get("board") or row.get("period") for row in rows):
        for name, url in _TODAYS_LISTS.items():
            rows += await examine(Check(name, spider, Request(url), read_list, _ROW, "netease"))
    if rows:
        check = Check(
            "article", spider, Request(rows[0]["url"]), read_article, _ARTICLE, "articles"
        )
        check.other = rows[len(rows) > 1]["url"]  # the first may be a video or a gallery
        await examine(check)
