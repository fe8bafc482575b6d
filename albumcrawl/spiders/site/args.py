import re
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator, model_validator

from albumcrawl.args import CommaList, LimitArgs
from albumcrawl.parsers.times import CHINA
from albumcrawl.spiders.common.addresses import site_url
from albumcrawl.spiders.common.columns import ANY_TIME
from albumcrawl.utils import spans, urls, userfiles

_HEADERS = ("url", "urls", "start", "site", "domain", "网址", "地址", "链接", "网站")


class SiteArgs(LimitArgs):
    seeding = ("start", "starts")

    start: list[str] = []
    starts: Path | None = None
    depth: int = Field(2, ge=0)
    refresh: float | None = Field(None, ge=0, le=36500)
    match: CommaList = []
    offsite: bool = False
    render: bool = False
    since: str | None = None
    pages: int = Field(1000, ge=1)
    files: bool = False

    @field_validator("since")
    @classmethod
    def _moment(cls, since: str) -> str:
        try:
            spans.moment(since)
        except ValueError as error:
            raise ValueError(f"it {error}") from None
        return since

    @property
    def earliest(self) -> datetime:
        """What `since` means now. A date is China's, as the sites' own are."""
        return spans.moment(self.since, CHINA) if self.since else ANY_TIME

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

    def is_covered_by(self, earlier: dict[str, Any]) -> bool:
        """Whether a pass with these arguments did all to a page that one with ours would."""
        named: dict[str, Any] = {
            name: earlier[name] for name in ("depth", "files", "render") if name in earlier
        }
        other = self.again(named)
        return (
            other.depth >= self.depth and other.files >= self.files and other.render >= self.render
        )
