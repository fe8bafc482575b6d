import sys
from importlib import import_module
from pathlib import Path

from scrapy import Spider
from scrapy.commands import runspider
from scrapy.utils.spider import iter_spider_classes

from albumcrawl.commands import crawl
from albumcrawl.errors import BadInput


class Command(crawl.Command):
    requires_project = False
    default_settings = runspider.Command.default_settings

    def syntax(self) -> str:
        return "[options] <spider_file>"

    def short_desc(self) -> str:
        return "Run the spider in a Python file, or join or resume its crawl"

    def find_spider(self, name: str) -> type[Spider]:
        path = Path(name).resolve()
        if not path.is_file() or path.suffix not in (".py", ".pyw"):
            raise BadInput(f"{name} is not a Python file.")
        sys.path.insert(0, str(path.parent))
        if not (spiders := list(iter_spider_classes(import_module(path.stem)))):
            raise BadInput(f"{name} holds no spider with a name.")
        return spiders[-1]
