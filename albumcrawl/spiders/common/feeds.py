"""The base of the spiders that read feeds."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence

from scrapy.http import Response

from albumcrawl.errors import NoItem
from albumcrawl.items import identity
from albumcrawl.links import Links
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common import recognise, stand_ins, targets
from albumcrawl.spiders.common.entries import Entry, note_edits, own_text
from albumcrawl.spiders.common.following import EntrySpider
from albumcrawl.utils import responses
from albumcrawl.utils.words import holds_any

MATCH_PRIORITY = 1


class FeedSpider(EntrySpider):
    """Its work is done in threads: a long feed takes seconds, and stored entries are looked up."""

    async def entries_of(
        self, response: Response, feed: str, aliases: Sequence[str] = ()
    ) -> list[Entry] | None:
        """The entries of the feed that was asked for at `feed`. None if the answer is no feed."""
        return await asyncio.to_thread(_read, self._records, response, feed, aliases)

    async def follow(self, entries: Sequence[Entry]) -> list[Entry | Article | Links]:
        """The entries, the links to their pages, and the articles of those that have no page."""
        return [*entries, *await asyncio.to_thread(list, self._onward(entries))]

    def _onward(self, entries: Sequence[Entry]) -> Iterator[Article | Links]:
        for flash in stand_ins.new_flashes(self._records, entries):
            yield from self._whole(flash)
        for entry in targets.to_fetch(self._records, entries):
            facts: Document = {"categories": entry.categories, "length": len(own_text(vars(entry)))}
            if targets.has_moved(entry):
                facts["key"] = entry.target
            is_likely = self.args.match and self.holds_a_word(entry)
            yield self.link_to(entry, MATCH_PRIORITY if is_likely else 0, **facts)

    def holds_a_word(self, entry: Entry) -> bool:
        return holds_any(self.args.match, entry.title, entry.summary, entry.content)

    def relate(self, stored: Mapping[str, Sequence[Document]]) -> None:
        made = stand_ins.update(self.records, stored, self.args.match)
        super().relate({**stored, "articles": [*stored.get("articles", ()), *made]})


def _read(
    records: Records | None, response: Response, feed: str, aliases: Sequence[str]
) -> list[Entry] | None:
    from albumcrawl.parsers import feeds

    content_type = responses.header(response, "Content-Type")
    if not (parsed := feeds.parse(response.body, content_type, response.url, whole=True)):
        return None
    own: Document = {"feed": feed, "feed_id": identity(feed), "feed_title": parsed.title}
    entries = [
        Entry(**entry._asdict(), **own, entry_id="", target=entry.url and identity(entry.url))
        for entry in parsed.entries
        if any(entry)
    ]
    if not entries:
        raise NoItem("the feed has no entries")
    names = [identity(feed), identity(response.url), *aliases]
    stored = recognise.known(records, names, entries) if records else {}
    entries = recognise.assign_ids(entries, stored.values())
    note_edits(entries, stored)
    targets.settle(entries, stored)
    return entries
