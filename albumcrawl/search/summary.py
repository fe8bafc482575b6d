"""The counts at the end of a search."""

from collections.abc import Iterator

from albumcrawl.errors import Fatal
from albumcrawl.spider import FrontierSpider

_CALLBACKS = {"List": None, "Detail": "parse_detail"}


def summary(spider: FrontierSpider, site: str) -> Iterator[str]:
    records = spider.records
    rows = {"crawl": spider.crawl_id, "pass": spider.pass_id, "location": None}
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
