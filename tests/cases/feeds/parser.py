"""Feeds. `entries` has each entry's fields to compare. A non-feed gives `format: null`."""

from albumcrawl.parsers import feeds


def parse(body, case):
    if not (feed := feeds.parse(body, case["content_type"], case["url"], whole=True)):
        return {"format": None}
    return feeds.describe(feed, case["url"]) | {"entries": feed.entries}


def check(found, expected):
    if "entries" in expected:
        pairs = zip(found["entries"], expected["entries"], strict=True)
        found["entries"] = [{name: entry[name] for name in wanted} for entry, wanted in pairs]
    assert {name: found[name] for name in expected} == expected
