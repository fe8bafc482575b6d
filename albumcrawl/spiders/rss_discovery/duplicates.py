"""Marks the feeds that repeat another."""

from collections import defaultdict
from collections.abc import Sequence

from albumcrawl.spider import Document, Records

_FORMATS = ("atom", "rss", "json")


def mark(records: Records, stored: Sequence[Document]) -> None:
    """Of feeds with the same title and entries, all but one get its URL as `duplicate_of`."""
    groups = defaultdict(list)
    query = {"content_id": {"$in": [feed["content_id"] for feed in stored if feed["content_id"]]}}
    fields = ["content_id", "format", "url", "found_by", "duplicate_of"]
    for feed in records.find("feeds", query, fields):
        groups[feed["content_id"]].append(feed)
    marks: dict[str, str | None] = {feed["_id"]: None for feed in stored if not feed["content_id"]}
    for group in groups.values():
        original = min(group, key=_rank)
        for feed in group:
            if (url := None if feed is original else original["url"]) != feed["duplicate_of"]:
                marks[feed["_id"]] = url
    records.update(
        "feeds", [({"_id": key}, {"$set": {"duplicate_of": url}}) for key, url in marks.items()]
    )


def _rank(feed: Document) -> tuple[int, bool, int, str]:
    """The richest format first, then an address that the site itself gives, then a short one."""
    family = next((n for n, name in enumerate(_FORMATS) if feed["format"].startswith(name)), 9)
    return family, feed["found_by"] == "guess", len(feed["_id"]), feed["_id"]
