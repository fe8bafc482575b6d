"""Albums' large covers. Each is a record in `files`, from which `albums.cover_path` is filled in.

An album and its cover each look for the other once they are written, so at least one finds it.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from scrapy import Request
from scrapy.settings import BaseSettings

from albumcrawl.items import identity
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common import files
from albumcrawl.spiders.douban_albums.items import Album
from albumcrawl.utils import urls
from albumcrawl.utils.batches import chunks

DOMAIN = "doubanio.com"
#: Without it, the answer is a few bytes of text that are typed as a picture.
REFERER = "https://www.douban.com/"
#: So many runs ask for a cover that cannot be had.
MAX_FAILURES = 4
#: The letter for a cover's size, in today's addresses and in older ones.
_SIZE = re.compile(r"(?<=/view/subject/)[sml](?=/public/)|(?<=/)[sml](?=pic/)")


def is_a_cover(url: str) -> bool:
    return urls.is_within(urls.hostname(url), DOMAIN)


def large(cover_url: str | None) -> str | None:
    """The address of the large cover. None if there is none on Douban's own hosts."""
    url = cover_url and urls.absolute(cover_url, REFERER)
    return _SIZE.sub("l", url) if url and is_a_cover(url) else None


def request(url: str, callback: Callable[..., Any], failures: int = 0) -> Request:
    """After each failure it is another page to the frontier, and so is asked for once more."""
    meta = files.meta(url) | {"recurs": True, "dont_archive": True}
    meta |= {"revision": str(failures)} if failures else {}
    return Request(url, callback, headers={"Referer": REFERER}, meta=meta)


def keep_out_of_feeds(settings: BaseSettings) -> None:
    """`-O albums.csv` is for albums, and not for the records of their covers."""
    only_albums = {"item_classes": [Album]}
    feeds = {uri: only_albums | options for uri, options in settings.getdict("FEEDS").items()}
    settings.set("FEEDS", feeds, settings.getpriority("FEEDS") or 0)


def fetched(records: Records, addresses: Iterable[str]) -> set[str]:
    """Those of these covers that we have."""
    known = files.known(records, wanted := list(addresses))
    return {url for url in wanted if "path" in known.get(identity(url), ())}


def lacking(records: Records) -> Iterator[tuple[str, int]]:
    """The covers that stored albums still lack, and how often each has failed."""
    albums = records.find(Album.collection, {}, ["cover_url", "cover_path"], batch_size=1000)
    for some in chunks(albums, 1000):
        for url, file in _fill_in(records, some).items():
            if "path" not in file and (failures := file.get("failures", 0)) < MAX_FAILURES:
                yield url, failures


def relate(records: Records, stored: Mapping[str, Sequence[Document]]) -> None:
    """Fill in `cover_path`, after albums or covers were written."""
    files.note_failures(records, stored.get("pages", ()), "parse_cover")
    albums = list(stored.get(Album.collection, ()))
    if new := [each["url"] for each in stored.get(files.File.collection, ())]:
        records.ensure_index(Album.collection, ["cover_url"])
        query = {"cover_url": {"$in": [_SIZE.sub(size, url) for url in new for size in "sml"]}}
        albums += records.find(Album.collection, query, ["cover_url"])
    _fill_in(records, albums)


def _fill_in(records: Records, albums: Sequence[Document]) -> dict[str, Document]:
    """Give these albums the covers that we have. Returns what `files` has of each, by address."""
    wanted = [(album, url) for album in albums if (url := large(album.get("cover_url")))]
    known = files.known(records, (url for _, url in wanted))
    found = {url: known.get(identity(url), {}) for _, url in wanted}
    changes = (
        ({"_id": album["_id"]}, {"$set": {"cover_path": path}})
        for album, url in wanted
        if (path := found[url].get("path")) and path != album.get("cover_path")
    )
    records.update(Album.collection, changes)
    return found
