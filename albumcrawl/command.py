"""What albumcrawl's commands have in common."""

import argparse
import gc
import io
import logging
import os
import re
import sys
from abc import abstractmethod
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scrapy.commands import ScrapyCommand
from scrapy.crawler import Crawler
from scrapy.exceptions import UsageError
from scrapy.spiderloader import get_spider_loader
from twisted.internet.defer import CancelledError, Deferred

from albumcrawl.config import Config
from albumcrawl.engine.process.system import program as program
from albumcrawl.errors import BadInput, Fatal
from albumcrawl.utils import spans, wording

if TYPE_CHECKING:
    from scrapy import Spider

    from albumcrawl.engine.crawl.crawl import Crawl
    from albumcrawl.engine.crawl.stores import Stores
    from albumcrawl.engine.storage.store import Store

#: Python's 700 would start a collection every second page.
GC_THRESHOLD = 20_000
#: A word with a minus, unless it is one of Scrapy's short options. `-sale` would be `-s ale`.
_EXCLUDED = re.compile(r"-(?![-hsL]$|-|s[A-Z_]+=).+", re.DOTALL)


def moment(since: str) -> datetime:
    """What `--since` names: a span before now, or a date or time in this machine's zone."""
    try:
        return spans.moment(since)
    except ValueError as error:
        raise BadInput(f"--since {error}.") from None


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # The stream is looked up now, since the live display swaps it.
        print(wording.printable(self.format(record)), file=sys.stderr)


class Command(ScrapyCommand):
    """A command whose failures are one line and an exit status.

    Scrapy imports every command at each start, so import heavy libraries inside `execute`.
    """

    requires_project = True
    requires_crawler_process = False

    @abstractmethod
    def execute(self, args: list[str], opts: argparse.Namespace) -> None: ...

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # Chinese, under an ASCII locale
        self.set_up_messages(opts)
        gc.set_threshold(GC_THRESHOLD)
        try:
            self.execute(args, opts)
        except Fatal as error:
            self.complain(" ".join(str(error).splitlines()))
            self.exitcode = error.exit_status
        except BrokenPipeError:  # `| head` has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            self.complain("Interrupted.")
            self.exitcode = 130
        gc.freeze()  # or the collector walks all that is loaded, just before the exit

    def set_up_messages(self, opts: argparse.Namespace) -> None:
        """albumcrawl's own log lines are for people: no time, no level."""
        logger = logging.getLogger("albumcrawl")
        logger.setLevel(logging.ERROR if opts.nolog else logging.INFO)
        logger.addHandler(_Stderr())
        logger.propagate = False

    def complain(self, message: str) -> None:
        print(wording.printable(message), file=sys.stderr)

    def expect(self, args: list[str], least: int, most: int) -> None:
        if unknown := [word for word in args if word.startswith("-") and word != "-"]:
            raise BadInput(f"Unknown option {unknown[0]}.")
        if not least <= len(args) <= most:
            name = type(self).__module__.rpartition(".")[2]
            raise BadInput(f"Usage: {program()} {name} {self.syntax()}")

    def spider_class(self, name: str) -> "type[Spider]":
        assert self.settings is not None
        loader = get_spider_loader(self.settings)
        if name not in loader.list():
            raise BadInput(f"Unknown spider {name!r}. Known: {', '.join(sorted(loader.list()))}.")
        return loader.load(name)

    @cached_property
    def config(self) -> Config:
        assert self.settings is not None
        return Config.from_settings(self.settings)

    @cached_property
    def stores(self) -> "Stores":
        from albumcrawl.engine.crawl.stores import Stores
        from albumcrawl.engine.storage.store import exit_promptly

        assert self.settings is not None
        exit_promptly()
        return Stores(self.config, self.settings)

    @property
    def store(self) -> "Store":
        return self.stores.store

    def crawls(self, spider: str | None, crawl_id: str | None = None) -> "list[Crawl]":
        """The crawls that have run, of one spider or of all."""
        from albumcrawl.engine.crawl.crawl import Crawl

        query = {name: value for name, value in (("spider", spider), ("_id", crawl_id)) if value}
        crawls = sorted(self.store.find("crawls", query, ["spider"]), key=lambda c: c["_id"])
        if spider and not crawls:
            self.spider_class(spider)
        if crawl_id and not crawls:
            raise BadInput(f"Unknown crawl {crawl_id!r}. `{program()} status` lists them.")
        return [Crawl(self.stores, crawl["spider"], crawl["_id"]) for crawl in crawls]


class QueryCommand(Command):
    """A command that takes a query, in which `-word` is no option."""

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parse = parser.parse_known_args

        def parse_with_words_hidden(args: list[str]) -> Any:
            return parse([f" {arg}" if _EXCLUDED.fullmatch(arg) else arg for arg in args])

        parser.parse_known_args = parse_with_words_hidden  # type: ignore[method-assign,assignment]

    def query_in(self, args: list[str]) -> str:
        return " ".join(" ".join(args).split())


class CrawlingCommand(Command):
    """A command that runs spiders."""

    requires_crawler_process = True

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        try:
            super().process_options(args, opts)
        except UsageError as error:
            print(error, file=sys.stderr)
            sys.exit(BadInput.exit_status)
        if self.settings["LOG_FILE"] and self.settings["LOG_LEVEL"] == "WARNING":
            self.settings.set("LOG_LEVEL", "INFO", "project")  # -L and -s still win

    def set_up_messages(self, opts: argparse.Namespace) -> None:
        """Where Scrapy's log is quiet or goes to a file, ours is shown plainly."""
        assert self.settings is not None
        to_file = bool(self.settings["LOG_FILE"])
        if to_file or opts.nolog or self.settings["LOG_LEVEL"] == "WARNING":
            super().set_up_messages(opts)
            logging.getLogger("albumcrawl").propagate = to_file
            self.settings.set("PROGRESS_LIVE", not opts.nolog)

    def complain(self, message: str) -> None:
        assert self.settings is not None
        super().complain(message)
        if self.settings["LOG_FILE"]:
            logging.getLogger("scrapy").error("%s", message)  # scrapyd keeps only the log

    def obey_host_rate(self, crawler: Crawler) -> None:
        """Give a crawler that has no frontier the delay for HOST_RATE, if that was given."""
        if "HOST_RATE" in self.config.model_fields_set:
            rate = self.config.HOST_RATE
            crawler.settings.set("DOWNLOAD_DELAY", rate and 1 / rate, "spider")

    def add_crawl(self, crawler: Crawler, *args: Any, **arguments: Any) -> None:
        assert self.crawler_process
        # Scrapy filters in its handler, after it has built two debug records for every page.
        logging.getLogger("scrapy").setLevel(crawler.settings["LOG_LEVEL"])
        started: Any = self.crawler_process.crawl(crawler, *args, **arguments)
        done: Any = started if isinstance(started, Deferred) else Deferred.fromFuture(started)
        done.addErrback(lambda failure: self._errors.append(failure.value))

    @cached_property
    def _errors(self) -> list[BaseException]:
        return []

    def run_crawls(self) -> None:
        """Raises what kept a spider from starting."""
        assert self.crawler_process
        gc.freeze()  # what is loaded stays loaded: the collector need not walk it again and again
        self.crawler_process.start()
        for error in self._errors:
            if isinstance(error, Exception) and not isinstance(error, CancelledError):
                raise error
