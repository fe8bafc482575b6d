import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, ClassVar

from scrapy import Request
from scrapy.http import Response

from albumcrawl.args import SpiderArgs
from albumcrawl.errors import BadInput, NoItem, Skipped, Unchanged
from albumcrawl.items import identity
from albumcrawl.links import URGENT, Links
from albumcrawl.parsers import lists
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Rerun
from albumcrawl.spiders.common.columns import ANY_TIME, Column, Walk, is_older, record_key
from albumcrawl.spiders.common.entries import Entry
from albumcrawl.spiders.common.feeds import FeedSpider
from albumcrawl.spiders.common.following import UNCHANGED
from albumcrawl.spiders.common.lists import ListSpider
from albumcrawl.spiders.common.news import Values, page_of
from albumcrawl.spiders.watch import logins, looks, origins, sources, topics
from albumcrawl.spiders.watch.health import Review, summary
from albumcrawl.spiders.watch.post import Post
from albumcrawl.utils import responses

logger = logging.getLogger(__name__)
MAX_PAGES = 1000
#: A first page has caught up if one of its last rows is known. Pinned rows are at its top.
LAST_ROWS = 3
NO_SOURCES = "There are no sources yet. Add some with `scrapy sources add URL`."


class WatchArgs(SpiderArgs):
    once: bool = False
    files: bool = True
    #: Every article is stored. Topics choose which are sent.
    match: ClassVar[Sequence[str]] = ()

    def crawl_key(self) -> None:
        return None


