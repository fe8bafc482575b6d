"""The base of the spiders that read a list as a feed: page after page, each row an entry."""

import asyncio
from abc import abstractmethod
from collections.abc import AsyncIterator, Sequence
from typing import Any

from scrapy.http import Response

from albumcrawl.errors import NoItem
from albumcrawl.items import Record
from albumcrawl.links import Links
from albumcrawl.parsers import articles, lists
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.articles.page import Lead
from albumcrawl.spider import Document
from albumcrawl.spiders.common import columns
from albumcrawl.spiders.common.attached import AttachmentsSpider
from albumcrawl.spiders.common.columns import End, Walk
from albumcrawl.spiders.common.entries import Entry
from albumcrawl.spiders.common.news import page_of
from albumcrawl.utils import responses

#: After the rows that are known, so that a `limit` gets the newest, and before any other link.
PAGE_PRIORITY = 60


class ListSpider(AttachmentsSpider):
    """Its arguments include `pages` too."""

    @abstractmethod
    async def row(self, row: lists.Row, walk: Walk) -> Sequence[Article | Links]:
        """What a row leads to."""

    def is_left_out(self, row: lists.Row, walk: Walk) -> bool:
        """Whether a row gets its entry, but its page is not to be fetched."""
        return False

    def parse_list(self, response: Response, **walk: Any) -> AsyncIterator[Record | Links]:
        """A list's later page."""
        so_far = Walk(**walk)
        listing = lists.parse(page_of(response), responses.served_at(response), so_far.earlier)
        if not listing:
            raise NoItem("a list's page with no rows")
        return self.read_list(listing, so_far)

    async def read_list(self, listing: lists.Listing, walk: Walk) -> AsyncIterator[Record | Links]:
        """A page's entries and what they lead to; then its next page, or the end of the walk."""
        rows = [r for r in walk.own_rows(listing) if not columns.is_older(r.published, walk.since)]
        entries = list(map(walk.entry, rows))
        end = columns.end_of(walk, listing, self.args.pages)
        reach = self.args.pages if end is End.PAGES else 0
        may_stop = end in (None, End.PAGES) and columns.is_newest_first(listing.rows)
        if may_stop and (earlier := await asyncio.to_thread(self._walk_that_saw, walk, entries)):
            end, reach = End.NOTHING_NEW, earlier["pages"]
        for entry in entries:
            yield entry
        taken = [row for row in rows if not self.is_left_out(row, walk)]
        for row in taken:
            for value in await self.row(row, walk):
                yield value
        walk = walk.after(listing, left_out=len(rows) - len(taken))
        if end:
            yield walk.record(self.crawl_id, end, reach)
        else:
            yield Links(
                [listing.next or ""],
                self.parse_list,
                cb_kwargs=walk._asdict(),
                meta={"distance": 0},
                priority=PAGE_PRIORITY,
            )

    def _walk_that_saw(self, walk: Walk, entries: Sequence[Entry]) -> Document | None:
        """The last whole walk, if these entries were all there by then."""
        if not hasattr(self, "records") or not (earlier := self.last_whole_walk(walk)):
            return None
        return (
            earlier if columns.were_all_seen(self.records, entries, earlier["last_seen"]) else None
        )

    def last_whole_walk(self, walk: Walk) -> Document | None:
        return columns.earlier_walk(self.records, self.crawl_id, walk, self.args.pages)

    def file_as_article(self, url: str, row: Lead) -> Article:
        """The article of a row that leads straight to a file."""
        title = row.title or ""
        return Article(
            url=url,
            title=title,
            published=row.published,
            text="",
            attachments=[{"url": url, "name": title}],
            parts=[url],
            terms=articles.terms(title),
        )

    def reconcile(self, items: Sequence[Any]) -> Sequence[Any]:
        """An undated article has the date of its row, by whichever link it was reached."""
        undated = {
            each.key: each for each in items if isinstance(each, Article) and not each.published
        }
        query = {"target": {"$in": list(undated)}, "published": {"$ne": None}}
        for entry in (
            self.records.find(Entry.collection, query, ["target", "published"]) if undated else ()
        ):
            undated[entry["target"]].published = entry["published"]
        return super().reconcile(items)
