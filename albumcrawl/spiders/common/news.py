"""The base of the spiders that store articles."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator

from albumcrawl.errors import Doubtful, Gone, NoItem, Skipped
from albumcrawl.items import Record
from albumcrawl.links import Links
from albumcrawl.parsers import articles, sniff
from albumcrawl.parsers.articles import leads, parts
from albumcrawl.parsers.articles.items import SIFTED, Article
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.spider import Document, FrontierSpider, Records
from albumcrawl.spiders.common import aliases, files, removals, stories, wordindex
from albumcrawl.spiders.common.notices import Notices, Trust
from albumcrawl.utils import responses
from albumcrawl.utils.batches import Together
from albumcrawl.utils.words import holds_any

if TYPE_CHECKING:
    from twisted.python.failure import Failure

NO_MATCH = "it holds none of the words in `match`"
UNPROVEN = "nothing shows that it is the article that was linked"
PART_PRIORITY = 5
Output = Iterator[Record | Links]
Values = AsyncIterator[Record | Links]


class NoMatch(Skipped):
    """The page is an article, but not one that was asked for."""


def page_of(response: Response) -> Page:
    if (kind := sniff.kind(response.body)) != "page" and response.body.strip():
        raise Skipped(f"not a web page: {kind}")
    encoding, text = responses.decoded(response)
    if text.lstrip()[:5] == "<?xml" and not re.search(r"(?i)<(?:html|body)", text):
        raise Skipped("not a web page: XML")
    return Page(text, response.url, encoding)


def lead_of(title: str | None, published: str | None = None, *rest: Any) -> Lead:
    """From the form in which it waits in a link's `cb_kwargs`."""
    return Lead(title, datetime.fromisoformat(published) if published else None, *rest)


class NewsSpider(FrontierSpider):
    """A long article travels on in the link to its next page, and the last page stores it."""

    def article(self, response: Response, lead: Lead, **tags: Any) -> Values:
        """The page's article, or a link to more of it. `tags` are its keywords or categories.

        The page is read at once, so that its tree is not kept while the stores are asked.
        """
        page = page_of(response)
        found = articles.parse(page, responses.served_at(response), lead)
        return self.go_on_from(response, page, found, lead, **tags)

    def go_on_from(
        self, response: Response, page: Page, found: Article, lead: Lead, **tags: Any
    ) -> Values:
        """As `article`, for one that has been read from the page already."""
        pager, found = parts.pager(page), replace(found, **tags)
        if pager.first:
            return as_async_generator([self._part(response, pager.first, None, tags)])
        if pager.next:  # no notice has further pages
            return as_async_generator(self._go_on(response, found, pager.next))
        return self._if_no_notice(
            response, found, lead.title, leads.agrees(found, page, lead.title)
        )

    @cached_property
    def _lookups(self) -> Together[str, Document]:
        return Together(lambda keys: asyncio.to_thread(aliases.stored_at, self._records, keys))

    async def _if_no_notice(
        self, response: Response, found: Article, lead: str | None, agrees: bool
    ) -> Values:
        notices = Notices(self.notes, self._records, self.pass_id, self._lookups)
        asked = responses.asked_url(response)
        trust = await notices.trust(found, lead, agrees, asked)
        if trust is Trust.IF_REPEATED and not self.is_wanted(found):
            raise NoItem(UNPROVEN)
        for value in self._go_on(response, found, None):
            yield value
        if trust is Trust.IF_REPEATED:
            raise Doubtful(UNPROVEN)
        response.meta["look_again"] = trust is Trust.FOR_NOW

    def parse_part(self, response: Response, so_far: Article | None, tags: Document) -> Output:
        """A later page of the article `so_far`, or else the first page of one."""
        page, now = page_of(response), responses.served_at(response)
        following = parts.pager(page).next
        try:
            part = replace(articles.parse(page, now, is_later_part=bool(so_far)), **tags)
        except (NoItem, Gone) as error:
            if not so_far:
                raise
            yield from self._whole(replace(so_far, is_partial=True))
            raise Gone(*error.args) from None  # so the cut article is stored only if that stands
        if so_far and parts.is_continued_by(so_far, part, page):
            part = parts.joined(so_far, part)
            following = following if part is not so_far else None
        elif so_far:
            yield from self._whole(so_far)
        yield from self._go_on(response, part, following)

    def part_failed(self, failure: "Failure") -> Output:
        if so_far := failure.request.cb_kwargs["so_far"]:  # type: ignore[attr-defined]
            yield from self._whole(replace(so_far, is_partial=True))

    def _go_on(self, response: Response, found: Article, following: str | None) -> Output:
        if following and following not in found.parts and len(found.parts) < parts.MAX_PARTS:
            tags = {
                name: getattr(found, name) for name in ("keywords", "keyword_ids", "categories")
            }
            yield self._part(response, following, found, tags)
        elif whole := list(self._whole(replace(found, is_partial=True) if following else found)):
            yield from whole
        else:
            raise NoMatch(NO_MATCH)

    def is_wanted(self, found: Article) -> bool:
        return holds_any(getattr(self.args, "match", ()), found.title, found.text)

    def _whole(self, found: Article) -> Iterator[Article]:
        if self.is_wanted(found):
            found.terms = articles.terms(f"{found.title}\n{found.text}")
            yield found

    def _part(self, response: Response, url: str, so_far: Article | None, tags: Document) -> Links:
        return Links(
            [url],
            self.parse_part,
            errback=self.part_failed,
            cb_kwargs={"so_far": so_far, "tags": tags},
            meta={"once": True} if response.meta.get("once") else {},
            priority=PART_PRIORITY,
            dont_filter=True,
        )

    def reconcile(self, items: Sequence[Any]) -> Sequence[Any]:
        found = [item for item in items if isinstance(item, Article)]
        aliases.unite(self.records, found)
        files.fill(self.records, found)
        return items

    def relate(self, stored: Mapping[str, Sequence[Document]]) -> None:
        if keys := [article["_id"] for article in stored.get(Article.collection, ())]:
            stories.assign(self.records, keys)
        if changed := [*keys, *files.relate(self.records, stored)]:
            wordindex.update(self.records, changed)
            _have_sifted_again(self.records, changed)
        removals.note(self.records, stored.get("pages", ()))


def _have_sifted_again(records: Records, keys: Sequence[str]) -> None:
    query = {"_id": {"$in": keys}, SIFTED: {"$ne": None}}
    sifted = records.find(Article.collection, query, ["_id"])
    records.update(Article.collection, [(each, {"$unset": {SIFTED: ""}}) for each in sifted])
