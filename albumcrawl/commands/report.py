import argparse
from pathlib import Path

from albumcrawl import command
from albumcrawl.errors import BadInput


class Command(command.Command):
    def syntax(self) -> str:
        return "<file.html>"

    def short_desc(self) -> str:
        return "Write one self-contained page of plots about the crawls and their records"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.report.page import render
        from albumcrawl.storage.figures import Figures
        from albumcrawl.storage.files import replacing

        self.expect(args, 1, 1)
        path = Path(args[0])
        if path.suffix.lower() not in (".html", ".htm"):
            raise BadInput(f"The report is a web page: end its name, {path}, with .html.")
        html = render(Figures(self.store))
        with replacing(path) as file:
            file.write(html.encode())
        print(f"Wrote {path}. Open it in a browser.")
