import argparse
import re
from typing import Any

from albumcrawl import command, urls
from albumcrawl.errors import BadInput


class Command(command.Command):
    def syntax(self) -> str:
        return "<spider> [--reason TEXT] [--host HOST] [--crawl ID]"

    def short_desc(self) -> str:
        return "Queue a spider's failed pages again"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--reason",
            metavar="TEXT",
            help="only pages, failed or skipped, whose reason holds TEXT",
        )
        parser.add_argument("--host", help="only pages on HOST")
        parser.add_argument("--crawl", metavar="ID", help="only this crawl, as `status` names it")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        self.expect(args, 1, 1)
        query: dict[str, Any] = {"state": "failed"}
        if opts.reason:
            query["state"] = {"$in": ["failed", "skipped"]}
            query["reason"] = {"$regex": re.escape(opts.reason), "$options": "i"}
        if opts.host is not None:
            if not (url := urls.typed(opts.host)):
                raise BadInput(f"{opts.host!r} is not a host name.")
            query["url"] = {"$regex": f"^https?://{re.escape(urls.netloc(url))}[:/]"}
        count = sum(session.requeue(query) for session in self.sessions(args[0], opts.crawl))
        if count:
            print(f"Queued {count:,} pages again. Live workers, or the next run, will fetch them.")
        else:
            print("No failed page matches.")
