from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator
from scrapy import Request
from scrapy.http import Response

from albumcrawl import responses, userfiles
from albumcrawl.args import CommaList, SpiderArgs
from albumcrawl.errors import BadInput
from albumcrawl.items import Album
from albumcrawl.links import Links
from albumcrawl.parsers import douban
from albumcrawl.spider import FrontierSpider, Rerun

DEFAULT_START = "26590388"
#: Above any rating's priority: what the user asks for comes first.
SEED_PRIORITY = 1000
A_START = "an album id, or the URL of an album, a tag page or a chart on music.douban.com"


class AlbumArgs(SpiderArgs):
    seeding = ("start", "seeds")

    start: CommaList = Field([], min_length=1)
    seeds: Path | None = None
    limit: int = Field(50_000, ge=1)
    order: Literal["bfs", "dfs", "best"] = "bfs"
    refresh: float | None = Field(None, ge=0, le=36_500)

    @field_validator("start")
    @classmethod
    def _urls(cls, entries: list[str]) -> list[str]:
        if bad := [entry for entry in entries if not douban.start_url(entry)]:
            raise ValueError(f"{bad[0]!r} is not {A_START}")
        return [douban.start_url(entry) or "" for entry in entries]

    @model_validator(mode="after")
    def _read_seeds(self) -> Self:
        if self.seeds:
            headers = ("douban_id", "url", "id", "链接")
            self.start += userfiles.read_list(self.seeds, A_START, douban.start_url, headers)
        return self

    def crawl_key(self) -> None:
        return None  # all runs are one crawl


class DoubanAlbums(FrontierSpider):
    """Albums on Douban Music, found by following their recommendations."""

    name = "douban_albums"
    Args = AlbumArgs
    args: AlbumArgs
    rerun = Rerun.CONTINUE
    own_hosts = (douban.HOST,)
    custom_settings = {"HOST_RATE": 0.25}

    def seeds(self) -> Iterator[Links]:
        for url in self.args.start or [douban.album_url(DEFAULT_START)]:
            yield self._seed(url)
        if self.args.refresh is not None:
            cutoff = datetime.now(UTC) - timedelta(days=self.args.refresh)
            for old in self.records.find("albums", {"last_seen": {"$lt": cutoff}}, ["last_seen"]):
                yield self._seed(douban.album_url(old["_id"]), revision=str(old["last_seen"]))

    def pushed(self, line: str) -> Iterator[Links]:
        if not (start := douban.start_url(line)):
            raise BadInput(f"{line!r} is not {A_START}.")
        yield self._seed(start)

    def last_resort(self) -> Iterator[Links]:
        if not self.args.start:
            yield Links([douban.TOP_250], self.parse_list)

    def stored_links(self) -> Iterator[Links]:
        fields = ["recommended_ids", "other_version_ids", "rating"]
        return map(self._onward, self.records.find("albums", fields=fields))

    def parse(self, response: Response) -> Iterator[Album | Links]:
        album = douban.album(responses.text(response), response.url)
        yield album
        yield self._onward(vars(album))

    def parse_list(self, response: Response) -> Iterator[Links]:
        albums = douban.album_list(responses.text(response), response.url)
        yield Links(map(douban.album_url, albums.ids), priority=SEED_PRIORITY)
        if albums.next_url:
            yield Links([albums.next_url], self.parse_list, priority=SEED_PRIORITY)

    def blocked(self, response: Response) -> str | None:
        if target := responses.location(response):
            return douban.block_address(target)
        if b'id="info"' in response.body or response.status == 404:  # spare albums a second parse
            return None
        return douban.block_page(responses.text(response))

    def follows(self, request: Request, url: str) -> bool:
        return douban.start_url(url) is not None  # films and books share the albums' ids

    def _seed(self, url: str, **meta: str) -> Links:
        callback = None if douban.album_id(url) else self.parse_list
        return Links([url], callback, meta=meta, priority=SEED_PRIORITY)

    def _onward(self, album: dict[str, Any]) -> Links:
        ids = album.get("recommended_ids", []) + album.get("other_version_ids", [])
        order = self.args.order
        return Links(
            map(douban.album_url, ids[::-1] if order == "dfs" else ids),
            priority=round(10 * (album.get("rating") or 0)) if order == "best" else 0,
            first=order == "dfs",
        )
