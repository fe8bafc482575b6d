"""The counts at the end of a search."""

from collections.abc import Iterator

from albumcrawl.errors import Fatal, NoItem, Skipped
from albumcrawl.links import Budget
from albumcrawl.spider import Document, FrontierSpider

_CALLBACKS = {"List": None, "Detail": "parse_detail"}
#: No page is ever fetched on it.
NO_MORE_PAGES = Budget("beyond pages", 0, "it is beyond `pages`")
MAX_QUERIES_NAMED = 20


class NoNewRow(Skipped):
    """Past its last page, the site repeats that one. That needs no doubt."""

    state = "done"


class NoResults(NoItem):
    """The site says that the query has none. That is doubted like any bad news."""

    state, reason = "done", "no results"

    def __init__(self) -> None:
        super().__init__(self.reason)


def summary(spider: FrontierSpider, site: str, most_pages: int) -> Iterator[str]:
    records = spider.records
    this_pass = {"crawl": spider.crawl_id, "pass": spider.pass_id}
    rows = this_pass | {"location": None, "reason": {"$ne": NO_MORE_PAGES.reason}}
    lists = rows | {"callback": None, "status": 200}
    if spider.finished and records.count("pages", lists) and not _any_rows(spider, site, lists):
        raise Fatal(
            f"The `rows` of {site} match nothing with a `url` on any page. Try the file with "
            "`scrapy parse`. If there truly are no results, put the page's words in `empty`."
        )
    for what, callback in _CALLBACKS.items():
        done, missing, failed, skipped = (
            records.count("pages", rows | {"callback": callback, "state": state})
            for state in ("done", "missing", "failed", "skipped")
        )
        if spider.finished and what == "List" and not done:
            raise Fatal(f"No list page of {site} could be read. `pages` says why.")
        yield f"{what} pages: {done:,} succeeded, {missing + failed:,} failed, {skipped:,} skipped."
    asked = records.find("pages", rows | {"callback": None, "state": "done"}, ["label"])
    found = records.find("search_results", {"site": site, "snapshot": spider.pass_id}, ["query"])
    empty = {row["label"] for row in asked if "label" in row} - {
        result["query"] for result in found
    }
    if empty:
        yield f"No results for: {', '.join(sorted(empty))}"
    unread = records.find("pages", this_pass | {"reason": NO_MORE_PAGES.reason}, ["label"])
    if cut := sorted({row.get("label") or site for row in unread}):
        named, rest = ", ".join(cut[:MAX_QUERIES_NAMED]), len(cut) - MAX_QUERIES_NAMED
        yield (
            f"There may be more pages for: {named}{f' and {rest:,} others' * (rest > 0)}. "
            f"The limit is {most_pages}: raise it with -a pages=N."
        )


def _any_rows(spider: FrontierSpider, site: str, lists: Document) -> bool:
    """Whether a page of this pass gave rows, or said that it has none."""
    count = spider.records.count
    return bool(
        count("search_results", {"site": site, "snapshot": spider.pass_id})
        or count("pages", lists | {"$or": [{"reason": NoResults.reason}, {"items": {"$gt": 0}}]})
        or count("pages", lists | {"callback": "parse_redirector", "status": {"$ne": None}})
    )