class Watch(FeedSpider, ListSpider):
    """Reads each source when it is due, stores its new articles, and sends the topics' stories."""

    name = sources.CRAWL
    Args = WatchArgs
    args: WatchArgs
    rerun = Rerun.ALWAYS
    watch_layout = watch_sources = owns_seeds = False
    gated = True
    custom_settings = {
        "DOWNLOAD_TIMEOUT": 30,
        "CONCURRENT_REQUESTS": 128,
        "FRONTIER_LEASE_SECONDS": 30,  # the sources of a worker that died are not read late
        "DOWNLOADER_MIDDLEWARES": {f"{__package__}.removed.RemovedSources": 50},
    }

    def __init__(self, *args: Any, **arguments: Any) -> None:
        super().__init__(*args, **arguments)
        self.stays = not self.args.once
        self._began, self._review = datetime.now(UTC), Review(self)
        self._post: Post | None = None

    async def start(self) -> AsyncIterator[Any]:
        if not self._post:
            await asyncio.to_thread(self._check_for_sources)
            self._post = Post(self.records, partial(topics.urls_in, settings=self.settings))
            self._post.start()
        for seed in await asyncio.to_thread(list, self.seeds()):
            yield seed
        await self._review.make_if_due()

    async def closed(self, reason: str) -> None:
        if self._post:
            await asyncio.to_thread(self._post.stop)
            if reason == "finished":
                await asyncio.to_thread(self._post.send_all)

    def _check_for_sources(self) -> None:
        if count := self.records.count(sources.COLLECTION):
            logger.info("%s %d source(s).", "Watching" if self.stays else "Reading", count)
        elif self.stays or self.records.count(topics.COLLECTION):
            logger.info(NO_SOURCES)
        else:
            raise BadInput(NO_SOURCES)

    def seeds(self) -> Iterator[Request | Links]:
        """All workers give the same seeds, until they are read. The frontier takes each once."""
        for source in sources.due(self.records, None if self.stays else self._began):
            url, key = source["url"], source["_id"]
            meta = {"conditional": True, "recurs": True, "label": key, "feed": key}
            facts = {"url": url, "kind": source["kind"], "since": source["since"]}
            yield Request(
                url,
                self.parse_source,
                headers=logins.headers(self.config, url),
                cb_kwargs=facts | {"added": source["first_seen"]},
                meta=meta | {"revision": source["next"].isoformat()},
                priority=URGENT,
            )
        yield from self.last_resort()

    def last_resort(self) -> Iterator[Links]:
        """The looks that are due. They come a batch at a time."""
        for article, planned in looks.due(self.records):
            facts = {"title": article["title"], "length": article["length"]}
            facts["published"] = article.get("published") and article["published"].isoformat()
            meta = {"label": article["_id"], "revision": planned.isoformat()}
            yield Links([article["url"]], self.parse_again, cb_kwargs=facts, meta=meta)

    async def parse_source(
        self,
        response: Response,
        url: str,
        kind: str,
        since: datetime | None,
        added: datetime,
    ) -> AsyncIterator[object]:
        """`added` tells a source that was removed and added again, so that it is read afresh."""
        if kind == "list":
            walk = Walk(url, None, "", since or ANY_TIME)
            await self.end_if_unchanged(response, walk)
            async for value in self._list(response, walk):
                yield value
        elif self.unchanged_since(response):
            raise Unchanged(UNCHANGED)
        elif entries := await self.entries_of(response, url):
            wanted = [each for each in entries if not is_older(each.published, since or ANY_TIME)]
            if not wanted:
                raise Skipped(sources.ALL_TOO_OLD)
            for each in await self.follow(wanted):
                yield each
        else:
            raise NoItem("it is no feed any more")

    def _list(self, response: Response, walk: Walk) -> Values:
        page = page_of(response)
        if not (listing := lists.parse(page, responses.served_at(response))):
            raise NoItem("the page shows no rows")
        return self.begin(listing, walk._replace(title=page.title or None))

    def parse_again(self, response: Response, **facts: Any) -> Values:
        """An article that matched a topic, a day or a week later."""
        return self.parse_article(response, **facts, key=response.meta["label"])

    def follows(self, request: Request, url: str) -> bool:
        """An article that has been removed may lead to its site's home page."""
        return request.callback != self.parse_again or identity(url) == identity(request.url)

    def most_pages(self, walk: Walk) -> int:
        return MAX_PAGES if walk.known_until or walk.since > ANY_TIME else 1

    def last_whole_walk(self, walk: Walk) -> Document | None:
        query = {"_id": record_key(self.crawl_id, walk.feed)}
        return next(self.records.find(Column.collection, query), None)

    def rows_to_end_with(
        self, entries: Sequence[Entry], seen: Sequence[bool], walk: Walk
    ) -> int | None:
        """Rows below the last known one were never wanted: the first reading stopped above them."""
        if not walk.pages_read:
            return len(entries) if any(seen[-LAST_ROWS:]) else None
        if any(seen):
            return max(number for number, is_seen in enumerate(seen, 1) if is_seen)
        long_ago = (walk.known_until or ANY_TIME) - origins.BACKDATED
        return 0 if all(is_older(entry.published, long_ago) for entry in entries) else None

    async def row(self, entry: Entry, walk: Walk) -> Sequence[Article | Links]:
        """A row that is a file is its own article, and need not be stored at each reading."""
        values, stored = await super().row(entry, walk), {"_id": entry.target, "title": entry.title}
        if not isinstance(values[0], Article):
            return values
        count = await asyncio.to_thread(self.records.count, Article.collection, stored)
        return values[1:] if count else values

    def page_link(self, url: str, walk: Walk) -> Links:
        """Each walk has its own pages, but one that takes several readings is made only once."""
        link = super().page_link(url, walk)
        link.meta |= {"feed": identity(walk.feed), "revision": f"{walk.known_until} {walk.since}"}
        return link

    def relate(self, stored: Mapping[str, Sequence[Document]]) -> None:
        super().relate(stored)
        rows, walks = stored.get("pages", ()), stored.get(Column.collection, ())
        if again := [row for row in rows if row["callback"] == "parse_again"]:
            looks.note(self.records, again)
        readings = [row for row in rows if row["callback"] == "parse_source"]
        if readings or walks:
            sources.note_readings(self.records, readings, walks)

    def summary(self) -> Iterator[str]:
        return summary(self.records, self._began)
