"""What albumcrawl's commands have in common."""

import argparse
import io
import logging
import os
import sys
from abc import abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy.commands import ScrapyCommand
from scrapy.spiderloader import get_spider_loader

from albumcrawl.config import Config
from albumcrawl.errors import BadInput, Fatal

if TYPE_CHECKING:
    from scrapy import Spider

    from albumcrawl.frontier.connection import Server
    from albumcrawl.storage.store import Store
    from albumcrawl.worker.session import Session


def program() -> str:
    """The command that the user typed, for advice that can be pasted."""
    name = "albumcrawl" if Path(sys.argv[0]).stem == "albumcrawl" else "scrapy"
    return f"uv run {name}" if "UV_RUN_RECURSION_DEPTH" in os.environ else name


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)  # looked up now: the live display swaps it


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

    def set_up_messages(self, opts: argparse.Namespace) -> None:
        """albumcrawl's own log lines are for people: no time, no level."""
        logger = logging.getLogger("albumcrawl")
        logger.setLevel(logging.CRITICAL if opts.nolog else logging.INFO)
        logger.addHandler(_Stderr())
        logger.propagate = False

    def complain(self, message: str) -> None:
        print(message, file=sys.stderr)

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

    def _address(self, name: str, configured: str | None) -> str:
        """A server that is configured is never replaced by a private one."""
        if configured:
            return configured
        from albumcrawl import services

        return services.start(name, self.config.ALBUMCRAWL_HOME)

    @cached_property
    def mongo_uri(self) -> str:
        return self._address("mongodb", self.config.MONGO_URI)

    @cached_property
    def redis_url(self) -> str:
        return self._address("redis", self.config.REDIS_URL)

    @cached_property
    def store(self) -> "Store":
        from albumcrawl.storage.store import Store

        return Store.connect(self.mongo_uri, self.config.MONGO_DATABASE)

    @cached_property
    def server(self) -> "Server":
        from albumcrawl.frontier.connection import connect

        return connect(self.redis_url)

    def session(self, spider: str, crawl_id: str) -> "Session":
        from albumcrawl.worker.session import Session

        session = Session(self.config, self.store, self.server, spider, crawl_id)
        session.attach()
        return session

    def sessions(self, spider: str | None, crawl_id: str | None = None) -> "list[Session]":
        """The crawls that have run, of one spider or of all."""
        if spider:
            self.spider_class(spider)
        query = {name: value for name, value in (("spider", spider), ("_id", crawl_id)) if value}
        crawls = sorted(self.store.find("crawls", query, ["spider"]), key=lambda c: c["_id"])
        if crawl_id and not crawls:
            raise BadInput(f"Unknown crawl {crawl_id!r}. `{program()} status` lists them.")
        return [self.session(crawl["spider"], crawl["_id"]) for crawl in crawls]
