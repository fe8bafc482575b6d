import argparse
import keyword
import re
import string
from importlib import import_module, resources
from pathlib import Path

from scrapy.spiderloader import get_spider_loader
from scrapy.utils.template import string_camelcase

from albumcrawl import command
from albumcrawl.errors import BadInput, Fatal
from albumcrawl.utils import urls

#: A spider's plain items go to the collection of its name, so these are taken.
_TAKEN = (
    "albums", "album_lists", "articles", "entries", "feeds", "files", "listings", "rankings",
    "search_results", "search_blocks", "search_rows", "sketches",
    "alerts", "copies", "crawls", "options", "owed", "pages", "runs", "seeds", "sources",
)  # fmt: skip


class Command(command.Command):
    def syntax(self) -> str:
        return "<name> <domain>"

    def short_desc(self) -> str:
        return "Write a new spider that has the frontier, backoff and MongoDB storage"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        self.expect(args, 2, 2)
        name, url = args[0], urls.typed(args[1])
        module = name.replace("-", "_")
        if not re.fullmatch(r"[A-Za-z][\w-]{0,60}", name, re.ASCII) or keyword.iskeyword(module):
            raise BadInput(f"{name!r} cannot be a spider's name. Use letters, digits and '_'.")
        if not url:
            raise BadInput(f"{args[1]!r} is not a domain or a web address.")
        package = import_module(self.settings["NEWSPIDER_MODULE"])
        path = Path(package.__path__[0], f"{module}.py")
        if path.exists() or name in (*get_spider_loader(self.settings).list(), *_TAKEN):
            raise BadInput(f"The name {name!r} is taken, by a spider or a collection.")
        template = resources.files("albumcrawl") / "templates" / "spider.py.tmpl"
        code = string.Template(template.read_text("utf-8")).substitute(
            name=name,
            classname=f"{string_camelcase(module)}Spider",
            url=url.replace("\\", "%5C"),
            host=urls.netloc(url),
            domain=urls.hostname(url).removeprefix("www."),
        )
        try:
            path.write_text(code, "utf-8")
        except OSError as error:
            raise Fatal(f"Cannot write {path}: {error.strerror}.") from None
        print(f"Wrote {path}. Run it: {command.program()} crawl {name} -a limit=20")
