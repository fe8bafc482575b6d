"""The rankings' part of the report."""

from collections.abc import Iterator

from albumcrawl.output.report.figures import Figures
from albumcrawl.output.report.plots import Link, card, table
from albumcrawl.spider import Document, Records

TOP = 12


def cards(figures: Figures) -> Iterator[str]:
    rows = [
        (
            Link(s.get("title"), s.get("url")),
            *map(s.get, ("category", "rank", "count", "count_kind")),
        )
        for s in _top_stories(figures.store, TOP)
    ]
    header = ["Story", "Category", "Rank", "Count", "Of"]
    yield card("Top stories", table(header, rows), "From the latest snapshot.", wide=True)


def _top_stories(records: Records, most: int) -> list[Document]:
    """Of the latest snapshot, by their best rank and then their count."""
    latest = records.aggregate("rankings", {"$sort": {"snapshot": -1}}, {"$limit": 1})
    order = {"$sort": {"rank": 1, "count": -1}}
    return latest and records.aggregate(
        "rankings",
        {"$match": {"snapshot": latest[0].get("snapshot")}},
        order,
        {"$group": {"_id": {"$ifNull": ["$target", "$url"]}, "story": {"$first": "$$ROOT"}}},
        {"$replaceWith": "$story"},
        order,
        {"$limit": most},
    )
