import argparse

from scrapy import Spider
from scrapy.commands import BaseRunSpiderCommand

from albumcrawl import command
from albumcrawl.engine.process.system import is_written
from albumcrawl.errors import BadInput


class Command(command.CrawlingCommand, BaseRunSpiderCommand):
    """Unlike Scrapy's, it gives one line for a mistake, and shows its progress."""

    def syntax(self) -> str:
        return "[options] <spider>"

    def short_desc(self) -> str:
        return "Run a spider, or join or resume its crawl"

    def find_spider(self, name: str) -> type[Spider]:
        return self.spider_class(name)

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.crawler_process and self.settings is not None
        self.expect(args, 1, 1)
        for name, feed in self.settings.getdict("FEEDS").items():
            is_whole = feed.get("format") in ("xlsx", "opml", "json", "gexf")
            if is_whole and not feed.get("overwrite") and is_written(name):
                export = f"`{command.program()} export`"
                raise BadInput(f"Appending would break {name}. Use .jsonl or .csv, or {export}.")
        crawler = self.crawler_process.create_crawler(self.find_spider(args[0]))
        self.add_crawl(crawler, **opts.spargs)
        self.run_crawls()
