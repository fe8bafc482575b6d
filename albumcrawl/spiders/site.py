import re
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator, model_validator
from scrapy import Request
from scrapy.http import Response

from albumcrawl.args import CommaList, LimitArgs
from albumcrawl.errors import BadInput, Doubtful, NoItem, OnlyRows, Skipped
from albumcrawl.items import Record, identity
from albumcrawl.links import Links, Refill
from albumcrawl.parsers.articles import anchors, leads, parts
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.spiders.common import traps
from albumcrawl.spiders.common.addresses import site_url
from albumcrawl.spiders.common.fence import Fence, is_file, same_origin, site_of
from albumcrawl.spiders.common.news import NewsSpider, NoMatch, lead_of, page_of
from albumcrawl.utils import grams, urls, userfiles

DEFAULT_DEPTH = 2
#: A link whose text holds a word of `match` goes before those of any depth.
MATCH_PRIORITY = 50
#: A page that is no article is bad news, unless it has this many links.
MENU_LINKS = 6
_HEADERS = ("url", "urls", "start", "site", "domain", "网址", "地址", "链接", "网站")


class SiteArgs(LimitArgs):
    seeding = ("start", "starts")

    start: list[str] = []
    starts: Path | None = None
    depth: int = Field(DEFAULT_DEPTH, ge=0)
    refresh: float | None = Field(None, ge=0, le=36500)
    match: CommaList = []
    offsite: bool = False
    render: bool = False

    @field_validator("start", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        """A comma in a URL's path belongs to it, unless another address follows."""
        comma = r"[，、]|,\s+|,(?=https?://|www\.|$)" if "://" in str(value) else "[,，、]"
        return list(filter(None, re.split(comma, value))) if isinstance(value, str) else value

    @field_validator("start")
    @classmethod
    def _urls(cls, entries: list[str]) -> list[str]:
        if bad := [entry for entry in entries if not urls.typed(entry)]:
            raise ValueError(f"{bad[0]!r} is not an http(s) address")
        return [urls.typed(entry) or "" for entry in entries]

    @model_validator(mode="after")
    def _read_starts(self, info: ValidationInfo) -> "SiteArgs":
        if self.starts:
            self.start += userfiles.read_list(self.starts, "a page's address", site_url, _HEADERS)
        if not self.start and not info.context:
            raise ValueError("Give start, the address of a page, or starts, a file of them")
        return self

    def crawl_key(self) -> Any:
        return [sorted(self.start), self.offsite, *sorted(self.match)]


class Site(NewsSpider):
    """The articles within a few clicks of some start pages."""

    name = "site"
    Args = SiteArgs
    args: SiteArgs
    watch_layout = False
    gated = True
    custom_settings = {"DOWNLOAD_TIMEOUT": 20}

    def __init__(self, *args: Any, **arguments: Any) -> None:
        super().__init__(*args, **arguments)
        self.render = self.args.render
        self._named = set(map(site_of, self.args.start))
        self._cutoffs: dict[str, datetime | None] = {}

    def seeds(self) -> Iterator[Links]:
        yield Links(self.args.start, meta={"conditional": True, "distance": 0})

    def pushed(self, line: str) -> Iterator[Links]:
        if not (start := urls.typed(line)):
            raise BadInput(f"{line!r} is not an http(s) address.")
        yield Links([start], meta={"distance": 0})

    async def parse(
        self, response: Response, depth: int = 0, site: str | None = None, lead: Any = (None,)
    ) -> AsyncIterator[Record | Links | Refill]:
        page, lead, site = page_of(response), lead_of(*lead), site or site_of(response.url)
        onward = self._onward(page, site) if depth < self.args.depth else {}
        for url, its_lead in onward.items():
            yield self._link(url, its_lead, depth + 1, site)
        try:
            found = self.article(response, lead, page)
        except NoItem as error:
            raise _as_list_or_menu(error, page, lead, onward, is_start=not depth) from None
        del page  # its tree is large, and what follows waits for the stores
        try:
            async for value in found:
                yield value
        except (NoMatch, Doubtful):  # an article all the same, and so no sign of a trap
            for name in traps.names(response.url):
                yield Refill(name)
            raise
        for name in traps.names(response.url):
            yield Refill(name)
        if depth:
            response.meta["conditional"] = False  # later passes leave an article alone

    def _onward(self, page: Page, site: str) -> dict[str, Lead]:
        """The addresses to follow from a page, each with what the page says of it."""
        own_parts = parts.pager(page).others
        return {
            same_origin(url, page.url): lead
            for url, lead in anchors.leads(page, self.render).items()
            if url not in own_parts and not is_file(url) and self._within(site, url)
        }

    def _link(self, url: str, lead: Lead, depth: int, site: str) -> Links:
        words, (title, published, came_from) = self.args.match, lead
        kept = [title, published and published.isoformat(), came_from]
        return Links(
            [url],
            cb_kwargs={"depth": depth, "site": site, "lead": kept},
            meta={"distance": depth, "conditional": depth < self.args.depth or bool(words)},
            priority=MATCH_PRIORITY * bool(words and grams.holds_any(words, title)) - depth,
            budgets=traps.budgets(url, self.config.TRAP_SHAPE_PAGES),
        )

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
        """When the latest pass ended that went at least as deep as this one."""
        if self.pass_id not in self._cutoffs:
            query = {"crawl": self.crawl_id, "reason": "finished"}
            ends = [
                run["end"]
                for run in self.records.find("runs", query, ["end", "arguments"])
                if float(run["arguments"].get("depth", DEFAULT_DEPTH)) >= self.args.depth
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
