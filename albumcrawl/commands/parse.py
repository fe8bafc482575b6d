import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from scrapy import Spider
from scrapy.commands import parse
from scrapy.exceptions import ScrapyDeprecationWarning
from scrapy.http import Response
from twisted.internet.defer import Deferred

from albumcrawl.links import Links, Refill
from albumcrawl.page import pages_of


class Command(parse.Command):
    """Scrapy's own, but it shows `Links` as the requests that they stand for."""

    def run_callback(
        self, response: Response, callback: Any, cb_kwargs: Any = None
    ) -> Deferred[Any]:
        # Scrapy's command sets off this warning itself.
        warnings.filterwarnings("ignore", ".* returned a Deferred", ScrapyDeprecationWarning)
        output = super().run_callback(response, callback, cb_kwargs)
        return output.addCallback(_expand, callback.__self__, response.url)


def _expand(output: Iterable[Any], spider: Spider, base: str) -> Iterator[Any]:
    for value in output or ():
        if isinstance(value, Links):
            yield from (page.request(spider) for page in pages_of(value, spider, base))
        elif not isinstance(value, Refill):
            yield value
