import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field, ValidationInfo, field_validator
from scrapy import Request
from scrapy.http import Response

from albumcrawl import responses, traps, urls
from albumcrawl.args import LimitArgs
from albumcrawl.errors import BadInput
from albumcrawl.fence import Fence, is_file, same_origin, site_of
from albumcrawl.items import Article
from albumcrawl.links import Links, Refill
from albumcrawl.spider import FrontierSpider


class SiteArgs(LimitArgs):
    seeding = ("start",)

    start: list[str] = Field([], validate_default=True)
    depth: int = Field(2, ge=0)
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
    def _urls(cls, entries: list[str], info: ValidationInfo) -> list[str]:
        if not entries and not info.context:
            raise ValueError("give the address of a page")
        if bad := [entry for entry in entries if not urls.typed(entry)]:
            raise ValueError(f"{bad[0]!r} is not an http(s) address")
        return [urls.typed(entry) or "" for entry in entries]

    def crawl_key(self) -> Any:
        return [sorted(self.start), self.offsite]


class Site(FrontierSpider):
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

    def seeds(self) -> Iterator[Links]:
        yield Links(self.args.start)

    def pushed(self, line: str) -> Iterator[Links]:
        if not (start := urls.typed(line)):
            raise BadInput(f"{line!r} is not an http(s) address.")
        yield Links([start])

    def parse(
        self, response: Response, depth: int = 0, site: str | None = None
    ) -> Iterator[Article | Links | Refill]:
        from albumcrawl import articles
        from albumcrawl.parsers import links

        site = site or site_of(response.url)  # where the start page led
        if depth < self.args.depth:
            for link in links.in_page(responses.text(response), response.url).links:
                if (
                    link.kind != "declared"
                    and not is_file(link.url)
                    and self._within(site, link.url)
                ):
                    yield Links(
                        [same_origin(link.url, response.url)],
                        cb_kwargs={"depth": depth + 1, "site": site},
                        priority=-depth - 1,
                        budgets=traps.budgets(link.url, self.config.TRAP_SHAPE_PAGES),
                    )
        yield articles.extract(response)
        yield from map(Refill, traps.names(response.url))

    def follows(self, request: Request, url: str) -> bool:
        return "site" not in request.cb_kwargs or self._within(request.cb_kwargs["site"], url)

    def _within(self, site: str, url: str) -> bool:
        fences = map(Fence, [site, *map(site_of, self.args.start)])
        return self.args.offsite or any(fence.holds(url) for fence in fences)
