import asyncio
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from scrapy import Request
from scrapy.http import Response
from w3lib.encoding import http_content_type_encoding

from albumcrawl.errors import BadInput
from albumcrawl.links import Links
from albumcrawl.spider import Document, FrontierSpider, Rerun
from albumcrawl.spiders.douban_albums import lists
from albumcrawl.spiders.douban_albums import parser as douban
from albumcrawl.spiders.douban_albums.args import A_START, AlbumArgs
from albumcrawl.spiders.douban_albums.items import Album
from albumcrawl.utils import responses
from albumcrawl.utils.batches import chunks

DEFAULT_START = "26590388"
#: Above any rating's priority: what the user asks for comes first.
SEED_PRIORITY = 1000


class DoubanAlbums(FrontierSpider):
    """Albums on Douban Music: those that you name, and by default all that they recommend."""

    name = "douban_albums"
    Args = AlbumArgs
    args: AlbumArgs
    pages_last = True
    own_hosts = (douban.HOST,)
    custom_settings = {"HOST_RATE": 0.25}
    _aside: set[str] | None = None

    @property
    def rerun(self) -> Rerun:  # type: ignore[override]
        return Rerun.CONTINUE if self.args.follow else Rerun.ALWAYS

    def seeds(self) -> Iterator[Links]:
        args = self.args
        if not (args.follow or args.start or args.refresh is not None or self.config.FRONTIER_WAIT):
            raise BadInput("With follow=false, name the albums: give start, seeds or refresh.")
        for some in chunks(args.start, 1000):
            had = () if args.follow else self.already_have(some)
            yield from (self._seed(url) for url in some if url not in had)
        if args.follow and not args.start:
            yield self._seed(douban.album_url(DEFAULT_START))
        if cutoff := self._refresh_cutoff():
            for old in self.records.find("albums", {"last_seen": {"$lt": cutoff}}, ["last_seen"]):
                meta = self._again(old["last_seen"])
                yield Links([douban.album_url(old["_id"])], meta=meta, priority=SEED_PRIORITY)
        for ids in chunks(self._stored_aside() if args.follow else (), 1000):
            yield from self._onward_from({"_id": {"$in": ids}})

    def pushed(self, line: str) -> Iterator[Links]:
        if not (start := douban.start_url(line)):
            raise BadInput(f"{line!r} is not {A_START}.")
        yield self._seed(start)

    def last_resort(self) -> Iterator[Links]:
        if self.args.follow and not self.args.start:
            yield Links([douban.TOP_250], self.parse_list)

    def stored_links(self) -> Iterator[Links]:
        return self._onward_from({})

    def parse(self, response: Response, listed_in: Sequence[str] = ()) -> Iterator[Album | Links]:
        charset = http_content_type_encoding(responses.header(response, "Content-Type"))
        album = douban.album(response.body, response.url, charset)
        album.lists = list(listed_in)
        yield album
        if self.args.follow:
            yield self._onward(vars(album))

    async def parse_list(self, response: Response, before: int = 0) -> list[Links]:
        """A page of a tag or a chart, whose earlier pages had `before` albums."""
        page = douban.album_list(responses.text(response), response.url)
        if records := getattr(self, "records", None):  # `scrapy parse` has no database
            await asyncio.to_thread(lists.note, records, page.name, page.ids)
        albums = map(douban.album_url, page.ids)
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
                    cb_kwargs={"before": before},
                    meta=self._again(response.meta.get("revision", "")),
                    priority=SEED_PRIORITY + ahead,
                )
            )
        return links

    def blocked(self, response: Response) -> str | None:
        if target := responses.location(response):
            return douban.block_address(target)
        if b'id="info"' in response.body or response.status == 404:  # spare albums a second parse
            return None
        return douban.block_page(responses.text(response))

    def follows(self, request: Request, url: str) -> bool:
        return douban.start_url(url) is not None  # films and books share the albums' ids

    def already_have(self, addresses: Sequence[str]) -> Collection[str]:
        """The stored albums that are not due. The walk's own are in its seen set anyway."""
        if self.args.follow and not self._stored_aside():
            return ()
        ids = set(filter(None, map(douban.album_id, addresses)))
        if self.args.follow:
            ids &= self._stored_aside()
        query: Document = {"_id": {"$in": list(ids)}}
        if cutoff := self._refresh_cutoff():
            query["last_seen"] = {"$gte": cutoff}
        return {douban.album_url(had["_id"]) for had in self.records.find("albums", query, ["_id"])}

    def relate(self, stored: Mapping[str, Sequence[Document]]) -> None:
        lists.catch_up(self.records, stored)

    def summary(self) -> Iterable[str]:
        for name in dict.fromkeys(filter(None, map(douban.list_name, self.args.start))):
            listed = self.records.count(lists.COLLECTION, {"lists": name})
            if listed:
                stored = self.records.count("albums", {"lists": name})
                yield f"{name}: {stored:,} of its {listed:,} known albums are stored."
            elif self.finished:
                yield f"{name} lists no album. Check the address in a browser."

    def _stored_aside(self) -> set[str]:
        """The albums that runs with `follow=false` had stored when this one began."""
        if self._aside is None:
            query = {"crawl": {"$regex": f"^{self.name}-"}, "state": "done", "items": {"$gt": 0}}
            rows = self.records.find("pages", query, ["url"])
            self._aside = {douban_id for row in rows if (douban_id := douban.album_id(row["url"]))}
        return self._aside

    def _refresh_cutoff(self) -> datetime | None:
        days = self.args.refresh
        return None if days is None else datetime.now(UTC) - timedelta(days=days)

    def _again(self, revision: object) -> dict[str, str]:
        """The meta that takes the walk back to a seen page. Other runs begin with none seen."""
        return {"revision": str(revision)} if self.args.follow else {}

    def _seed(self, url: str) -> Links:
        if douban.album_id(url):
            return Links([url], priority=SEED_PRIORITY)
        meta = self._again(datetime.now(UTC))
        return Links([url], self.parse_list, meta=meta, priority=SEED_PRIORITY)

    def _onward_from(self, query: Document) -> Iterator[Links]:
        fields = ["recommended_ids", "other_version_ids", "rating"]
        return map(self._onward, self.records.find("albums", query, fields))

    def _onward(self, album: dict[str, Any]) -> Links:
        ids = album.get("recommended_ids", []) + album.get("other_version_ids", [])
        order = self.args.order
        return Links(
            map(douban.album_url, ids[::-1] if order == "dfs" else ids),
            priority=round(10 * (album.get("rating") or 0)) if order == "best" else 0,
            first=order == "dfs",
        )
