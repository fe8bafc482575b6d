"""What spiders store. A record's class says where it goes and how two sightings of it merge."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Literal

from itemadapter import ItemAdapter

from albumcrawl import urls


@dataclass(kw_only=True)
class Record:
    """A document in MongoDB. Storing it again replaces its fields, unless the copy is older."""

    collection: ClassVar[str]
    #: Each index is a list of field names; a leading "-" sorts downwards.
    indexes: ClassVar[Sequence[Sequence[str]]] = ()
    #: List fields that gain each sighting's values and never lose one.
    accumulated: ClassVar[Sequence[str]] = ()
    #: Fields that keep their first value.
    kept: ClassVar[Sequence[str]] = ()
    #: Fields that keep their greatest value.
    maxed: ClassVar[Sequence[str]] = ()
    #: Fields whose values are appended to `history` whenever one of them changes.
    tracked: ClassVar[Sequence[str]] = ()
    #: True for a list's view of a thing: its empty fields never blank stored values.
    partial: ClassVar[bool] = False
    #: The field that says how old the stored copy is.
    clock: ClassVar[str] = "last_seen"

    url: str

    @property
    def key(self) -> str:
        """The document's `_id`."""
        return urls.identity(self.url)

    def document(self) -> dict[str, Any]:
        return dict(vars(self))


def fields_of(item: Any) -> dict[str, Any]:
    """The fields of a `Record` or of any other Scrapy item."""
    return item.document() if isinstance(item, Record) else ItemAdapter(item).asdict()


def is_empty(value: Any) -> bool:
    return value is None or value == "" or value == []


@dataclass(kw_only=True)
class Album(Record):
    collection = "albums"
    indexes = (["-rating", "-rating_count"], ["performers"], ["genres"], ["release_year"])
    tracked = ("rating", "rating_count")

    douban_id: str
    title: str
    rating: float | None = None
    rating_count: int | None = None
    #: Percent of raters by their number of stars, from "5" to "1".
    star_shares: dict[str, float] | None = None
    performers: list[str] = field(default_factory=list)
    genres: list[str] = field(default_factory=list)
    album_type: str | None = None
    media: str | None = None
    release_date_text: str | None = None
    release_date: str | None = None
    release_year: int | None = None
    publisher: str | None = None
    disc_count: int | None = None
    barcode: str | None = None
    isrc: str | None = None
    aliases: list[str] = field(default_factory=list)
    tracks: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    cover_url: str | None = None
    recommended_ids: list[str] = field(default_factory=list)
    other_version_ids: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return self.douban_id


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@dataclass(kw_only=True)
class Mention(Record):
    """A list's entry. The article or listing that it leads to takes on its `tags`."""

    #: For each field of that record, the field of this one that it gains.
    tags: ClassVar[Mapping[str, str]]

    title: str | None
    #: Names the run that read the list.
    snapshot: str

    def document(self) -> dict[str, Any]:
        return vars(self) | {"target": urls.identity(self.url)}


@dataclass(kw_only=True)
class Ranking(Mention):
    collection = "rankings"
    indexes = (["target", "snapshot"], ["snapshot", "category", "rank"])
    tags = {"categories": "category"}

    category: str
    board: str | None
    period: str | None
    rank: int
    count: int | None = None
    count_kind: Literal["clicks", "comments"] | None = None
    #: The heading of the count's column.
    count_column: str | None = None
    source: str | None = None
    published: datetime | None = None

    @property
    def key(self) -> str:
        return digest(self.snapshot, self.category, self.board, self.period, self.rank, self.url)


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
        return digest(self.site, self.keywords, self.keyword_ids, urls.identity(self.url))


@dataclass(kw_only=True)
class Article(Record):
    collection = "articles"
    indexes = (["terms"], ["-published"], ["keywords"], ["categories"], ["url"])
    accumulated = ("keywords", "keyword_ids", "categories")

    title: str
    published: datetime | None = None
    source: str | None = None
    text: str
    keywords: list[str] = field(default_factory=list)
    keyword_ids: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)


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


@dataclass(kw_only=True)
class Feed(Record):
    collection = "feeds"
    indexes = (["domain"], ["content_id"])
    kept = ("found_by", "found_on", "duplicate_of")
    maxed = ("url",)  # "https:" sorts after "http:"

    domain: str
    format: str
    title: str | None
    entry_count: int
    last_entry: datetime | None
    found_by: str
    found_on: str | None
    is_comments: bool = False
    #: Equal for feeds with the same title and entries.
    content_id: str | None = None
    #: The feed of which this is the same content in another format.
    duplicate_of: str | None = None
    snapshot: str = ""


COLLECTIONS = [kind.collection for kind in (Album, Article, Ranking, SearchResult, Listing, Feed)]
