"""The base of the spiders that read a list as a feed: page after page, each row an entry."""

import asyncio
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from scrapy.http import Response

from albumcrawl.errors import Gone, NoItem, Unchanged
from albumcrawl.links import Links
from albumcrawl.parsers import filenames, lists
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.articles.page import Lead
from albumcrawl.spider import Document
from albumcrawl.spiders.common import columns
from albumcrawl.spiders.common.columns import End, Walk, is_older
from albumcrawl.spiders.common.entries import Entry, note_edits
from albumcrawl.spiders.common.following import UNCHANGED, EntrySpider, file_as_article
from albumcrawl.spiders.common.news import Values, page_of
from albumcrawl.utils import responses

#: Rows go before a list's next page, so that a `limit` gets the newest. Both go before other links.
ROW_PRIORITY, PAGE_PRIORITY = 70, 60


class ListSpider(EntrySpider):
    """Its subclasses say how far a walk goes."""

    @abstractmethod
    def most_pages(self, walk: Walk) -> int: ...

    @abstractmethod
    def last_whole_walk(self, walk: Walk) -> Document | None:
        """The record of an earlier walk that this one may rely on. It runs in a thread."""

    def rows_to_end_with(
        self, entries: Sequence[Entry], seen: Sequence[bool], walk: Walk
    ) -> int | None:
        """If the walk has caught up with the earlier one on this page, how many rows it takes."""
        return len(entries) if all(seen) else None

    def is_left_out(self, entry: Entry, walk: Walk) -> bool:
        """Whether a row gets its entry, but its page is not to be fetched."""
        return False

    async def row(self, entry: Entry, walk: Walk) -> Sequence[Article | Links]:
        """What a row leads to."""
        lead = Lead(entry.title, entry.published, walk.title, is_row=True)
        if filenames.is_a_file(entry.url or "", entry.title or ""):
            return await self.attach(file_as_article(entry.url or "", lead))
        return [self.row_link(entry, lead, walk)]

    def row_link(self, entry: Entry, lead: Lead, walk: Walk) -> Links:
        link = self.link_to(entry, ROW_PRIORITY, column=walk.title, is_row=True)
        link.meta["may_be_file"] = True
        return link

    def page_link(self, url: str, walk: Walk) -> Links:
        meta = {"distance": 0, "handle_httpstatus_list": [404, 410]}
        return Links(
            [url], self.parse_list, cb_kwargs=walk._asdict(), meta=meta, priority=PAGE_PRIORITY
        )

    async def end_if_unchanged(self, response: Response, walk: Walk) -> None:
        """Raise `Unchanged` if a whole walk has begun with this same first page."""
        if since := self.unchanged_since(response):
            earlier = await asyncio.to_thread(self.last_whole_walk, walk)
            if earlier and earlier.get("grows_at_top") and earlier["last_seen"] >= since:
                raise Unchanged(UNCHANGED)

    async def begin(self, listing: lists.Listing, walk: Walk) -> Values:
        """Read a list's first page."""
        walk = walk._replace(grows_at_top=not listing.next or columns.is_newest_first(listing.rows))
        if self._records and (earlier := await asyncio.to_thread(self.last_whole_walk, walk)):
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
        own, most_pages = walk.own_rows(listing), self.most_pages(walk)
        entries = [walk.entry(row) for row in own if not is_older(row.published, walk.since)]
        stored = await asyncio.to_thread(columns.known, self._records, entries)
        note_edits(entries, stored)
        end = columns.end_of(walk, listing, own, most_pages)
        reach = most_pages if end is End.PAGES else 0
        if walk.known_until and columns.is_newest_first(listing.rows):
            seen = [walk.has_seen(stored.get(entry.key)) for entry in entries]
            if (count := self.rows_to_end_with(entries, seen, walk)) is not None:
                entries = entries[:count]
                if end in (None, End.PAGES):
                    end, reach = End.NOTHING_NEW, walk.known_pages
        for entry in entries:
            yield entry
        taken = [entry for entry in entries if not self.is_left_out(entry, walk)]
        for entry in taken:
            for value in await self.row(entry, walk):
                yield value
        walk = walk.after(listing, left_out=len(entries) - len(taken))
        yield (
            walk.record(self.crawl_id, end, reach)
            if end
            else self.page_link(listing.next or "", walk)
        )
