"""The base of the spiders that read a list as a feed: page after page, each row an entry."""

import asyncio
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from scrapy.http import Response

from albumcrawl.errors import Gone, NoItem
from albumcrawl.links import Links
from albumcrawl.parsers import articles, lists
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.articles.page import Lead
from albumcrawl.spider import Document
from albumcrawl.spiders.common import columns
from albumcrawl.spiders.common.attached import AttachmentsSpider
from albumcrawl.spiders.common.columns import End, Walk
from albumcrawl.spiders.common.entries import Entry
from albumcrawl.spiders.common.news import Values, page_of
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

    async def begin(self, listing: lists.Listing, walk: Walk) -> Values:
        """Read a list's first page."""
        has_records = hasattr(self, "records")  # `scrapy parse` has no database
        if has_records and (earlier := await asyncio.to_thread(self.last_whole_walk, walk)):
            walk = walk._replace(known_until=earlier["last_seen"], known_pages=earlier["pages"])
        async for value in self._read(listing, walk):
            yield value

    async def parse_list(self, response: Response, **so_far: Any) -> Values:
        """Read a later page. One that is missing or empty may only be past the list's end."""
        walk, now = Walk(**so_far), responses.served_at(response)
        is_missing = response.status >= 400
        if listing := not is_missing and lists.parse(page_of(response), now, walk.earlier):
            async for value in self._read(listing, walk):
                yield value
            return
        if not walk.is_counted:  # this is stored if the page stays so. Later passes still ask.
            yield walk.record(self.crawl_id, End.LAST_PAGE, 0)
        if is_missing:
            raise Gone(f"HTTP {response.status}")
        raise NoItem("a list's page with no rows")

    async def _read(self, listing: lists.Listing, walk: Walk) -> Values:
        """A page's entries and what they lead to; then its next page, or the end of the walk."""
        own = walk.own_rows(listing)
        rows = [row for row in own if not columns.is_older(row.published, walk.since)]
        entries = list(map(walk.entry, rows))
        end = columns.end_of(walk, listing, own, self.args.pages)
        reach = self.args.pages if end is End.PAGES else 0
        may_stop = end in (None, End.PAGES) and columns.is_newest_first(listing.rows)
        if may_stop and await self._is_nothing_new(entries, walk):
            end, reach = End.NOTHING_NEW, walk.known_pages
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
                meta={"distance": 0, "handle_httpstatus_list": [404, 410]},
                priority=PAGE_PRIORITY,
            )

    async def _is_nothing_new(self, entries: Sequence[Entry], walk: Walk) -> bool:
        if not walk.known_until:
            return False
        return await asyncio.to_thread(
            columns.were_all_seen, self.records, entries, walk.known_until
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
        if undated:
            query = {"target": {"$in": list(undated)}, "published": {"$ne": None}}
            for entry in self.records.find(Entry.collection, query, ["target", "published"]):
                undated[entry["target"]].published = entry["published"]
        return super().reconcile(items)
