"""The walk through a list's pages: which rows it takes, and where it stops."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from albumcrawl.items import Record, digest, identity
from albumcrawl.parsers.lists import Earlier, Listing, Row
from albumcrawl.parsers.times import is_a_day
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common.entries import Entry

#: The `since` of a walk that leaves out no row.
ANY_TIME = datetime(1900, 1, 1, tzinfo=UTC)


class End(StrEnum):
    """Why a walk stopped."""

    LAST_PAGE = "last page"
    UNREACHABLE = "next page out of reach"
    PAGES = "pages"
    SINCE = "since"
    NOTHING_NEW = "nothing new"


@dataclass(kw_only=True)
class Column(Record):
    """How a crawl's latest whole walk through a list ended. One that is cut short leaves none."""

    collection = "lists"
    indexes = (["crawl"],)
    is_data = False

    crawl: str
    pages_read: int
    rows_left_out: int
    end: str
    #: All rows have been taken but those older than `since`, and those past `pages` if it is not 0.
    since: datetime
    pages: int
    #: Whether new rows come on its first page.
    grows_at_top: bool

    @property
    def key(self) -> str:
        return record_key(self.crawl, self.url)


def record_key(crawl: str, url: str) -> str:
    return f"{crawl}:{identity(url)}"


class Walk(NamedTuple):
    """What travels from a list's page to the next."""

    #: The address and title of its first page.
    feed: str
    title: str | None
    #: The site that the first page is on.
    site: str
    since: datetime
    #: When the last whole walk ended, if this one may rely on it, and the `pages` of its record.
    known_until: datetime | None = None
    known_pages: int = 0
    pages_read: int = 0
    rows_left_out: int = 0
    place: int | None = None
    last_date: datetime | None = None
    #: Short digests of the last page's rows.
    last_rows: Sequence[str] = ()
    #: Whether that page's pager showed by its numbers that there is another.
    is_counted: bool = True
    grows_at_top: bool = False

    @property
    def earlier(self) -> Earlier:
        return Earlier(self.pages_read, self.place, self.last_date)

    def after(self, listing: Listing, left_out: int) -> "Walk":
        dates = [row.published for row in listing.rows if row.published]
        return self._replace(
            pages_read=self.pages_read + 1,
            rows_left_out=self.rows_left_out + left_out,
            is_counted=listing.is_counted,
            place=listing.place,
            last_date=dates[-1] if dates else None,
            last_rows=list(map(_short_name, listing.rows)),
        )

    def record(self, crawl: str, end: End, pages: int) -> Column:
        return Column(
            url=self.feed,
            crawl=crawl,
            pages_read=self.pages_read,
            rows_left_out=self.rows_left_out,
            end=end.value,
            since=self.since,
            pages=pages,
            grows_at_top=self.grows_at_top,
        )

    def own_rows(self, listing: Listing) -> list[Row]:
        """A page's rows, less those that the page before had too, as it has pinned ones."""
        repeated = set(self.last_rows)
        return [row for row in listing.rows if _short_name(row) not in repeated]

    def has_seen(self, entry: Document | None) -> bool:
        """Whether this stored entry was there by the end of the last whole walk."""
        return bool(entry and self.known_until and entry["first_seen"] <= self.known_until)

    def entry(self, row: Row) -> Entry:
        feed_id, target = identity(self.feed), identity(row.url)
        return Entry(
            entry_id=digest(feed_id, target),
            url=row.url,
            target=target,
            feed=self.feed,
            feed_id=feed_id,
            feed_title=self.title,
            title=row.title,
            published=row.published,
        )


def _short_name(row: Row) -> str:
    return digest(identity(row.url))[:10]


def is_older(published: datetime | None, since: datetime) -> bool:
    """A day with no time is older only once all of it is."""
    if not published:
        return False
    return published + timedelta(days=1) <= since if is_a_day(published) else published < since


def end_of(walk: Walk, listing: Listing, rows: Sequence[Row], most_pages: int) -> End | None:
    """Why the walk stops at a page with these `own_rows`, whatever earlier walks have seen."""
    if not rows:  # many sites answer any page past the end with the last
        return End.LAST_PAGE
    if is_newest_first(rows) and all(is_older(row.published, walk.since) for row in rows):
        return End.SINCE
    if not listing.next:
        return End.UNREACHABLE if listing.has_more else End.LAST_PAGE
    return End.PAGES if walk.pages_read + 1 >= most_pages else None


def is_newest_first(rows: Sequence[Row]) -> bool:
    """False for a list that grows at its end. That must be read to its end each time."""
    dates = [row.published for row in rows if row.published]
    return len(set(dates)) < 4 or dates != sorted(dates)


def earlier_walk(records: Records, crawl: str, walk: Walk, most_pages: int) -> Document | None:
    """The record of the latest whole walk, if that went as far as this one is to go."""
    query: Document = {"_id": record_key(crawl, walk.feed), "since": {"$lte": walk.since}}
    query["$or"] = [{"pages": 0}, {"pages": {"$gte": most_pages}}]
    return next(records.find(Column.collection, query), None)


def known(records: Records | None, entries: Sequence[Entry]) -> dict[str, Document]:
    """The records of these entries, by `_id`."""
    query = {"_id": {"$in": [entry.key for entry in entries]}}
    found = records.find(Entry.collection, query) if records else ()
    return {entry["_id"]: entry for entry in found}
