"""The table at the end of a search for feeds."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from albumcrawl.spider import FrontierSpider
from albumcrawl.spiders.rss_discovery.targets import MAX_PAGES_REACHED

if TYPE_CHECKING:
    from rich.console import RenderableType

MAX_ROWS, MAX_NAMES = 200, 30


def summary(spider: FrontierSpider) -> Iterator["RenderableType"]:
    from rich.table import Column, Table

    feeds = sorted(
        spider.records.find("feeds", {"snapshot": spider.pass_id}),
        key=lambda f: (f["domain"], f["url"]),
    )
    if feeds:
        table = Table(
            Column("Feed", no_wrap=True),
            "Title",
            "Format",
            "Entries",
            "Latest",
            "Found by",
            "Note",
            box=None,
        )
        for feed in feeds[:MAX_ROWS]:
            table.add_row(*_cells(feed))
        yield table
    domains = Counter(feed["domain"] for feed in feeds)
    more = f" The first {MAX_ROWS} are shown." if len(feeds) > MAX_ROWS else ""
    yield f"Found {len(feeds):,} feed(s) on {len(domains):,} domain(s).{more}"

    rows = {"crawl": spider.crawl_id, "pass": spider.pass_id}
    starts: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    attempts = spider.records.find("pages", rows | {"callback": "parse_start"})
    for row in sorted(attempts, key=lambda row: row["last_seen"], reverse=True):
        starts[row["label"]].append(row)
    dead = [
        f"{domain} ({next((row['reason'] for row in tries if row['reason']), 'no page')})"
        for domain, tries in starts.items()
        if not any(row["state"] == "done" and row["status"] < 300 for row in tries)
    ]
    if dead and spider.finished:
        yield f"Could not be read: {_names(dead)}"
    skipped = spider.records.find("pages", rows | {"state": "skipped"}, ["label", "reason"])
    cut, trapped = set(), 0
    for row in skipped:
        trapped += row["reason"].startswith("trap")
        if row["reason"] == MAX_PAGES_REACHED:
            cut.add(row["label"])
    if trapped:
        yield f"Skipped {trapped:,} URLs that look like traps. `pages` has each with its reason."
    if cut:
        yield f"max_pages ({spider.args.max_pages:,}) cut the search short for: {_names(cut)}"


def _cells(feed: dict[str, Any]) -> list[str]:
    notes = ["comments" * feed["is_comments"], "duplicate" * bool(feed["duplicate_of"])]
    title = "".join(filter(str.isprintable, feed["title"] or ""))[:40]  # no terminal escapes
    latest = f"{feed['last_entry']:%Y-%m-%d}" if feed["last_entry"] else ""
    count = str(feed["entry_count"])
    return [
        feed["url"],
        title,
        feed["format"],
        count,
        latest,
        feed["found_by"],
        ", ".join(filter(None, notes)),
    ]


def _names(names: Any) -> str:
    more = f" and {len(names) - MAX_NAMES:,} more (see `pages`)" if len(names) > MAX_NAMES else ""
    return ", ".join(sorted(names)[:MAX_NAMES]) + more
