import argparse
from collections import Counter
from pathlib import Path
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler

from albumcrawl import command
from albumcrawl.errors import BadInput, Fatal
from albumcrawl.spider import FrontierSpider
from albumcrawl.utils import wording


class Command(command.CrawlingCommand):
    def syntax(self) -> str:
        return "<spider>"

    def short_desc(self) -> str:
        return "Run today's parsers and pipelines over a spider's archived pages, with no network"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.engine.storage import archive

        self.expect(args, 1, 1)
        self._spider = self.spider_class(args[0])
        pages = archive.Archive.of(self.config, args[0])
        files: dict[str, list[Path]] = {}
        for path in pages.files():
            if first := next(archive.read(path), None):  # a file is of one crawl
                files.setdefault(first.crawl_id, []).append(path)
        if not files:
            raise Fatal(f"There are no archived pages in {pages.folder}.")
        self._waiting = [(crawl, self._arguments(crawl[0])) for crawl in files.items()]
        self._done: list[Crawler] = []
        self._start_the_next()
        self.run_crawls()
        if not self.exitcode:
            self._summarise([crawler.stats.get_stats() for crawler in self._done])

    def _arguments(self, crawl_id: str) -> tuple[list[Any], dict[str, Any]]:
        """For the spider as it was run, by what MongoDB has of that, or else by its defaults."""
        stored = next(self.store.find("crawls", {"_id": crawl_id}), {}).get("arguments", {})
        if not issubclass(self._spider, FrontierSpider):
            return [], stored
        try:
            return [self._spider.Args.again(stored)], {}
        except BadInput as error:
            raise BadInput(f"The crawl {crawl_id} cannot be set up again: {error}") from None

    def _start_the_next(self, reason: str = "finished") -> None:
        from albumcrawl.engine.run.reparse import SETTING

        assert self.crawler_process
        if self._waiting and reason == "finished":
            crawl, (args, arguments) = self._waiting.pop(0)
            self._done.append(crawler := self.crawler_process.create_crawler(self._spider))
            crawler.settings.set(SETTING, crawl)
            crawler.signals.connect(self._start_the_next, signals.spider_closed)
            self.add_crawl(crawler, *args, **arguments)

    def _summarise(self, all_stats: list[dict[str, Any]]) -> None:
        counts = Counter[str]()
        for stats in all_stats:
            counts["pages"] += stats.get("reparse/pages", 0)
            counts["records"] += sum(n for name, n in stats.items() if name.startswith("stored/"))
            counts["failed"] += stats.get("reparse/failed", 0)
            counts["new links queued"] += stats.get("reparse/links", 0)
        print(f"Reparsed {wording.counts(counts) or 'nothing'}.")
        for stats in all_stats:
            if failure := stats.get("reparse/first_failure"):
                raise Fatal(f"Pages that failed kept their records. The first: {failure}")
