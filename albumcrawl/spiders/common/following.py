"""The way from an entry to its article, for feeds and lists alike."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from scrapy.http import Response

from albumcrawl.errors import NoItem
from albumcrawl.items import identity
from albumcrawl.links import Links
from albumcrawl.parsers import articles, filenames, lists
from albumcrawl.parsers.articles.items import Article, is_an_edit
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.parsers.documents import kinds
from albumcrawl.spider import Document
from albumcrawl.spiders.common.attached import AttachmentsSpider
from albumcrawl.spiders.common.entries import Entry, own_text
from albumcrawl.spiders.common.news import Values, lead_of, page_of
from albumcrawl.utils import responses

UNCHANGED = "unchanged"
#: A page with less than this share of its entry's text may be a teaser.
TEASER = 0.7
#: An entry is stored while its page is fetched, so the page may have to wait for it.
ENTRY_WAITS, ENTRY_WAIT_SECONDS = 10, 0.5


class EntrySpider(AttachmentsSpider):
    def unchanged_since(self, response: Response) -> datetime | None:
        """When the entries of this same answer were stored, unless `-o` wants them again."""
        return None if self.settings.getdict("FEEDS") else response.meta.get("unchanged_since")

    def link_to(self, entry: Entry, priority: int = 0, **facts: Any) -> Links:
        """The link to an entry's page. That is fetched once, and again after each edit."""
        meta: Document = {"once": True, "label": entry.target, "feed": entry.feed_id}
        if entry.edited:
            meta["since"] = meta["revision"] = entry.edited.isoformat()
        facts |= {
            "title": entry.title,
            "published": entry.published and entry.published.isoformat(),
        }
        return Links(
            [entry.url or ""], self.parse_article, cb_kwargs=facts, meta=meta, priority=priority
        )

    def parse_article(
        self,
        response: Response,
        title: str | None = None,
        published: str | None = None,
        categories: Sequence[str] = (),
        column: str | None = None,
        is_row: bool = False,
        length: int = 0,
        key: str | None = None,
    ) -> Values:
        """`length` is that of the entry's own text, and `key` the `_id` that its article has."""
        lead = lead_of(title, published, column, is_row)
        if file := download_as_article(response, lead):
            return self.with_files([file])
        page = page_of(response)
        found = read_article(response, page, lead, may_be_a_list=is_row)
        found.categories = list(categories)
        if len(found.text) < TEASER * length:
            values = self._with_the_whole_text(response, page, found, lead)
        else:
            values = self.go_on_from(response, page, found, lead, categories=found.categories)
        is_redirected = responses.asked_url(response) != response.url
        return self.with_files(_stored_as(key, values) if key and not is_redirected else values)

    async def _with_the_whole_text(
        self, response: Response, page: Page, found: Article, lead: Lead
    ) -> Values:
        """Give a page that is only a teaser its entry's text."""
        text = await self._text_of_entry(response.meta.get("label"))
        if len(found.text) < TEASER * len(text) and is_an_edit(found.text, text):
            for value in self._go_on(response, replace(found, text=text, is_partial=False), None):
                yield value
            return
        async for value in self.go_on_from(
            response, page, found, lead, categories=found.categories
        ):
            yield value

    async def _text_of_entry(self, target: str | None) -> str:
        for _ in range(ENTRY_WAITS if target and self._records else 0):
            found = self.records.find(Entry.collection, {"target": target}, ["content", "summary"])
            if entries := await asyncio.to_thread(list, found):
                return max(map(own_text, entries), key=len)
            await asyncio.sleep(ENTRY_WAIT_SECONDS)
        return ""

    def reconcile(self, items: Sequence[Any]) -> Sequence[Any]:
        """An undated article has the date of its entry, by whichever link it was reached."""
        undated = {
            each.key: each for each in items if isinstance(each, Article) and not each.published
        }
        if undated:
            query = {"target": {"$in": list(undated)}, "published": {"$ne": None}}
            for entry in self.records.find(Entry.collection, query, ["target", "published"]):
                undated[entry["target"]].published = entry["published"]
        return super().reconcile(items)


async def _stored_as(key: str, values: Values) -> Values:
    async for value in values:
        if isinstance(value, Article) and identity(value.url) != key:
            value.merge_into(key)
        yield value


def read_article(response: Response, page: Page, lead: Lead, may_be_a_list: bool) -> Article:
    """The page's article. Raises `NoItem` if what passes for one is a list.

    A row's notice may be a table of links or of files. An undated row may lead to another column.
    """
    now = responses.served_at(response)
    found = articles.parse(page, now, lead)
    if not may_be_a_list or lists.is_plainly_an_article(page):
        return found
    if listing := lists.parse(page, now):
        are_files = all(filenames.is_a_file(row.url, row.title) for row in listing.rows)
        if listing.pages or not (lead.is_row and (lead.published or are_files)):
            raise NoItem(articles.NO_ARTICLE)
    return found


def download_as_article(response: Response, lead: Lead) -> Article | None:
    """The article of a row whose link has turned out to give a file."""
    is_a_file = lead.is_row and kinds.is_a_download(response.body, responses.is_offered(response))
    return file_as_article(responses.asked_url(response), lead) if is_a_file else None


def file_as_article(url: str, row: Lead) -> Article:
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
