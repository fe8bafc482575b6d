import argparse
import asyncio
from collections import Counter

from albumcrawl import command, wording
from albumcrawl.errors import Fatal


class Command(command.Command):
    def syntax(self) -> str:
        return "<spider>"

    def short_desc(self) -> str:
        return "Run today's parsers over a spider's archived pages, with no network"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.storage.archive import Archive
        from albumcrawl.worker.reparse import Reparser

        assert self.settings is not None
        self.expect(args, 1, 1)
        spider_class = self.spider_class(args[0])
        archive = Archive.of(self.config, args[0])
        if not (files := archive.files()):
            raise Fatal(f"There are no archived pages in {archive.folder}.")
        reparser = Reparser(spider_class, self.settings, self.session)
        counts: Counter[str] = asyncio.run(reparser.run(files))
        print(f"Reparsed {wording.counts(counts) or 'nothing'}.")
        if reparser.first_failure:
            raise Fatal(
                f"Pages that failed kept their records. The first: {reparser.first_failure}"
            )
