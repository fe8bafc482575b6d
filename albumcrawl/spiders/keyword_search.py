from collections.abc import Iterator
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, ValidationInfo, model_validator
from scrapy.http import Response

from albumcrawl import keywords, responses, urls, userfiles
from albumcrawl.args import LimitArgs
from albumcrawl.errors import BadInput, Disallowed, Fatal, PageEnd, UnknownLayout
from albumcrawl.items import (
    Article,
    ListingDetail,
    ListingRow,
    Record,
    SearchResult,
    digest,
    is_empty,
)
from albumcrawl.keywords import Query
from albumcrawl.links import Links
from albumcrawl.parsers import times
from albumcrawl.spider import FrontierSpider, Rerun

if TYPE_CHECKING:
    from albumcrawl.parsers.search import Site

LIST_PRIORITY = 1
Found = dict[str, list[str]]  # `keywords` and `keyword_ids`


def load_site(name: str) -> "Site":
    from albumcrawl.parsers.search import Site

    folder = resources.files("albumcrawl") / "sites"
    shipped = {file.name.removesuffix(".yaml"): file for file in folder.iterdir()}
    if name in shipped:
        data = userfiles.parse_yaml(shipped[name].read_text("utf-8"), name)
    elif Path(name).suffix or "/" in name:
        data = userfiles.read_yaml(Path(name))
    else:
        raise BadInput(f"Unknown site {name!r}. Use {', '.join(sorted(shipped))} or a YAML file.")
    try:
        if not isinstance(data, dict):
            raise BadInput("It must hold keys such as url, rows and fields.")
        return Site.parse(
            {"name": Path(name).stem} | {k.lower(): v for k, v in data.items()}, "key"
        )
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None


class SearchArgs(LimitArgs):
    seeding = ("keywords",)

    site: str
    keywords: str | None = None
    pages: int | None = Field(None, ge=1, le=1000)
    details: bool = True

    @cached_property
    def description(self) -> "Site":
        return load_site(self.site)

    @cached_property
    def queries(self) -> list[Query] | None:
        """None if they are in MongoDB."""
        if not self.keywords:
            return [Query(())]
        return None if self.keywords.startswith(keywords.MONGO) else keywords.read(self.keywords)

    @model_validator(mode="after")
    def _fit(self, info: ValidationInfo) -> "SearchArgs":
        site = self.description
        if site.login and not info.context:
            site.login.values()
        if not info.context and bool(self.keywords) != site.takes_keywords:
            raise ValueError(
                f"{site.name} {'needs' if site.takes_keywords else 'takes no'} keywords"
            )
        return self

    def crawl_key(self) -> Any:
        what = self.keywords if self.queries is None else sorted(self.queries)
        return [self.description.name, self.description.url, what, self.details]


