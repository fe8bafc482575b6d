import argparse
from typing import TYPE_CHECKING

from albumcrawl import command
from albumcrawl.errors import Fatal

if TYPE_CHECKING:
    from albumcrawl.engine.crawl.crawl import Crawl


class Command(command.Command):
    def syntax(self) -> str:
        return "<spider> [--crawl ID] [--yes]"

    def short_desc(self) -> str:
        return "Forget a spider's progress, but keep its items"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--crawl", metavar="ID", help="only this crawl, as `status` names it")
        parser.add_argument("-y", "--yes", action="store_true", help="do not ask")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        self.expect(args, 1, 1)
        crawls = self.crawls(args[0], opts.crawl)
        if not crawls:
            print(f"{args[0]} has no progress to forget.")
            return
        pending = _pending(crawls)
        visited = sum(sum(crawl.ledger.counts().values()) for crawl in crawls)
        what = f"{visited:,} visited and {pending:,} pending pages of {opts.crawl or args[0]}"
        if not opts.yes and not _confirmed(f"Forget {what}? Items are kept. [y/N] "):
            raise Fatal("Nothing was reset. Answer y, or pass --yes.")
        _pending(crawls)  # a worker may have started while we waited
        for crawl in crawls:
            crawl.reset()
        print(f"Forgot {what}.")


def _pending(crawls: "list[Crawl]") -> int:
    overviews = [crawl.frontier.overview() for crawl in crawls]
    if live := sum(len(overview.workers) for overview in overviews):
        raise Fatal(f"Nothing was reset: {live} worker(s) are running. Stop them first.")
    return sum(overview.pending for overview in overviews)


def _confirmed(question: str) -> bool:
    try:
        return input(question).strip().lower() in ("y", "yes", "是")
    except EOFError:
        print()
        return False
