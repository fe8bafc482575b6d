"""The arguments of `douban_albums`."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from albumcrawl.args import CommaList, SpiderArgs
from albumcrawl.spiders.douban_albums import parser as douban
from albumcrawl.utils import userfiles

A_START = "an album id, or the URL of an album, a tag page or a chart on music.douban.com"


class AlbumArgs(SpiderArgs):
    seeding = ("start", "seeds")

    start: CommaList = Field([], min_length=1)
    seeds: Path | None = None
    follow: bool = True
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

    def crawl_key(self) -> Any:
        """All walks are one crawl. Each narrower question has a queue of its own."""
        return None if self.follow else [sorted(set(self.start)), self.refresh]
