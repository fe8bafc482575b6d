import argparse
import re
from typing import Any

from albumcrawl import command
from albumcrawl.args import split_commas
from albumcrawl.engine.page import State
from albumcrawl.errors import BadInput
from albumcrawl.utils import urls


class Command(command.Command):
    def syntax(self) -> str:
        return "<spider> [--state STATE] [--reason TEXT] [--host HOST] [--crawl ID]"

    def short_desc(self) -> str:
        return "Queue a spider's failed pages again, or those in another state"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--reason",
            metavar="TEXT",
            help="only pages, failed or skipped, whose reason holds TEXT",
        )
        parser.add_argument(
            "--state", metavar="STATE", help=f"in place of failed: {', '.join(State)}, or several"
        )
        parser.add_argument("--host", help="only pages on HOST")
        parser.add_argument("--crawl", metavar="ID", help="only this crawl, as `status` names it")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        self.expect(args, 1, 1)
        query: dict[str, Any] = {"state": "failed"}
        if opts.reason:
            query["state"] = {"$in": ["failed", "skipped"]}
            query["reason"] = {"$regex": re.escape(opts.reason), "$options": "i"}
        if opts.state is not None:
            states = split_commas(opts.state.lower())
            if not states or not set(states) <= set(State):
                raise BadInput(f"Unknown state {opts.state!r}. Known: {', '.join(State)}.")
            query["state"] = {"$in": states}
        if opts.host is not None:
            if not (url := urls.typed(opts.host)):
                raise BadInput(f"{opts.host!r} is not a host name.")
            query["url"] = {"$regex": f"^https?://{re.escape(urls.netloc(url))}[:/]"}
        count = 0
        for crawl in self.crawls(args[0], opts.crawl):
            crawl.frontier.forget_robots()  # it may be what has changed
            count += crawl.requeue(query)
        if count:
            print(f"Queued {count:,} pages again. Live workers, or the next run, will fetch them.")
        else:
            print(f"No {opts.state or 'failed'} page matches.")
