import argparse
import gc
import logging
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy.commands import BaseRunSpiderCommand
from scrapy.exceptions import UsageError

from albumcrawl import command
from albumcrawl.args import SEEDLESS
from albumcrawl.errors import BadInput, Fatal
from albumcrawl.spider import FrontierSpider, Rerun, adopt

if TYPE_CHECKING:
    from albumcrawl.worker.session import Session


#: Python's 700 would start a collection every second page.
GC_THRESHOLD = 20_000


class Command(command.Command, BaseRunSpiderCommand):
    """Unlike Scrapy's, it checks everything first, and its exit status says how the crawl went."""

    requires_crawler_process = True

    def syntax(self) -> str:
        return "[options] <spider>"

    def short_desc(self) -> str:
        return "Run a spider, or join or resume its crawl"

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        try:
            super().process_options(args, opts)
        except UsageError as error:
            print(error, file=sys.stderr)
            sys.exit(BadInput.exit_status)
        if self.settings["LOG_FILE"]:
            self.settings.set("LOG_LEVEL", "INFO", "project")  # -L and -s still win

    def set_up_messages(self, opts: argparse.Namespace) -> None:
        assert self.settings is not None
        to_file = bool(self.settings["LOG_FILE"])
        if to_file or self.settings["LOG_LEVEL"] == "WARNING":
            super().set_up_messages(opts)
            logging.getLogger("albumcrawl").propagate = to_file
            self.settings.set("PROGRESS_LIVE", not opts.nolog)

    def complain(self, message: str) -> None:
        assert self.settings is not None
        super().complain(message)
        if self.settings["LOG_FILE"]:
            logging.getLogger("scrapy").error("%s", message)  # scrapyd keeps only the log

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        gc.set_threshold(GC_THRESHOLD)
        # First, as it makes Scrapy walk over every module that is loaded by then.
        import_module("albumcrawl.download")
        from albumcrawl.extensions.summary import summarise
        from albumcrawl.worker.worker import Worker

        assert self.crawler_process
        self.expect(args, 1, 1)
        spider_class = self.spider_class(args[0])
        if not issubclass(spider_class, FrontierSpider):
            spider_class = adopt(spider_class)
        under_scrapyd = opts.spargs.pop("_job", None) is not None
        context = SEEDLESS if self.config.FRONTIER_WAIT else None
        spider = spider_class(spider_class.Args.parse(opts.spargs, context=context), **opts.spargs)
        self._check_input(under_scrapyd)
        if spider.render:
            from albumcrawl.middlewares.render import find_browser

            find_browser(self.config)
        self._check_outputs(spider, self.session(spider.name, spider.crawl_id))

        crawler = self._create_crawler(spider_class)
        stores = {"MONGO_URI": self.mongo_uri, "REDIS_URL": self.redis_url}
        crawler.settings.setdict({**stores, "FRONTIER_ENABLED": True}, "cmdline")
        _raise_file_limit()
        # Scrapy filters in its handler, after it has built two debug records for every page.
        logging.getLogger("scrapy").setLevel(crawler.settings["LOG_LEVEL"])
        self.crawler_process.crawl(crawler, spider.args, **opts.spargs)
        gc.freeze()  # what is loaded stays loaded: the collector need not walk it again and again
        self.crawler_process.start()
        gc.freeze()  # nor at exit
        if self.crawler_process.bootstrap_failed:
            raise Fatal("The crawl could not start. The log above says why.")
        summarise(Worker.of(crawler), command.program())

    def _check_input(self, under_scrapyd: bool) -> None:
        config = self.config
        for name in ("MONGO_URI", "REDIS_URL"):
            if under_scrapyd and not getattr(config, name):
                raise BadInput(
                    f"{name} is not set. Under scrapyd there are no private servers: set it in "
                    f"scrapyd's environment, or schedule with -d setting={name}=…"
                )
        if config.PROXY_FILE:
            from albumcrawl.frontier.proxies import read_proxies

            read_proxies(config.PROXY_FILE)
        if config.COOKIES_FILE:
            from albumcrawl.middlewares.cookiefile import read_cookies

            read_cookies(config.COOKIES_FILE)

    def _check_outputs(self, spider: FrontierSpider, session: "Session") -> None:
        assert self.settings is not None
        for name, options in self.settings.getdict("FEEDS").items():
            if not Path(name).is_file() or not Path(name).stat().st_size:
                continue
            export = f"`{command.program()} export`"
            if options.get("overwrite") and _resumes(spider, session):
                raise BadInput(
                    f"-O would replace {name} with this run's items alone, and this crawl resumes "
                    f"an earlier one. Append with -o, or use {export}."
                )
            if not options.get("overwrite") and options.get("format") in ("xlsx", "opml", "json"):
                raise BadInput(f"Appending would break {name}. Use .jsonl or .csv, or {export}.")


def _resumes(spider: FrontierSpider, session: "Session") -> bool:
    overview = session.frontier.overview()
    goes_on = spider.rerun is Rerun.CONTINUE and session.ledger.first()
    return bool(goes_on or overview.pending or overview.leased)


def _raise_file_limit() -> None:
    """A crawl of many hosts holds more connections than the usual soft limit allows."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
