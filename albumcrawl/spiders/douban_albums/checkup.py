"""The pages of Douban that `scrapy doctor` looks at."""

from scrapy import Request
from scrapy.http import Response

from albumcrawl.parsers.documents import kinds
from albumcrawl.spiders.common.checkup import Check, Examine, Fields
from albumcrawl.spiders.douban_albums import addresses, covers, list_pages, parser
from albumcrawl.spiders.douban_albums.spider import DEFAULT_START, DoubanAlbums
from albumcrawl.utils import responses

_LISTS = {"Top 250": "top250", "tag": "tag/民谣", "chart": "chart"}
#: Lists of single users, and what must be on each. Any 豆列 will do, though it has no album.
_SAMPLES = {
    "doulist": ("https://www.douban.com/doulist/45473911/", "links"),
    "collection": (f"https://{addresses.HOST}/people/ahbei/collect?start=0&mode=grid", "ids"),
}
#: Any album in the Top 250 has these.
_REQUIRED = (
    "title", "rating", "rating_count", "performers", "release_date_text", "tracks", "cover_url",
    "recommended_ids",
)  # fmt: skip


def read(response: Response) -> list[Fields]:
    url = response.url
    if covers.is_a_cover(url):
        return [{"picture": kinds.picture(response.body)}]
    if addresses.album_id(url):
        return [vars(parser.album(responses.text(response), url))]
    found = list_pages.album_list(responses.text(response), url)
    return [found._asdict() | {"links": list(filter(None, found.links))}]


async def run(examine: Examine) -> None:
    spider, ids = DoubanAlbums(), list[str]()
    for name, path in _LISTS.items():
        request = Request(f"https://{addresses.HOST}/{path}")
        for found in await examine(Check(name, spider, request, read, ["ids"], "douban")):
            ids += found["ids"]
    first, other, *_ = map(addresses.album_url, [*ids, DEFAULT_START, DEFAULT_START])
    check = Check("album", spider, Request(first), read, _REQUIRED, "douban", other=other)
    for album in await examine(check):
        if url := covers.large(album["cover_url"]):
            request = Request(url, headers={"Referer": covers.REFERER})
            await examine(Check("cover", spider, request, read, ["picture"], "douban"))
    for name, (url, field) in _SAMPLES.items():
        await examine(Check(name, spider, Request(url), read, [field], "douban", is_a_sample=True))
    request = Request(addresses.search_url("周杰伦"))
    await examine(Check("search", spider, request, read, ["ids"], "douban", is_a_sample=True))
