"""The table at the end of a search for feeds."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from albumcrawl.spider import Document, FrontierSpider, Records
from albumcrawl.spiders.rss_discovery.targets import MAX_PAGES_REACHED

if TYPE_CHECKING:
    from rich.console import RenderableType

MAX_ROWS, MAX_NAMES = 200, 30


def summary(spider: FrontierSpider) -> Iterator["RenderableType"]:
    yield from _feeds(spider)
    rows = {"crawl": spider.crawl_id, "pass": spider.pass_id}
    if spider.finished and (dead := _unread_domains(spider.records, rows)):
        yield f"Could not be read: {_names(dead)}"
    cut, trapped = set(), 0
    for row in spider.records.find("pages", rows | {"state": "skipped"}, ["label", "reason"]):
        trapped += row["reason"].startswith("trap")
        if row["reason"] == MAX_PAGES_REACHED:
            cut.add(row["label"])
    if trapped:
        yield f"Skipped {trapped:,} URLs that look like traps. `pages` has each with its reason."
    if cut:
        yield f"max_pages ({spider.args.max_pages:,}) cut the search short for: {_names(cut)}"


def _feeds(spider: FrontierSpider) -> Iterator["RenderableType"]:
    from rich.table import Column, Table

    found = {"snapshot": spider.pass_id}
    domains = Counter(feed["domain"] for feed in spider.records.find("feeds", found, ["domain"]))
    if domains:
        header = "Title", "Format", "Entries", "Latest", "Found by", "Note"
        table = Table(Column("Feed", no_wrap=True), *header, box=None)
        order = [("domain", 1), ("url", 1)]
        for feed in spider.records.find("feeds", found, sort=order, limit=MAX_ROWS):
            table.add_row(*_cells(feed))
        yield table
    more = f" The first {MAX_ROWS} are shown." if domains.total() > MAX_ROWS else ""
    yield f"Found {domains.total():,} feed(s) on {len(domains):,} domain(s).{more}"


def _unread_domains(records: Records, rows: Document) -> list[str]:
    """Each with the latest reason for which a way into it failed."""
    starts = rows | {"callback": "parse_start"}
    answered = starts | {"state": "done", "status": {"$lt": 300}}
    read = {row["label"] for row in records.find("pages", answered, ["label"])}
    tries = records.find("pages", starts, ["label", "reason", "last_seen"])
    reasons: dict[str, str] = {}
    for row in sorted((r for r in tries if r["label"] not in read), key=lambda r: r["last_seen"]):
        reasons[row["label"]] = row["reason"] or reasons.get(row["label"], "no page")
    return [f"{domain} ({reason})" for domain, reason in reasons.items()]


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
