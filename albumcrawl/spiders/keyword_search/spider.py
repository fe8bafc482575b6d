from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any, TypedDict

from scrapy import Request
from scrapy.http import Response

from albumcrawl.errors import Disallowed, Fatal, PageEnd, UnknownLayout
from albumcrawl.items import Record, digest, is_empty
from albumcrawl.links import Links
from albumcrawl.parsers import refusals, times
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Rerun
from albumcrawl.spiders.common import tags
from albumcrawl.spiders.common.news import NewsSpider, lead_of
from albumcrawl.spiders.keyword_search.args import SearchArgs
from albumcrawl.spiders.keyword_search.items import ListingDetail, ListingRow, SearchResult
from albumcrawl.spiders.keyword_search.summary import NO_MORE_PAGES, NoNewRow, NoResults, summary
from albumcrawl.utils import responses, urls

LIST_PRIORITY = 1
#: A page with less than this share of the usual rows is taken for the last.
FULL = 0.8
Row = dict[str, Any]
Output = Iterator[Record | Links | Request]


class Asked(TypedDict):
    keywords: list[str]
    keyword_ids: list[str]


class KeywordSearch(NewsSpider):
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
        self.most_pages = self.args.pages or site.paging.pages
        self.details = self.args.details and bool(site.articles or site.detail)
        self.counted = (Article, ListingDetail) if self.details else (SearchResult,)

    def seeds(self) -> Iterator[Request]:
        for words, ids in self.args.queries(self.records):
            yield self._list(Asked(keywords=list(words), keyword_ids=list(ids)), 1, [])

    def pushed(self, line: str) -> Iterator[Request]:
        yield self._list(Asked(keywords=line.split("\t")[:2], keyword_ids=[]), 1, [])

    def trial(self, url: str | None) -> Request:
        words = [*self.args.typed_queries, ((), ())][0][0]
        request = self._list(Asked(keywords=list(words), keyword_ids=[]), 1, [])
        return request.replace(url=url, meta={}) if url else request

    def parse(self, response: Response, asked: Asked, page: int, earlier: list[str]) -> Output:
        """`earlier` marks the rows of the pages before. A page with no other row is the end."""
        seen, now = dict.fromkeys(earlier), responses.served_at(response)
        text, url = responses.text(response), response.url
        rows = self.site.read_rows(text, url if url.startswith("http") else self.site.url)
        if not rows and page == 1:
            if self.site.says_empty(text):
                raise NoResults
            if self.site.empty:
                raise UnknownLayout("unknown layout: no `rows`, and none of the words in `empty`")
        for position, row in enumerate(rows, 1):
            # A redirector's addresses differ each time, so its rows are known by their titles.
            indirect = row["url"].partition("://")[2].startswith(tuple(self.site.redirectors))
            mark = digest((row.get("title"), row.get("source")) if indirect else row["url"])[:8]
            if mark in seen:
                continue
            seen[mark] = None
            published = times.parse(row.get("published"), now)
            row["published"] = published and published.isoformat()
            if indirect:
                known = {"asked": asked, "page": page, "position": position, "row": row}
                meta = {
                    "handle_httpstatus_list": sorted(responses.REDIRECTS),
                    "dont_redirect": True,
                    "revision": str(asked),
                }
                yield Links([row["url"]], self.parse_redirector, cb_kwargs=known, meta=meta)
            else:
                yield from self._result(row, asked, page, position)
        if rows and len(seen) == len(earlier):
            raise NoNewRow("no new row")
        if not (rows and (following := self._following(text, url, asked, page, list(seen)))):
            return
        if page < self.most_pages:
            yield following
        elif self.site.paging.is_stated or len(rows) >= FULL * len(earlier) / max(1, page - 1):
            following.meta["budgets"] = [NO_MORE_PAGES]  # it only gets a row in `pages`
            yield following

    def _following(
        self, text: str, url: str, asked: Asked, page: int, seen: list[str]
    ) -> Request | None:
        """The request for the page after this one, unless there is known to be none."""
        if not self.site.has_pages or self.site.is_last(text, page):
            return None
        following = self._list(asked, page + 1, seen)
        if self.site.paging.by != "next":
            return following
        if not (link := self.site.next_url(text, url)):
            return None
        following.headers.pop("Content-Type", None)
        headers = following.headers if urls.netloc(link) == self.site.host else {}
        return following.replace(url=link, method="GET", body=b"", headers=headers)

    def parse_redirector(self, response: Response, row: Row, **place: Any) -> Output:
        url = responses.location(response) or refusals.forwarding_address(responses.text(response))
        if not url:
            raise PageEnd("the link leads nowhere")
        yield from self._result(row | {"url": url}, **place)

    async def parse_detail(
        self, response: Response, asked: Asked, title: str | None, published: str | None = None
    ) -> AsyncIterator[Record | Links]:
        if self.site.articles:
            async for value in self.article(response, lead_of(title, published), **asked):
                yield value
            return
        values = self.site.read_detail(responses.text(response))
        if all(map(is_empty, values.values())):
            raise UnknownLayout("unknown layout: none of the detail fields")
        yield ListingDetail(url=response.url, site=self.site.name, values=values, **asked)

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

    def relate(self, stored: Mapping[str, Sequence[Document]]) -> None:
        tags.spread(self.records, stored, SearchResult, Article, ListingDetail)
        super().relate(stored)

    def summary(self) -> Iterator[str]:
        return summary(self, self.site.name, self.most_pages)

    def _list(self, asked: Asked, page: int, earlier: list[str]) -> Request:
        query = self.site.joiner.join(asked["keywords"])
        meta = {
            "label": query,
            "revision": str(asked),
            "source": f"{self.site.name} {query}".strip(),
        }
        return self.site.request(asked["keywords"], asked["keyword_ids"], page).replace(
            errback=self.list_failed,
            cb_kwargs={"asked": asked, "page": page, "earlier": earlier},
            meta=meta | {"conditional": True, "repeatable": True},
            priority=LIST_PRIORITY,
        )

    def _result(self, row: Row, asked: Asked, page: int, position: int) -> Output:
        site, url = self.site, row["url"]
        known = {"asked": asked, "title": row.get("title"), "published": row["published"]}
        row = row | {"published": times.instant(row["published"] or "")}
        yield SearchResult(
            **asked,
            site=site.name,
            query=site.joiner.join(asked["keywords"]),
            snapshot=self.pass_id,
            page=page,
            position=position,
            url=url,
            title=row.get("title"),
            source=row.get("source"),
            published=row["published"],
            summary=row.get("summary"),
        )
        if not site.articles:
            values = {name: row[name] for name in site.fields if name != "url"}
            yield ListingRow(url=url, site=site.name, values=values, **asked)
        if self.details:
            yield Links([url], self.parse_detail, cb_kwargs=known, meta={"once": True})
