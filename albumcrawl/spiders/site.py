import re
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator, model_validator
from scrapy import Request
from scrapy.http import Response

from albumcrawl.args import CommaList, LimitArgs
from albumcrawl.errors import BadInput, NoItem, Skipped
from albumcrawl.items import Record, identity
from albumcrawl.links import Links, Refill
from albumcrawl.parsers.articles import anchors, parts
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.articles.page import Page
from albumcrawl.spiders.common import traps
from albumcrawl.spiders.common.addresses import site_url
from albumcrawl.spiders.common.fence import Fence, is_file, same_origin, site_of
from albumcrawl.spiders.common.news import NewsSpider, lead_of, page_of
from albumcrawl.utils import grams, urls, userfiles

DEFAULT_DEPTH = 2
#: A link whose text holds a word of `match` goes before those of any depth.
MATCH_PRIORITY = 50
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
    gated = only_links = True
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

    def parse(
        self, response: Response, depth: int = 0, site: str | None = None, lead: Any = (None,)
    ) -> Iterator[Record | Links | Refill]:
        page = page_of(response)
        if depth < self.args.depth:
            yield from self._links(page, depth + 1, site or site_of(response.url))
        try:
            yield from self.article(response, lead_of(*lead), page)
        except NoItem as error:
            if len(page.links) > 5:  # a list or a menu, as most of a site's other pages are
                raise Skipped(*error.args) from None
            raise
        if depth:
            response.meta["conditional"] = False  # later passes leave an article alone
        yield from map(Refill, traps.names(response.url))

    def _links(self, page: Page, depth: int, site: str) -> Iterator[Links]:
        own_parts, words = parts.pager(page).others, self.args.match
        meta = {"distance": depth, "conditional": depth < self.args.depth or bool(words)}
        for url, (title, published, came_from) in anchors.leads(page, self.render).items():
            if url in own_parts or is_file(url) or not self._within(site, url):
                continue
            lead = [title, published and published.isoformat(), came_from]
            yield Links(
                [same_origin(url, page.url)],
                cb_kwargs={"depth": depth, "site": site, "lead": lead},
                meta=meta,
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
