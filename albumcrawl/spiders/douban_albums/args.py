"""The arguments of `douban_albums`."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from albumcrawl.args import SpiderArgs
from albumcrawl.spiders.douban_albums import addresses, starts

MAX_SEARCH_LENGTH = 200


class AlbumArgs(SpiderArgs):
    seeding = ("start", "seeds", "search")

    #: Once validated, the addresses of all the pages that the three arguments name.
    start: list[str] = []
    seeds: Path | None = None
    search: list[str] = []
    follow: bool = True
    limit: int = Field(50_000, ge=1)
    total: int | None = Field(None, ge=1)
    covers: bool = False
    order: Literal["bfs", "dfs", "best"] = "bfs"
    refresh: float | None = Field(None, ge=0, le=36_500)

    @field_validator("start", mode="before")
    @classmethod
    def _pages(cls, given: Any) -> list[str]:
        texts = given if isinstance(given, list | tuple) else [given]
        return [page for text in texts for page in starts.pages_in(str(text))]

    @field_validator("search", mode="before")
    @classmethod
    def _searches(cls, given: Any) -> list[str]:
        # A comma with a space after it is part of a name: "Tyler, The Creator".
        parts = given if isinstance(given, list | tuple) else re.split("[，、]|,(?! )", str(given))
        if any(len(words) > MAX_SEARCH_LENGTH for words in parts):
            raise ValueError(f"a search has at most {MAX_SEARCH_LENGTH} characters")
        return [words for words in parts if words.strip()]

    @field_validator("start", "search")
    @classmethod
    def _not_empty(cls, given: list[str]) -> list[str]:
        if not given:
            raise ValueError("it is empty")
        return given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.start += starts.read(self.seeds) if self.seeds else ()
        self.start += map(addresses.search_url, self.search)
        if self.total and "limit" not in self.model_fields_set:
            self.limit = max(self.limit, self.total)
        return self

    def crawl_key(self) -> Any:
        """All walks are one crawl. Each narrower question has a queue of its own."""
        return None if self.follow else [sorted(set(self.start)), self.refresh]
