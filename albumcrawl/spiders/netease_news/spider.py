from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from scrapy.http import Response

from albumcrawl.args import CommaList, LimitArgs
from albumcrawl.errors import BadInput, Fatal, NoItem
from albumcrawl.items import Record
from albumcrawl.links import Links
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Rerun
from albumcrawl.spiders.common import tags
from albumcrawl.spiders.common.news import NewsSpider, lead_of
from albumcrawl.spiders.netease_news import parser as netease
from albumcrawl.spiders.netease_news.items import Ranking
from albumcrawl.utils import responses

TODAYS_CATEGORIES = ("热点排行", "要闻", "热闻")
MAX_HEADLINE_PAGES = 10
LIST_PRIORITY, LIST = 1, {"conditional": True}
Output = Iterator[Ranking | Links]


class NewsArgs(LimitArgs):
    categories: CommaList = []
    articles: bool = True

    def crawl_key(self) -> Any:
        is_default = self.articles and not self.categories
        return None if is_default else [sorted(self.categories), self.articles]


class NeteaseNews(NewsSpider):
    """NetEase's news rankings, one snapshot a run, and the articles on them."""

    name = "netease_news"
    Args = NewsArgs
    args: NewsArgs
    rerun = Rerun.ALWAYS
    own_hosts = (netease.HOST,)

    @property
    def counted(self) -> tuple[type, ...]:  # type: ignore[override]
        return (Article,) if self.args.articles else (Ranking,)

    def seeds(self) -> Iterator[Links]:
        yield Links([netease.RANK], errback=self.todays_lists, meta=LIST, priority=LIST_PRIORITY)

    def parse(self, response: Response) -> Output:
        html = responses.text(response)
        if not (entries := list(netease.tables(html, response.url))):
            yield from self.todays_lists()
            yield from self.parse_home(response)
            return
        pages = netease.categories(html, response.url)
        self._check_categories([*pages, *(entry["category"] for entry in entries)])
        yield from self._ranked(entries)
        for name in filter(self._wanted, pages):
            yield self._list(pages[name], self.parse_category, category=name)

    def parse_category(self, response: Response, category: str) -> Output:
        if not (entries := list(netease.tables(responses.text(response), response.url, category))):
            raise NoItem("no ranking tables")
        yield from self._ranked(entries)

    def todays_lists(self, _failure: object = None) -> Iterator[Links]:
        self._check_categories(TODAYS_CATEGORIES)
        lists = [
            self._list(netease.HOME, self.parse_home),
            self._list(netease.HEADLINES.format(""), self.parse_headlines, page=1, before=0),
            self._list(netease.HOT_FLOW, self.parse_hot_flow),
        ]
        yield from (
            link for name, link in zip(TODAYS_CATEGORIES, lists, strict=True) if self._wanted(name)
        )

    def parse_home(self, response: Response) -> Output:
        yield from self._ranked(netease.hot_list(responses.text(response), response.url))

    def parse_headlines(self, response: Response, page: int, before: int) -> Output:
        entries = list(netease.headlines(responses.text(response), before))
        yield from self._ranked(entries)
        if entries and page < MAX_HEADLINE_PAGES:
            url = netease.HEADLINES.format(f"_{page + 1:02}")
            yield self._list(url, self.parse_headlines, page=page + 1, before=entries[-1]["rank"])

    def parse_hot_flow(self, response: Response) -> Output:
        yield from self._ranked(netease.hot_flow(responses.text(response)))

    def parse_article(
        self, response: Response, title: str | None, category: str
    ) -> AsyncIterator[Record | Links]:
        return self.article(response, lead_of(title), categories=[category])

    def relate(self, stored: Mapping[str, Sequence[Document]]) -> None:
        tags.spread(self.records, stored, Ranking, Article)
        super().relate(stored)

    def summary(self) -> Iterator[str]:
        rows = self.records.count("rankings", {"snapshot": self.pass_id})
        if self.finished and not rows:
            raise Fatal("NetEase's lists gave no story: its pages may have changed. See `pages`.")
        yield f"Snapshot {self.pass_id} has {rows:,} entries."

    def _wanted(self, category: str) -> bool:
        return not self.args.categories or category in self.args.categories

    def _check_categories(self, known: Collection[str]) -> None:
        for name in self.args.categories:
            if name not in known:
                raise BadInput(
                    f"Unknown category {name!r}. Known: {', '.join(dict.fromkeys(known))}."
                )

    def _list(self, url: str, callback: Any, **arguments: Any) -> Links:
        return Links([url], callback, cb_kwargs=arguments, meta=LIST, priority=LIST_PRIORITY)

    def _ranked(self, entries: Iterable[netease.Entry]) -> Output:
        for entry in entries:
            if self._wanted(entry["category"]):
                yield Ranking(**entry, snapshot=self.pass_id)
                if self.args.articles:
                    known = {"title": entry["title"], "category": entry["category"]}
                    yield Links(
                        [entry["url"]], self.parse_article, cb_kwargs=known, meta={"once": True}
                    )
