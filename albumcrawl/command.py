"""What albumcrawl's commands have in common."""

import argparse
import sys
from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

from scrapy.commands import ScrapyCommand

from albumcrawl.config import Config
from albumcrawl.errors import Fatal

if TYPE_CHECKING:
    from albumcrawl.storage.store import Store


class Command(ScrapyCommand):
    """A command whose failures are one line and an exit status.

    Scrapy imports every command at each start, so import heavy libraries inside `execute`.
    """

    requires_project = True
    requires_crawler_process = False

    @abstractmethod
    def execute(self, args: list[str], opts: argparse.Namespace) -> None: ...

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            self.execute(args, opts)
        except Fatal as error:
            print(error, file=sys.stderr)
            self.exitcode = error.exit_status

    @cached_property
    def config(self) -> Config:
        assert self.settings is not None
        return Config.from_settings(self.settings)

    @cached_property
    def store(self) -> "Store":
        """MongoDB, checked. The private server is started if none is configured."""
        from albumcrawl import services
        from albumcrawl.storage.store import Store

        uri = self.config.MONGO_URI or services.start("mongodb", self.config.ALBUMCRAWL_HOME)
        return Store.connect(uri, self.config.MONGO_DATABASE)
