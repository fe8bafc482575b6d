"""What earlier passes have done, so that a later one need not."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from albumcrawl.items import identity
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Records
from albumcrawl.spiders.site.args import SiteArgs


def last_end(records: Records, crawl: str, args: SiteArgs) -> datetime | None:
    """When the latest pass ended that did all to a page that this one does."""
    runs = records.find("runs", {"crawl": crawl, "reason": "finished"}, ["end", "arguments"])
    return max((run["end"] for run in runs if args.is_covered_by(run["arguments"])), default=None)


def stored_by(
    records: Records, addresses: Sequence[str], end: datetime, refresh: float | None
) -> list[str]:
    """The addresses of articles that were stored by then, and within `refresh` days."""
    seen = {"$lte": end}
    if refresh is not None:
        seen["$gte"] = datetime.now(UTC) - timedelta(days=refresh)
    names = {address: identity(address) for address in addresses}
    wanted = {"$in": list(set(names.values()))}
    query = {"$or": [{"_id": wanted}, {"aliases": wanted}], "last_seen": seen}
    stored = records.find(Article.collection, query, ["aliases"])
    had = {name for each in stored for name in (each["_id"], *each.get("aliases", ()))}
    return [address for address, name in names.items() if name in had]
