"""What spiders store. A record's class says where it goes and how two sightings of it merge."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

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
    #: Fields whose values are appended to `history` whenever one of them changes.
    tracked: ClassVar[Sequence[str]] = ()
    #: True for a list's view of a thing: its empty fields never blank stored values.
    partial: ClassVar[bool] = False

    url: str

    @property
    def key(self) -> str:
        """The document's `_id`."""
        return urls.canonical(self.url)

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
