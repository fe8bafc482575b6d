from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from albumcrawl.errors import BadInput, Doubtful, NoItem, Skipped
from albumcrawl.items import Record
from albumcrawl.links import Links, Refill
from albumcrawl.parsers import filenames, lists
from albumcrawl.parsers.articles import anchors, parts
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.spider import Document
from albumcrawl.spiders.common import traps
from albumcrawl.spiders.common.columns import Walk, earlier_walk, is_older
from albumcrawl.spiders.common.entries import Entry
from albumcrawl.spiders.common.fence import Fence, is_file, same_origin, same_page, site_of
from albumcrawl.spiders.common.following import download_as_article, file_as_article, read_article
from albumcrawl.spiders.common.lists import ROW_PRIORITY, ListSpider
from albumcrawl.spiders.common.news import NoMatch, Values, lead_of, page_of
from albumcrawl.spiders.site import pages, passes, summary
from albumcrawl.spiders.site.args import SiteArgs
from albumcrawl.utils import responses, urls
from albumcrawl.utils.words import holds_any

#: A link whose text holds a word of `match` goes before others.
MATCH_PRIORITY = 50
TOO_OLD = "older than `since`"
Output = AsyncIterator[Record | Links | Refill]


class Place(NamedTuple):
    """Where a page is in a crawl: its start page's site, and its clicks from that page."""

    site: str
    depth: int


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
    ) -> Output:
        lead, here = lead_of(*lead), Place(site or site_of(response.url), depth)
        # In a deeper crawl, what lies behind the links of an unchanged page may have changed.
        if not depth and self.args.depth <= 1 and self.unchanged_since(response):
            return self._unchanged_start(response, lead, here)
        return self._page(response, lead, here)

    async def _unchanged_start(self, response: Response, lead: Lead, here: Place) -> Output:
        walk = Walk(responses.asked_url(response), None, here.site, self.args.earliest)
        await self.end_if_unchanged(response, walk)
        async for value in self._page(response, lead, here):
            yield value

    def _page(self, response: Response, lead: Lead, here: Place) -> Output:
        depth = here.depth
        if file := download_as_article(response, lead):
            return self.with_files([file])
        page, now = page_of(response), responses.served_at(response)
        try:
            if not depth and (listing := lists.parse(page, now)):
                return self._start_list(responses.asked_url(response), page, listing, here)
            article = read_article(response, page, lead, may_be_a_list=depth > 0)
        except Skipped as error:
            return self._no_article(page, now, error, here, lead)
        links = []
        if onward := self._leads(page, here):
            own = parts.pager(page).others | {file["url"] for file in article.attachments}
            links = self._links(self._onward(onward, page, here, own), here)
        is_too_old = depth and not lead.is_row and is_older(article.published, self.args.earliest)
        found = None if is_too_old else self.go_on_from(response, page, article, lead)
        return self._article(response, found, links, depth)

    async def _article(
        self, response: Response, found: Values | None, links: list[Links], depth: int
    ) -> Output:
        """The page's tree is large, so it is not kept while this waits for the stores."""
        for link in links:
            yield link
        refills = list(map(Refill, traps.names(response.url)))
        try:
            if not found:
                raise NoMatch(TOO_OLD)
            async for value in self.with_files(found):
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
        self, page: Page, now: datetime, error: Skipped, here: Place, lead: Lead
    ) -> Output:
        found = self._leads(page, here)
        if found and here.depth and isinstance(error, NoItem):
            found |= pages.dated_rows(page, now)
        files = {url: row for url, row in found.items() if _is_a_files_row(url, row)}
        for url, row in files.items():
            if not is_older(row.published, self.args.earliest):
                for value in await self.attach(file_as_article(url, row)):
                    yield value
        onward = self._onward(found, page, here, files)
        for link in self._links(onward, here):
            yield link
        if not isinstance(error, NoItem):
            raise error
        raise pages.ending(error, page, lead, onward, is_start=not here.depth)

    async def _start_list(
        self, url: str, page: Page, listing: lists.Listing, here: Place
    ) -> Output:
        walk = Walk(url, page.title or None, here.site, self.args.earliest)
        async for value in self.begin(listing, walk):
            yield value
        own = listing.pages | {row.url for row in listing.rows}
        for link in self._links(self._onward(self._leads(page, here), page, here, own), here):
            yield link

    async def row(self, entry: Entry, walk: Walk) -> Sequence[Article | Links]:
        return await super().row(entry, walk) if self.args.depth else []

    def row_link(self, entry: Entry, lead: Lead, walk: Walk) -> Links:
        """A row's page has links of its own to follow, like any other."""
        link = self._link(same_origin(entry.url or "", walk.feed), lead, Place(walk.site, 1))
        link.priority, link.budgets = ROW_PRIORITY + (link.priority > 0), ()
        link.meta["distance"] = 0  # it is fetched as a row, even if a mere link has led there first
        return link

    def is_left_out(self, entry: Entry, walk: Walk) -> bool:
        url = entry.url or ""
        is_wanted = self._within(walk.site, url) or filenames.is_a_file(url, entry.title or "")
        return self.args.depth > 0 and not is_wanted

    def _onward(
        self, found: Mapping[str, Lead], page: Page, here: Place, own: Collection[str] = ()
    ) -> dict[str, Lead]:
        """Those of a page's links that are to be followed. Its `own` are dealt with otherwise."""
        earliest = self.args.earliest
        return {
            same_origin(url, page.url): lead
            for url, lead in found.items()
            if not (url in own or is_file(url) or same_page(url, page.url))
            and self._within(here.site, url)
            and not is_older(lead.published, earliest)
        }

    def _leads(self, page: Page, here: Place) -> dict[str, Lead]:
        """A page's links, unless it is as deep as the crawl goes."""
        return anchors.leads(page, self.render) if here.depth < self.args.depth else {}

    def _links(self, onward: Mapping[str, Lead], here: Place) -> list[Links]:
        there = Place(here.site, here.depth + 1)
        return [self._link(url, lead, there) for url, lead in onward.items()]

    def _link(self, url: str, lead: Lead, there: Place) -> Links:
        words, (title, published, *rest) = self.args.match, lead
        meta = {
            "distance": there.depth,
            "conditional": there.depth < self.args.depth or bool(words),
        }
        return Links(
            [url],
            cb_kwargs=there._asdict()
            | {"lead": [title, published and published.isoformat(), *rest]},
            meta=meta | {"may_be_file": True} if lead.is_row else meta,
            priority=MATCH_PRIORITY * bool(words and holds_any(words, title)) - there.depth,
            budgets=traps.budgets(url, self.config.TRAP_SHAPE_PAGES),
        )

    def summary(self) -> Iterable[str]:
        return summary.lines(self)

    def most_pages(self, walk: Walk) -> int:
        return self.args.pages

    def last_whole_walk(self, walk: Walk) -> Document | None:
        """It counts once a pass has ended after it, since only then have all its rows been read."""
        found = earlier_walk(self.records, self.crawl_id, walk, self.args.pages)
        cutoff = self._last_whole_pass()
        is_settled = found and cutoff and found["last_seen"] <= cutoff
        return found if is_settled and self.args.refresh is None else None

    def already_have(self, addresses: Sequence[str]) -> Collection[str]:
        """Articles whose own links an earlier pass has followed, unless `refresh` names them."""
        if not (end := self._last_whole_pass()):
            return ()
        return passes.stored_by(self.records, addresses, end, self.args.refresh)

    def _last_whole_pass(self) -> datetime | None:
        if self.pass_id not in self._cutoffs:
            self._cutoffs = {self.pass_id: passes.last_end(self.records, self.crawl_id, self.args)}
        return self._cutoffs[self.pass_id]

    def follows(self, request: Request, url: str) -> bool:
        return "site" not in request.cb_kwargs or self._within(request.cb_kwargs["site"], url)

    def _within(self, site: str, url: str) -> bool:
        """Whether it is on the site that the start page led to, or on one that the user named."""
        if self.args.offsite or Fence(site).holds(url):
            return True
        labels = urls.netloc(url).split(".")
        return any(".".join(labels[n:]) in self._named for n in range(len(labels)))


def _is_a_files_row(url: str, lead: Lead) -> bool:
    return lead.is_row and filenames.is_a_file(url, lead.title or "")
