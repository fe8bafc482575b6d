import asyncio
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from w3lib.encoding import http_content_type_encoding

from albumcrawl.errors import BadInput, NoItem, Skipped
from albumcrawl.items import digest
from albumcrawl.links import Links
from albumcrawl.parsers.documents import kinds
from albumcrawl.spider import Document, FrontierSpider, Rerun
from albumcrawl.spiders.common import files
from albumcrawl.spiders.douban_albums import (
    addresses,
    covers,
    list_pages,
    lists,
    parser,
    refusals,
    starts,
)
from albumcrawl.spiders.douban_albums.args import AlbumArgs
from albumcrawl.spiders.douban_albums.items import Album
from albumcrawl.utils import responses
from albumcrawl.utils.batches import chunks

logger = logging.getLogger(__name__)
DEFAULT_START = "26590388"
#: Above any rating's priority: what the user asks for comes first.
SEED_PRIORITY = 1000


class DoubanAlbums(FrontierSpider):
    """Albums on Douban Music: those that you name, and by default all that they recommend."""

    name = "douban_albums"
    Args = AlbumArgs
    args: AlbumArgs
    pages_last = True
    counted = (Album,)
    own_hosts = (addresses.HOST,)
    custom_settings = {"HOST_RATE": 0.25}
    _aside: set[str] | None = None
    _store: Path | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **arguments)
        spider.max_records = spider.args.total
        if spider.args.covers:
            spider._store = files.folder(spider.config)  # a mistake in it is told at once
            spider.file_domains = (covers.DOMAIN,)
            covers.keep_out_of_feeds(crawler.settings)
        return spider

    @property
    def rerun(self) -> Rerun:  # type: ignore[override]
        return Rerun.CONTINUE if self.args.follow else Rerun.ALWAYS

    def seeds(self) -> Iterator[Links | Request]:
        args = self.args
        is_aimed = args.start or args.covers or args.refresh is not None
        if not (args.follow or is_aimed or self.config.FRONTIER_WAIT):
            raise BadInput(
                "With follow=false, name the albums: give start, seeds, search, refresh or covers."
            )
        for some in chunks(args.start, 1000):
            had = () if args.follow else self._stored_albums(some)
            yield from (self._seed(url) for url in some if url not in had)
        if args.follow and not args.start:
            yield self._seed(addresses.album_url(DEFAULT_START))
        if cutoff := self._refresh_cutoff():
            for old in self.records.find("albums", {"last_seen": {"$lt": cutoff}}, ["last_seen"]):
                meta = self._again(old["last_seen"])
                yield Links([addresses.album_url(old["_id"])], meta=meta, priority=SEED_PRIORITY)
        aside = self._stored_aside() if args.follow else set()
        for ids in chunks(aside, 1000):
            for links in self._onward_from({"_id": {"$in": ids}}):
                links.urls = [url for url in links.urls if addresses.album_id(url) not in aside]
                yield links
        for url, failures in covers.lacking(self.records) if args.covers else ():
            yield covers.request(url, self.parse_cover, failures)

    def pushed(self, line: str) -> Iterator[Links]:
        if not (start := starts.page_for(line)):
            raise BadInput(f"{starts.complaint(line)}.")
        yield self._seed(start)

    def trial(self, url: str | None) -> Request:
        is_a_list = addresses.list_name(url := url or "")
        return Request(url, self.parse_list if is_a_list else self.parse)

    def last_resort(self) -> Iterator[Links]:
        if self.args.follow and not self.args.start:
            yield Links([addresses.TOP_250], self.parse_list)

    def stored_links(self) -> Iterator[Links]:
        return self._onward_from({})

    def parse(
        self, response: Response, listed_in: Sequence[str] = ()
    ) -> Iterator[Album | Links | Request]:
        charset = http_content_type_encoding(responses.header(response, "Content-Type"))
        album = parser.album(response.body, response.url, charset)
        album.lists = list(listed_in)
        yield album
        if self.args.follow:
            yield self._onward(vars(album))
        if self.args.covers and (url := covers.large(album.cover_url)):
            yield covers.request(url, self.parse_cover)

    async def parse_cover(self, response: Response) -> list[files.File]:
        if not (extension := kinds.picture(response.body)):
            raise NoItem("a message in the picture's place")
        # A run with no `covers` gets those that another has left pending.
        self._store, url = self._store or files.folder(self.config), response.meta["label"]
        return [await asyncio.to_thread(files.save, self._store, url, response.body, extension)]

    async def parse_list(
        self, response: Response, before: int = 0, previous: str = ""
    ) -> list[Links]:
        """A page of a list, after `before` albums. `previous` stands for the last page's rows."""
        page = list_pages.album_list(responses.text(response), response.url)
        if page.ids and digest(page.links) == previous:
            raise Skipped("it repeats the page before")
        if not (page.ids or page.next_url):
            raise Skipped("none of its rows is an album")
        if records := self._records:
            await asyncio.to_thread(lists.note, records, page.name, page.ids)
        albums = map(addresses.album_url, page.ids)
        links = [Links(albums, cb_kwargs={"listed_in": [page.name]}, priority=SEED_PRIORITY)]
        if page.next_url:
            before += len(page.ids)
            # Read ahead as far as this run can get. An album that was first met as a
            # recommendation would keep its place at the back of the queue.
            ahead = self.args.follow and before < self.args.limit
            links.append(
                Links(
                    [page.next_url],
                    self.parse_list,
                    cb_kwargs={"before": before, "previous": digest(page.links)},
                    meta=self._again(response.meta.get("revision", "")) | {"label": page.name},
                    priority=SEED_PRIORITY + ahead,
                )
            )
        return links

    def blocked(self, response: Response) -> str | None:
        if target := responses.location(response):
            return refusals.block_address(target)
        is_whole = kinds.picture(response.body) or b'id="info"' in response.body
        if is_whole or response.status == 404:  # spare albums a second parse
            return None
        return refusals.block_page(responses.text(response))

    def follows(self, request: Request, url: str) -> bool:
        if covers.is_a_cover(request.url):
            return covers.is_a_cover(url)
        return addresses.page_for(url) is not None  # films and books share the albums' ids

    def already_have(self, addresses: Sequence[str]) -> Collection[str]:
        pictures = filter(covers.is_a_cover, addresses) if self.args.covers else ()
        return {*self._stored_albums(addresses), *covers.fetched(self.records, pictures)}

    def relate(self, stored: Mapping[str, Sequence[Document]]) -> None:
        lists.catch_up(self.records, stored)
        if self.args.covers or files.File.collection in stored:
            covers.relate(self.records, stored)
        for row in filter(lists.is_unread, stored.get("pages", ())):
            logger.warning("A page of %s could not be read: %s.", row["label"], row["reason"])

    def summary(self) -> Iterable[str]:
        for name in dict.fromkeys(filter(None, map(addresses.list_name, self.args.start))):
            yield from lists.summary(self.records, name, self.pass_id if self.finished else None)
        if self.args.covers:
            had, all_of = (
                self.records.count("albums", {field: {"$type": "string"}})
                for field in ("cover_path", "cover_url")
            )
            yield f"Covers: {had:,} of {all_of:,} are in {self._store}."

    def _stored_albums(self, links: Sequence[str]) -> set[str]:
        """The stored albums that are not due. The walk's own are in its seen set anyway."""
        if self.args.follow and not self._stored_aside():
            return set()
        ids = set(addresses.album_ids(links))
        if self.args.follow:
            ids &= self._stored_aside()
        query: Document = {"_id": {"$in": list(ids)}}
        if cutoff := self._refresh_cutoff():
            query["last_seen"] = {"$gte": cutoff}
        stored = self.records.find("albums", query, ["_id"])
        return {addresses.album_url(album["_id"]) for album in stored}

    def _stored_aside(self) -> set[str]:
        """The albums that runs with `follow=false` had stored when this one began."""
        if self._aside is None:
            query = {"crawl": {"$regex": f"^{self.name}-"}, "state": "done", "items": {"$gt": 0}}
            rows = self.records.find("pages", query, ["url"])
            self._aside = {
                douban_id for row in rows if (douban_id := addresses.album_id(row["url"]))
            }
        return self._aside

    def _refresh_cutoff(self) -> datetime | None:
        days = self.args.refresh
        return None if days is None else datetime.now(UTC) - timedelta(days=days)

    def _again(self, revision: object) -> dict[str, str]:
        """The meta that takes the walk back to a seen page. Other runs begin with none seen."""
        return {"revision": str(revision)} if self.args.follow else {}

    def _seed(self, url: str) -> Links:
        if addresses.album_id(url):
            return Links([url], priority=SEED_PRIORITY)
        meta = self._again(datetime.now(UTC)) | {"label": addresses.list_name(url) or ""}
        return Links([url], self.parse_list, meta=meta, priority=SEED_PRIORITY)

    def _onward_from(self, query: Document) -> Iterator[Links]:
        fields = ["recommended_ids", "other_version_ids", "rating"]
        return map(self._onward, self.records.find("albums", query, fields))

    def _onward(self, album: dict[str, Any]) -> Links:
        ids = album.get("recommended_ids", []) + album.get("other_version_ids", [])
        order = self.args.order
        return Links(
            map(addresses.album_url, ids[::-1] if order == "dfs" else ids),
            priority=round(10 * (album.get("rating") or 0)) if order == "best" else 0,
            first=order == "dfs",
        )
