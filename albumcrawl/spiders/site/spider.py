from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from albumcrawl.errors import BadInput, Doubtful, NoItem, OnlyRows, Skipped
from albumcrawl.items import Record, identity
from albumcrawl.links import Links, Refill
from albumcrawl.parsers import lists
from albumcrawl.parsers.articles import anchors, attachments, leads, parts
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.spider import Document
from albumcrawl.spiders.common import columns, traps
from albumcrawl.spiders.common.entries import Entry
from albumcrawl.spiders.common.fence import Fence, is_file, same_origin, same_page, site_of
from albumcrawl.spiders.common.lists import ListSpider, is_a_download
from albumcrawl.spiders.common.news import NoMatch, lead_of, page_of
from albumcrawl.spiders.site import summary
from albumcrawl.spiders.site.args import SiteArgs
from albumcrawl.utils import grams, responses, urls

#: A row goes before any other link. A link whose text holds a word of `match` goes before others.
ROW_PRIORITY, MATCH_PRIORITY = 70, 50
#: A page that is no article is bad news, unless it has this many links.
MENU_LINKS = 6
A_LIST, TOO_OLD = "not an article", "older than `since`"
Values = AsyncIterator[Record | Links | Refill]


class Site(ListSpider):
    """The articles within a few clicks of some start pages, and the notices that those list."""

    name = "site"
    Args = SiteArgs
    args: SiteArgs
    watch_layout = False
    gated = True
    custom_settings = {"DOWNLOAD_TIMEOUT": 20}

    def __init__(self, *args: Any, **arguments: Any) -> None:
        super().__init__(*args, **arguments)
        self.render = self.args.render
        self.counted = (Article,) if self.args.depth else (Article, Entry)
        self._named = set(map(site_of, self.args.start))
        self._cutoffs: dict[str, datetime | None] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        """`-o` writes what `limit` counts."""
        spider, settings = super().from_crawler(crawler, *args, **arguments), crawler.settings
        wanted = {"item_classes": spider.counted}
        feeds = {uri: wanted | dict(options) for uri, options in settings.getdict("FEEDS").items()}
        settings.set("FEEDS", feeds, settings.getpriority("FEEDS") or 0)
        return spider

    def seeds(self) -> Iterator[Links]:
        yield Links(self.args.start, meta={"conditional": True, "distance": 0})

    def pushed(self, line: str) -> Iterator[Links]:
        if not (start := urls.typed(line)):
            raise BadInput(f"{line!r} is not an http(s) address.")
        yield Links([start], meta={"distance": 0})

    def parse(
        self, response: Response, depth: int = 0, site: str | None = None, lead: Any = (None,)
    ) -> Values:
        lead, site = lead_of(*lead), site or site_of(response.url)
        if lead.is_row and is_a_download(response):
            return self.with_files([self.file_as_article(responses.asked_url(response), lead)])
        page = page_of(response)
        listing = lists.parse(page, responses.served_at(response))
        if listing and not depth:
            return self._start_list(response, page, listing, site)
        if listing and not (lead.is_row and lists.are_files(listing.rows)):
            return self._no_article(page, NoItem(A_LIST), depth, site, lead)
        try:
            found = self.with_files(self.article(response, lead, page))
        except NoItem as error:
            return self._no_article(page, error, depth, site, lead)
        own = parts.pager(page).others | {file.url for file in attachments.find(page)}
        onward = self._onward(page, site, depth, leaving_out=own)
        if depth and not lead.is_row:
            found = self._if_recent(found)
        return self._article(response, found, self._links(onward, depth + 1, site), depth)

    async def _if_recent(
        self, found: AsyncIterator[Record | Links]
    ) -> AsyncIterator[Record | Links]:
        """Older notices are also reached from newer ones, as "the one before"."""
        async for value in found:
            if isinstance(value, Article) and columns.is_older(value.published, self.args.earliest):
                raise NoMatch(TOO_OLD)
            yield value

    async def _article(
        self, response: Response, found: Values, links: list[Links], depth: int
    ) -> Values:
        """The page's tree is large, so it is not kept while this waits for the stores."""
        for link in links:
            yield link
        refills = list(map(Refill, traps.names(response.url)))
        try:
            async for value in found:
                yield value
        except (NoMatch, Doubtful):  # an article all the same, and so no sign of a trap
            for refill in refills:
                yield refill
            raise
        for refill in refills:
            yield refill
        if depth:
            response.meta["conditional"] = False  # later passes leave an article alone

    async def _no_article(
        self, page: Page, error: NoItem, depth: int, site: str, lead: Lead
    ) -> Values:
        onward = self._onward(page, site, depth)
        for link in self._links(onward, depth + 1, site):
            yield link
        if not depth and _may_be_filled_by_script(page, self._onward(page, site, -1)):
            error = NoItem(summary.NO_ROWS)
        raise _as_list_or_menu(error, page, lead, onward, is_start=not depth)

    async def _start_list(
        self, response: Response, page: Page, listing: lists.Listing, site: str
    ) -> Values:
        own = listing.pages | {row.url for row in listing.rows}
        others = self._links(self._onward(page, site, 0, leaving_out=own), 1, site)
        walk = columns.Walk(
            responses.asked_url(response), page.title or None, site, self.args.earliest
        )
        async for value in self.read_list(listing, walk):
            yield value
        for link in others:
            yield link

    async def row(self, row: lists.Row, walk: columns.Walk) -> Sequence[Article | Links]:
        lead = Lead(row.title, row.published, walk.title, is_row=True)
        if not self.args.depth:
            return []
        if lists.are_files([row]):
            return await self.attach(self.file_as_article(row.url, lead))
        return self._links({same_origin(row.url, walk.feed): lead}, 1, walk.site)

    def is_left_out(self, row: lists.Row, walk: columns.Walk) -> bool:
        return bool(self.args.depth) and not (
            self._within(walk.site, row.url) or lists.are_files([row])
        )

    def _onward(
        self, page: Page, site: str, depth: int, leaving_out: Collection[str] = ()
    ) -> dict[str, Lead]:
        """The addresses to follow from a page at this depth, each with what the page says of it."""
        if depth >= self.args.depth:
            return {}
        earliest = self.args.earliest
        return {
            same_origin(url, page.url): lead
            for url, lead in anchors.leads(page, self.render).items()
            if not (url in leaving_out or is_file(url) or same_page(url, page.url))
            and self._within(site, url)
            and not columns.is_older(lead.published, earliest)
        }

    def _links(self, onward: Mapping[str, Lead], depth: int, site: str) -> list[Links]:
        return [self._link(url, lead, depth, site) for url, lead in onward.items()]

    def _link(self, url: str, lead: Lead, depth: int, site: str) -> Links:
        words, (title, published, *rest) = self.args.match, lead
        kwargs = {
            "depth": depth,
            "site": site,
            "lead": [title, published and published.isoformat(), *rest],
        }
        meta = {"distance": depth, "conditional": depth < self.args.depth or bool(words)}
        is_matched = bool(words and grams.holds_any(words, title))
        if lead.is_row:  # it is fetched as a row, even if a mere link has led there first
            meta |= {"distance": 0, "may_be_file": True}
            return Links([url], cb_kwargs=kwargs, meta=meta, priority=ROW_PRIORITY + is_matched)
        priority, budgets = (
            MATCH_PRIORITY * is_matched - depth,
            traps.budgets(url, self.config.TRAP_SHAPE_PAGES),
        )
        return Links([url], cb_kwargs=kwargs, meta=meta, priority=priority, budgets=budgets)

    def summary(self) -> Iterable[str]:
        return summary.lines(self)

    def last_whole_walk(self, walk: columns.Walk) -> Document | None:
        """It counts once a pass has ended after it, since only then have all its rows been read."""
        found, cutoff = super().last_whole_walk(walk), self._last_whole_pass()
        is_settled = found and cutoff and found["last_seen"] <= cutoff
        return found if is_settled and self.args.refresh is None else None

    def already_have(self, addresses: Sequence[str]) -> Collection[str]:
        """Articles whose own links an earlier pass has followed, unless `refresh` names them."""
        if not (cutoff := self._last_whole_pass()):
            return ()
        seen = {"$lte": cutoff}
        if self.args.refresh is not None:
            seen["$gte"] = datetime.now(UTC) - timedelta(days=self.args.refresh)
        names = {address: identity(address) for address in addresses}
        wanted = {"$in": list(set(names.values()))}
        query = {"$or": [{"_id": wanted}, {"aliases": wanted}], "last_seen": seen}
        stored = self.records.find(Article.collection, query, ["aliases"])
        had = {name for each in stored for name in (each["_id"], *each.get("aliases", ()))}
        return [address for address, name in names.items() if name in had]

    def _last_whole_pass(self) -> datetime | None:
        """When the latest pass ended that did all that this one does."""
        if self.pass_id not in self._cutoffs:
            query = {"crawl": self.crawl_id, "reason": "finished"}
            ends = [
                run["end"]
                for run in self.records.find("runs", query, ["end", "arguments"])
                if self.args.is_covered_by(run["arguments"])
            ]
            self._cutoffs = {self.pass_id: max(ends, default=None)}
        return self._cutoffs[self.pass_id]

    def follows(self, request: Request, url: str) -> bool:
        return "site" not in request.cb_kwargs or self._within(request.cb_kwargs["site"], url)

    def _within(self, site: str, url: str) -> bool:
        """Whether it is on the site that the start page led to, or on one that the user named."""
        if self.args.offsite or Fence(site).holds(url):
            return True
        labels = urls.netloc(url).split(".")
        return any(".".join(labels[n:]) in self._named for n in range(len(labels)))


def _may_be_filled_by_script(page: Page, links: Mapping[str, Lead]) -> bool:
    """Whether a page has scripts, and hardly any link with a headline."""
    headlines = sum(leads.is_a_headline(each.title) for each in links.values())
    return headlines < MENU_LINKS and page.tree.css_first("script") is not None


def _as_list_or_menu(
    error: NoItem, page: Page, lead: Lead, onward: Mapping[str, Lead], is_start: bool
) -> Skipped:
    """How a page that is no article ends: as a list, as a menu, or else as bad news."""
    is_stranger = leads.is_a_lead(lead.title) and not leads.holds(
        leads.shown_text(page), lead.title
    )
    if is_stranger:
        return error
    if any(leads.is_a_headline(each.title) for each in onward.values()):
        return OnlyRows(*error.args)
    is_a_menu = len(page.links) >= (1 if is_start else MENU_LINKS)
    return Skipped(*error.args) if is_a_menu else error
