"""The search pages that `scrapy doctor` looks at: one of each site that is shipped."""

from functools import partial

from scrapy.http import Response

from albumcrawl.spiders.common.checkup import Check, Examine, Fields
from albumcrawl.spiders.keyword_search.args import load_site, shipped_sites
from albumcrawl.spiders.keyword_search.spider import KeywordSearch
from albumcrawl.utils import responses

#: Any news or travel site has results for these.
_WORDS = ("上海", "北京")
_REQUIRED = ("url", "title", "source", "published")


def read(response: Response, site: str) -> list[Fields]:
    return [*load_site(site).read_rows(responses.text(response), response.url)]


async def run(examine: Examine) -> None:
    for name in shipped_sites():
        spider = KeywordSearch(site=name, keywords=_WORDS[0])
        site = spider.site
        request = site.request(_WORDS[: 2 if "second" in site.placeholders else 1], (), 1)
        required = [field for field in _REQUIRED if field in site.fields]
        reader = partial(read, site=name)
        await examine(Check(name, spider, request, reader, required, "search", {"site": name}))
