"""What a pass over feeds says at its end: how many were read, and which need a look."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from albumcrawl.spider import Document, FrontierSpider
from albumcrawl.spiders.rss_articles.subscriptions import Subscription
from albumcrawl.utils import wording

MAX_LINES = 20
NO_MATCH = "no entry has a word of `match`"


def summary(spider: FrontierSpider, feeds: Sequence[Subscription]) -> Iterator[str]:
    query = {"crawl": spider.crawl_id, "pass": spider.pass_id, "callback": "parse_feed"}
    rows: defaultdict[str, list[Document]] = defaultdict(list)
    for row in spider.records.find("pages", query, ["label", "state", "status", "reason"]):
        rows[row["label"]].append(row)
    troubles, moves, read = [], [], 0
    for feed in feeds:
        ends = rows[feed.url] + (rows[feed.named] if feed.url != feed.named else [])
        bad = [row for row in ends if row["state"] != "done" and row["reason"] != NO_MATCH]
        if feed.is_gone:
            troubles.append(f"{feed.named}: gone (410). It is asked for once a day.")
        elif bad:
            troubles.append(f"{feed.named}: {bad[0]['reason'] or bad[0]['state']}")
        elif ends:
            read += 1
        if feed.url != feed.named:
            moves.append(f"{feed.named} has moved to {feed.url}")
    yield f"Read {read:,} of {len(feeds):,} feed(s)."
    for lines in (troubles, moves):
        yield from (f"  {line}" for line in wording.at_most(lines, MAX_LINES, "`pages` has each."))
