"""Which feeds a pass asks for, and where. It goes by how earlier requests ended, in `pages`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from albumcrawl.errors import BadInput
from albumcrawl.items import identity
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common.fence import Fence
from albumcrawl.spiders.rss_articles.args import FeedArgs

#: A feed that answers "410 Gone" is left alone for this long. Servers say it by mistake, too.
GONE_PAUSE = timedelta(days=1)
_PERMANENT = (301, 308)
_FEED_ROWS = {"callback": "parse_feed"}


class Subscription(NamedTuple):
    #: As the user or `rss_discovery` gave it.
    named: str
    #: Where it has moved for good, or else the same.
    url: str
    #: The identities of other addresses that have led to it. Its entries may be stored under them.
    aliases: list[str]
    is_gone: bool


def named(records: Records, args: FeedArgs) -> list[str]:
    """The feeds that the arguments name, or else the stored ones."""
    if args.feeds:
        feeds = [{"url": url} for url in args.feeds]
    else:
        query = {"is_comments": {"$ne": True}}
        feeds = list(records.find("feeds", query, ["url", "domain", "duplicate_of"]))
    chosen = [
        feed.get("duplicate_of") or feed["url"]
        for feed in feeds
        if not args.domain
        or feed.get("domain") in args.domain
        or any(Fence(site).holds(feed["url"]) for site in args.domain)
    ]
    return list({identity(url): url for url in sorted(chosen)}.values())


def require_some(feeds: Sequence[str], args: FeedArgs) -> None:
    if feeds:
        return
    sites = ",".join(args.domain)
    if args.feeds:
        raise BadInput(f"None of the feeds is on {sites}.")
    raise BadInput(
        f"No feed{f' of {sites}' if sites else ''} is stored. Find some with `scrapy crawl "
        f"rss_discovery -a domain={sites or 'example.com'}`, or give the argument 'feeds'."
    )


def current(records: Records, feeds: Sequence[str]) -> Iterator[Subscription]:
    """A move counts only while the new address gives a feed. Then the old one is asked again."""
    records.ensure_index("pages", ["callback"], partialFilterExpression=_FEED_ROWS)
    fields = ["url", "state", "status", "location", "last_seen"]
    found = sorted(records.find("pages", _FEED_ROWS, fields), key=lambda row: row["last_seen"])
    rows = {row["url"]: row for row in found}
    led_to = defaultdict(set)
    for url in rows:
        led_to[_way(rows, url)[-1]["url"]].add(identity(url))
    for url in feeds:
        if url not in rows:
            yield Subscription(url, url, sorted(led_to[url]), False)
            continue
        *hops, end = _way(rows, url)
        works = end["state"] == "done" and end["status"] in (200, 304)
        moved = works and all(hop["status"] in _PERMANENT for hop in hops)
        is_gone = end["status"] == 410 and datetime.now(UTC) - end["last_seen"] < GONE_PAUSE
        aliases = led_to[end["url"]] - {identity(end["url"] if moved else url)}
        yield Subscription(url, end["url"] if moved else url, sorted(aliases), is_gone)


def _way(rows: dict[str, Document], url: str) -> list[Document]:
    """The rows of an address and of those that it redirects to."""
    way = [rows[url]]
    while (hop := rows.get(way[-1]["location"])) and hop not in way:
        way.append(hop)
    return way
