"""Douban Music: an album or a list, by the address. A block page gives only `blocked`."""

from scrapy.http import Response

from albumcrawl.spiders.douban_albums import addresses, list_pages
from albumcrawl.spiders.douban_albums.spider import DoubanAlbums
from albumcrawl.utils import responses

REAL = ["douban/*.html"]
UNLABELLED = {
    "block-pow-challenge": {"blocked": "a challenge page"},
    "tag-minyao": {"count": 20},
}


def parse(body, case):
    response = Response(case["url"], body=body, headers={"Content-Type": case["content_type"]})
    if refusal := DoubanAlbums().blocked(response):
        return {"blocked": refusal}
    if addresses.album_id(response.url):
        return next(DoubanAlbums().parse(response))
    albums = list_pages.album_list(responses.text(response), response.url)
    return albums._asdict() | {"count": len(albums.ids)}


def real_case(name, labels):
    return {"expected": labels or UNLABELLED.get(name)}
