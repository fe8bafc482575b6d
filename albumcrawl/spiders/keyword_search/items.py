"""Search results and the listings behind them, as they are stored."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from albumcrawl.items import Record, digest, identity
from albumcrawl.spiders.common.items import Mention


@dataclass(kw_only=True)
class SearchResult(Mention):
    collection = "search_results"
    indexes = (["target"], ["keywords"], ["site", "snapshot"])
    tags = {"keywords": "keywords", "keyword_ids": "keyword_ids"}
    partial = True

    site: str
    query: str
    keywords: list[str]
    keyword_ids: list[str] = field(default_factory=list)
    page: int
    position: int
    source: str | None = None
    published: datetime | None = None
    summary: str | None = None

    @property
    def key(self) -> str:
        return digest(self.site, self.keywords, self.keyword_ids, identity(self.url))


@dataclass(kw_only=True)
class Listing(Record):
    collection = "listings"
    indexes = (["keywords"], ["site"])
    accumulated = ("keywords", "keyword_ids")

    site: str
    keywords: list[str]
    keyword_ids: list[str] = field(default_factory=list)
    #: What the site's YAML names. Stored beside the other fields.
    values: dict[str, Any]

    def document(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "values"} | self.values


@dataclass(kw_only=True)
class ListingRow(Listing):
    partial = True


@dataclass(kw_only=True)
class ListingDetail(Listing):
    clock = "detail_seen"  # lists move `last_seen` on with every run
