import argparse
from pathlib import Path

from albumcrawl import command
from albumcrawl.errors import BadInput

TOP = 24


class Command(command.Command):
    def syntax(self) -> str:
        return "<file.html>"

    def short_desc(self) -> str:
        return "Write one self-contained page of plots about the crawls and their records"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.output.report.figures import Figures
        from albumcrawl.output.report.page import render
        from albumcrawl.output.report.plots import bars, card
        from albumcrawl.spiders.douban_albums import report as albums
        from albumcrawl.spiders.netease_news import report as rankings
        from albumcrawl.spiders.watch import sources
        from albumcrawl.utils.files import replacing

        self.expect(args, 1, 1)
        path = Path(args[0])
        if path.suffix.lower() not in (".html", ".htm"):
            raise BadInput(f"The report is a web page: end its name, {path}, with .html.")
        figures = Figures(self.store, self.store.db.name)
        others = [
            *rankings.cards(figures),
            card("Results per keyword", bars(figures.tally("search_results", "keywords", TOP))),
            card("Feeds per domain", bars(figures.tally("feeds", "domain", TOP))),
        ]
        sections = {"Albums": albums.cards(figures), "News, searches and feeds": others}
        html = render(figures, sections, sources.health(self.store))
        with replacing(path) as file:
            file.write(html.encode())
        print(f"Wrote {path}. Open it in a browser.")
