"""What `site` says of its lists: where it could not read all of one, and what a trial found."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from scrapy import Request

from albumcrawl.spider import Document, FrontierSpider
from albumcrawl.spiders.common.columns import Column, End
from albumcrawl.spiders.common.entries import Entry
from albumcrawl.utils import wording

NO_ROWS = "not an article, and no rows"
MAX_LINES = 20
_REMEDY = "Try `-a render=true`, or write a site file for `keyword_search`."


def lines(spider: FrontierSpider) -> list[str]:
    records, crawl = spider.records, {"crawl": spider.crawl_id}
    recent = crawl | {"last_seen": {"$gte": datetime.fromisoformat(spider.pass_id)}}
    found = [line for walk in records.find(Column.collection, recent) for line in of_walk(walk)]
    empty = crawl | {"state": "skipped", "reason": NO_ROWS, "pass": spider.pass_id}
    found += [of_no_rows(row["url"]) for row in records.find("pages", empty, ["url"])]
    return wording.at_most(found, MAX_LINES, "`lists` and `pages` have each.")


def of_walk(walk: Document) -> Iterator[str]:
    url, pages = walk["url"], walk["pages_read"]
    if walk["end"] == End.UNREACHABLE:
        yield f"{url} has more pages after page {pages:,}, behind a script or a form. {_REMEDY}"
    if walk["end"] == End.PAGES:
        yield f"{url} has more pages than the {pages:,} that `pages` allows."
    if walk["end"] == End.SINCE and pages == 1:
        yield f"{url} has only rows that are older than `since`."
    if count := walk["rows_left_out"]:
        yield f"{url} has {count:,} row(s) on other sites. `-a offsite=true` fetches them too."


def of_trial(items: Iterable[Any], requests: Iterable[Request]) -> Iterator[str]:
    """What `scrapy parse` shows of a list. Nothing if the page was none."""
    entries = [item for item in items if isinstance(item, Entry | Column)]
    rows = [entry for entry in entries if isinstance(entry, Entry)]
    following = [request.url for request in requests if "pages_read" in request.cb_kwargs]
    if not (entries or following):
        return
    for row in rows:
        day = f"{row.published:%Y-%m-%d}" if row.published else "no date"
        yield f"{day:10}  {row.title}  {row.url}"
    ends = [vars(entry) for entry in entries if isinstance(entry, Column)]
    yield f"{len(rows):,} row(s). Next page: {following[-1] if following and not ends else 'none'}"
    yield from (line for end in ends for line in of_walk(end))


def of_no_rows(url: str) -> str:
    return f"{url} shows no rows. If it is a list, they come by script. {_REMEDY}"
