"""An album, as it is stored."""

from dataclasses import dataclass, field

from albumcrawl.items import Record


@dataclass(kw_only=True)
class Album(Record):
    collection = "albums"
    indexes = (
        ["-rating", "-rating_count"],
        ["performers"],
        ["genres"],
        ["release_year"],
        ["lists"],
    )
    accumulated = ("lists",)
    kept = ("cover_path",)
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
    #: Within FILES_STORE, once the cover has been fetched.
    cover_path: str | None = None
    recommended_ids: list[str] = field(default_factory=list)
    other_version_ids: list[str] = field(default_factory=list)
    #: The names of the lists that have had it.
    lists: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return self.douban_id