class KeywordSearch(FrontierSpider):
    """The results for keywords on a site that a YAML file describes, and the pages behind them."""

    name = "keyword_search"
    Args = SearchArgs
    args: SearchArgs
    rerun = Rerun.ALWAYS

    def __init__(self, *args: Any, **arguments: Any) -> None:
        super().__init__(*args, **arguments)
        self.site = site = self.args.description
        self.own_hosts, self.login, self.render = (site.host,), site.login, site.render
        self.host_rates = {site.host: site.rate} if site.rate else {}
        self.details = self.args.details and bool(site.articles or site.detail)
        self.counted = (Article, ListingDetail) if self.details else (SearchResult,)

    @cached_property
    def queries(self) -> list[Query]:
        name = (self.args.keywords or "").removeprefix(keywords.MONGO)
        if self.args.queries is None and not name.replace("_", "").replace("-", "").isalnum():
            raise BadInput(f"{name!r} cannot be a collection's name.")
        where = f"The collection {name!r}"
        return self.args.queries or keywords.from_documents(self.records.find(name), where)

    def seeds(self) -> Iterator[Links]:
        for query in self.queries:
            for needs, given in (("{second}", query.words[1:]), ("_id}", query.ids)):
                if needs in self.site.url and not given:
                    raise BadInput(
                        f"{self.site.name} needs pairs with a value for each of {self.site.url}"
                    )
        for words, ids in self.queries:
            yield self._list({"keywords": list(words), "keyword_ids": list(ids)}, 1, [])

    def parse(
        self, response: Response, found: Found, page: int, earlier: list[str]
    ) -> Iterator[Any]:
        rows = self.site.read_rows(responses.text(response), response.url)
        seen = dict.fromkeys(earlier)
        for position, row in enumerate(rows, 1):
            # Redirectors' addresses differ each time, so their rows are known by their titles.
            indirect = row["url"].partition("://")[2].startswith(tuple(self.site.redirectors))
            mark = digest((indirect and (row.get("title"), row.get("source"))) or row["url"])[:8]
            if mark in seen:
                continue
            seen[mark] = None
            published = times.parse(row.get("published"), responses.served_at(response))
            row["published"] = published and published.isoformat()
            place = {"found": found, "page": page, "position": position, "row": row}
            if indirect:
                meta = {
                    "handle_httpstatus_list": sorted(responses.REDIRECTS),
                    "revision": str(found),
                }
                yield Links([row["url"]], self.parse_redirector, cb_kwargs=place, meta=meta)
            else:
                yield from self._result(**place)
        last = self.args.pages or self.site.paging.pages
        if len(seen) > len(earlier) and page < last and "{page}" in self.site.url:
            yield self._list(found, page + 1, list(seen))

    def parse_redirector(
        self, response: Response, row: dict[str, Any], **place: Any
    ) -> Iterator[Any]:
        from albumcrawl.parsers.search import forwarding_address

        url = responses.location(response) or forwarding_address(
            responses.text(response), response.url
        )
        if not url:
            raise PageEnd("the link leads nowhere")
        yield from self._result(row=row | {"url": url}, **place)

    def parse_detail(self, response: Response, found: Found, title: str | None) -> Iterator[Record]:
        if self.site.articles:
            from albumcrawl import articles

            article = articles.extract(response, title)
            article.keywords, article.keyword_ids = found["keywords"], found["keyword_ids"]
            yield article
            return
        values = self.site.read_detail(responses.text(response))
        if all(map(is_empty, values.values())):
            raise UnknownLayout("unknown layout: none of the detail fields")
        yield ListingDetail(url=response.url, site=self.site.name, values=values, **found)

    def list_failed(self, failure: Any) -> None:
        if failure.check(Disallowed):
            raise Fatal(
                f"The robots.txt of {self.site.host} disallows its search pages. To fetch them "
                "all the same, set ROBOTSTXT_OBEY=false: the choice is yours.",
                "robots_txt",
            )

    def blocked(self, response: Response) -> str | None:
        if target := responses.location(response):
            is_sign = any(sign in target.partition("?")[0] for sign in self.site.blocked.redirects)
            return f"a redirect to {urls.netloc(target)}" if is_sign else None
        return self.site.block_sign(responses.text(response)) or super().blocked(response)

    def summary(self) -> Iterator[str]:
        rows = {"crawl": self.crawl_id, "pass": self.pass_id, "location": None}
        read = {}
        for what, callback in (("List", None), ("Detail", "parse_detail")):
            every = self.records.count("pages", rows | {"callback": callback})
            read[what], skipped = (
                self.records.count("pages", rows | {"callback": callback, "state": state})
                for state in ("done", "skipped")
            )
            failed = every - read[what] - skipped
            yield f"{what} pages: {read[what]:,} succeeded, {failed:,} failed, {skipped:,} skipped."
        if self.finished and not read["List"]:
            raise Fatal(f"No list page of {self.site.name} could be read. See `pages`.")
        results = self.records.find(
            "search_results", {"site": self.site.name, "snapshot": self.pass_id}, ["query"]
        )
        asked = self.records.find("pages", rows | {"callback": None, "state": "done"}, ["label"])
        empty = (
            {row.get("label") for row in asked} - {result["query"] for result in results} - {None}
        )
        if empty:
            yield f"No results for: {', '.join(sorted(map(str, empty)))}"

    def _list(self, found: Found, page: int, earlier: list[str]) -> Links:
        query = self.site.joiner.join(found["keywords"])
        try:
            url = self.site.page_url(found["keywords"], found["keyword_ids"], page)
        except UnicodeError:
            raise BadInput(f"{query!r} cannot be written in {self.site.charset}.") from None
        return Links(
            [url],
            errback=self.list_failed,
            cb_kwargs={"found": found, "page": page, "earlier": earlier},
            meta={"label": query, "revision": str(found)},
            priority=LIST_PRIORITY,
        )

    def _result(self, found: Found, page: int, position: int, row: dict[str, Any]) -> Iterator[Any]:
        from albumcrawl.parsers.search import RESULT_FIELDS

        published = times.absolute(row["published"] or "")
        row = row | {"published": published and published.at}
        yield SearchResult(
            **{name: row.get(name) for name in RESULT_FIELDS},
            **found,
            site=self.site.name,
            query=self.site.joiner.join(found["keywords"]),
            page=page,
            position=position,
            snapshot=self.pass_id,
        )
        if not self.site.articles:
            values = {name: row[name] for name in self.site.fields if name != "url"}
            yield ListingRow(url=row["url"], site=self.site.name, values=values, **found)
        if self.details:
            known = {"found": found, "title": row.get("title")}
            yield Links([row["url"]], self.parse_detail, cb_kwargs=known, meta={"once": True})
