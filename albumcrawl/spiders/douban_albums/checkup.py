"""The pages of Douban Music that `scrapy doctor` looks at."""

from scrapy import Request
from scrapy.http import Response

from albumcrawl.spiders.common.checkup import Check, Examine, Fields
from albumcrawl.spiders.douban_albums import parser as douban
from albumcrawl.spiders.douban_albums.spider import DEFAULT_START, DoubanAlbums
from albumcrawl.utils import responses

_LISTS = {"Top 250": "top250", "tag": "tag/民谣", "chart": "chart"}
#: Any album in the Top 250 has these.
_REQUIRED = (
    "title", "rating", "rating_count", "performers", "release_date_text", "tracks", "cover_url",
    "recommended_ids",
)  # fmt: skip


def read(response: Response) -> list[Fields]:
    text, url = responses.text(response), response.url
    if douban.album_id(url):
        return [vars(douban.album(text, url))]
    return [douban.album_list(text, url)._asdict()]


async def run(examine: Examine) -> None:
    spider, ids = DoubanAlbums(), list[str]()
    for name, path in _LISTS.items():
        request = Request(f"https://{douban.HOST}/{path}")
        for found in await examine(Check(name, spider, request, read, ["ids"], "douban")):
            ids += found["ids"]
    first, other, *_ = map(douban.album_url, [*ids, DEFAULT_START, DEFAULT_START])
    await examine(Check("album", spider, Request(first), read, _REQUIRED, "douban", other=other))
