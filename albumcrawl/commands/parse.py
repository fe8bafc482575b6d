import argparse
import sys
import warnings
from collections.abc import AsyncIterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from scrapy import Request, Spider
from scrapy.commands import parse
from scrapy.exceptions import ScrapyDeprecationWarning
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.spider import iterate_spider_output
from twisted.internet.defer import Deferred

from albumcrawl.args import SEEDLESS
from albumcrawl.errors import Fatal, PageEnd
from albumcrawl.links import Links, Refill
from albumcrawl.spider import FrontierSpider
from albumcrawl.utils import wording

#: Stands for the address where a site file is given in its place.
_ITS_OWN = "https://site.invalid/"


class Command(parse.Command):
    """Scrapy's own, but it takes a site file too, shows `Links` as requests, and a list as rows."""

    def syntax(self) -> str:
        return "[options] <url or site.yaml>"

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if args and Path(args[0]).suffix.lower() in (".yaml", ".yml") and "://" not in args[0]:
            opts.spargs["site"], args = args[0], args[1:]
        if "site" in opts.spargs and not opts.spider:
            opts.spider = "keyword_search"
        if opts.spider == "keyword_search":
            args = [_as_url(arg) for arg in args] or [_ITS_OWN]
        try:
            super().run(args, opts)
        except Fatal as error:
            print(error, file=sys.stderr)
            self.exitcode = error.exit_status

    def set_spidercls(self, url: str, opts: argparse.Namespace) -> None:
        """`site` reads any page that no other spider claims."""
        assert self.crawler_process
        loader = self.crawler_process.spider_loader
        if not (opts.spider or loader.find_by_request(Request(url))) and "site" in loader.list():
            opts.spider = "site"
        super().set_spidercls(url, opts)

    def print_results(self, opts: argparse.Namespace) -> None:
        """A list is shown as a row a line, and then its next page."""
        from albumcrawl.spiders.site import summary

        items, requests = (chain(*found.values()) for found in (self.items, self.requests))
        shown = list(summary.of_trial(items, requests)) if opts.spider == "site" else []
        if shown and not opts.verbose:
            print(wording.printable("\n".join(shown)))
        else:
            super().print_results(opts)

    def start_parsing(self, url: str, opts: argparse.Namespace) -> None:
        """A trial needs no seeds, and may read a saved page."""
        assert self.spidercls and self.crawler_process and self.settings
        if not issubclass(self.spidercls, FrontierSpider):
            super().start_parsing(url, opts)
            return
        arguments = self.spidercls.Args.parse(opts.spargs, context=SEEDLESS)
        if url.startswith("file:"):
            self.settings.set("DOWNLOAD_HANDLERS", {}, "cmdline")
        self.pcrawler = self._create_crawler(self.spidercls)
        self.crawler_process.crawl(self.pcrawler, arguments)
        self.crawler_process.start()
        if not self.first_response:
            raise Fatal(self._failure or "No page was downloaded.")

    _failure = ""

    def prepare_request(self, spider: Spider, request: Request, opts: Any) -> Request:
        if isinstance(spider, FrontierSpider):
            request = spider.trial(None if request.url == _ITS_OWN else request.url)
            request.errback = self._note_failure
        return super().prepare_request(spider, request, opts)

    def _note_failure(self, failure: Any) -> None:
        answer = getattr(failure.value, "response", None)
        cause = f"HTTP {answer.status}" if answer else failure.getErrorMessage()
        self._failure = f"{failure.request.url} could not be had: {cause.rstrip('.')}."

    def run_callback(
        self, response: Response, callback: Any, cb_kwargs: Any = None
    ) -> Deferred[Any]:
        # Scrapy's command sets off this warning itself.
        warnings.filterwarnings("ignore", ".* returned a Deferred", ScrapyDeprecationWarning)
        return super().run_callback(response, partial(self._output, callback), cb_kwargs)

    async def _output(
        self, callback: Any, response: Response, /, **cb_kwargs: Any
    ) -> AsyncIterator[Any]:
        """What a callback gives, with `Links` as requests, and a line if it ends the page."""
        from albumcrawl.engine.pages.links import as_requests
        from albumcrawl.engine.process.policy import Policy
        from albumcrawl.spiders.site import summary

        spider, count = callback.__self__, 0
        try:
            output = await ensure_awaitable(iterate_spider_output(callback(response, **cb_kwargs)))
            async for value in as_async_generator(output):
                count += 1
                if isinstance(value, Links):
                    for request in as_requests(value, Policy.of(spider.crawler), response):
                        yield request
                elif not isinstance(value, Refill):
                    yield value
        except PageEnd as end:
            print(f"{response.url} is {end.state}: {end}.", file=sys.stderr)
            if str(end) == summary.NO_ROWS:
                print(summary.of_no_rows(response.url), file=sys.stderr)
            self.exitcode = int(end.state == "failed")
        else:
            if not count and spider.name == "keyword_search":
                print("The file's `rows` match nothing with a `url` on this page.", file=sys.stderr)
                self.exitcode = 1


def _as_url(given: str) -> str:
    return Path(given).resolve().as_uri() if "://" not in given and Path(given).is_file() else given
