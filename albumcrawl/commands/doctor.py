import argparse
import logging
from importlib import import_module

from albumcrawl import command
from albumcrawl.errors import BadInput

SPIDERS = ("douban_albums", "netease_news", "keyword_search")
#: Between two requests to a host, unless HOST_RATE is given.
DELAY_SECONDS = 4


class Command(command.CrawlingCommand):
    def syntax(self) -> str:
        return "[spider]"

    def short_desc(self) -> str:
        return "Check the spiders against their live sites, with a few requests and no database"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl import doctor

        self.expect(args, 0, 1)
        if args and args[0] not in SPIDERS:
            raise BadInput(f"The doctor knows the sites of {', '.join(SPIDERS)}, not {args[0]!r}.")
        logging.getLogger("scrapy.downloadermiddlewares.robotstxt").disabled = True  # a verdict
        assert self.crawler_process
        crawler = self.crawler_process.create_crawler(doctor.Doctor)
        crawler.settings.set("DOWNLOAD_DELAY", DELAY_SECONDS, "spider")
        self.obey_host_rate(crawler)
        checkups = {
            name: import_module(f"albumcrawl.spiders.{name}.checkup").run
            for name in args or SPIDERS
        }
        self.add_crawl(crawler, checkups)
        self.run_crawls()
        is_well = isinstance(crawler.spider, doctor.Doctor) and crawler.spider.is_well
        self.exitcode = 0 if is_well else 1
