import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence

from scrapy.http import Response

from albumcrawl.errors import BadInput, NoItem, Skipped
from albumcrawl.items import Record, identity
from albumcrawl.links import Links
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Rerun
from albumcrawl.spiders.common.entries import Entry
from albumcrawl.spiders.common.news import NewsSpider, lead_of
from albumcrawl.spiders.rss_articles import recognise, stand_ins, subscriptions
from albumcrawl.spiders.rss_articles.args import A_FEED, FeedArgs, feed_url
from albumcrawl.spiders.rss_articles.summary import NO_MATCH, summary
from albumcrawl.utils import responses
from albumcrawl.utils.words import holds_any

FEED_PRIORITY, MATCH_PRIORITY = 2, 1


class RssArticles(NewsSpider):
    """The entries of feeds, and the full text of each new one's page."""

    name = "rss_articles"
    Args = FeedArgs
    args: FeedArgs
    rerun = Rerun.ALWAYS
    watch_layout = False
    owns_seeds = False  # a feed that is down is asked for again by the next pass
    gated = True
    # Each feed in flight holds a connection and all its entries.
    custom_settings = {"DOWNLOAD_TIMEOUT": 30, "CONCURRENT_REQUESTS": 48}

    @property
    def counted(self) -> tuple[type, ...]:  # type: ignore[override]
        return (Article,) if self.args.details else (Entry,)

    def seeds(self) -> Iterator[Links]:
        feeds = subscriptions.named(self.records, self.args)
        if not self.config.FRONTIER_WAIT:
            subscriptions.require_some(feeds, self.args)
        for feed in subscriptions.current(self.records, feeds):
            if not feed.is_gone:
                yield self._feed(feed.url, feed.aliases)

    def pushed(self, line: str) -> Iterator[Links]:
        if not (url := feed_url(line)):
            raise BadInput(f"{line!r} is not {A_FEED}.")
        yield self._feed(url, [])

    async def parse_feed(
        self, response: Response, feed: str = "", aliases: Sequence[str] = ()
    ) -> list[Entry | Links]:
        """A feed that was asked for at the address `feed`."""
        return await asyncio.to_thread(self._read, response, feed or response.url, aliases)

    parse = parse_feed

    def parse_article(
        self,
        response: Response,
        title: str | None = None,
        published: str | None = None,
        categories: Sequence[str] = (),
    ) -> AsyncIterator[Record | Links]:
        return self.article(response, lead_of(title, published), categories=list(categories))

    def relate(self, stored: Mapping[str, Sequence[Document]]) -> None:
        made = stand_ins.update(self.records, stored, self.args.match)
        super().relate({**stored, "articles": [*stored.get("articles", ()), *made]})

    def summary(self) -> Iterable[str]:
        feeds = subscriptions.named(self.records, self.args)
        return summary(self, list(subscriptions.current(self.records, feeds)))

    def _feed(self, url: str, aliases: Sequence[str]) -> Links:
        return Links(
            [url],
            self.parse_feed,
            cb_kwargs={"feed": url, "aliases": aliases},
            meta={"conditional": True, "label": url, "source": url},
            priority=FEED_PRIORITY,
        )

    def _read(self, response: Response, feed: str, aliases: Sequence[str]) -> list[Entry | Links]:
        """In a thread: a long feed takes seconds, and the stored entries are looked up."""
        from albumcrawl.parsers import feeds

        content_type = responses.header(response, "Content-Type")
        if not (parsed := feeds.parse(response.body, content_type, response.url, whole=True)):
            link = self._feed(_declared_feed(response), aliases)
            link.meta["label"] = response.meta.get("label")
            return [link]
        own: Document = {"feed": feed, "feed_id": identity(feed), "feed_title": parsed.title}
        entries = [
            Entry(**entry._asdict(), **own, entry_id="", target=entry.url and identity(entry.url))
            for entry in parsed.entries
            if any(entry)
        ]
        if not entries:
            raise NoItem("the feed has no entries")
        records = getattr(self, "records", None)  # `scrapy parse` has no database
        names = [identity(feed), identity(response.url), *aliases]
        entries = recognise.assign_ids(
            entries, recognise.known(records, names, entries) if records else ()
        )
        if self.args.details:
            return [*entries, *self._pages(entries)]
        if not (entries := list(filter(self._matches, entries))):
            raise Skipped(NO_MATCH)
        return [*entries]

    def _pages(self, entries: Sequence[Entry]) -> Iterator[Links]:
        uses = Counter(entry.target for entry in entries)
        for entry in entries:
            if not entry.url:
                continue
            known: Document = {"categories": entry.categories}
            if uses[entry.target] == 1:  # a page that several entries share has its own title
                known["title"] = entry.title
                known["published"] = entry.published and entry.published.isoformat()
            yield Links(
                [entry.url],
                self.parse_article,
                cb_kwargs=known,
                meta={"once": True, "label": entry.target},
                priority=MATCH_PRIORITY if self.args.match and self._matches(entry) else 0,
            )

    def _matches(self, entry: Entry) -> bool:
        return holds_any(self.args.match, entry.title, entry.summary, entry.content)


def _declared_feed(response: Response) -> str:
    """The feed that a web page names as its own, as when a blog's address was given for it."""
    from albumcrawl.parsers import links

    for link in links.in_page(responses.text(response), response.url).links:
        if link.kind == "declared":
            if identity(link.url) == identity(response.url):
                break
            return link.url
    raise NoItem("not a feed")
