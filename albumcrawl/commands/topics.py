import argparse
import sys

from albumcrawl import command
from albumcrawl.errors import BadInput
from albumcrawl.spiders.watch import matches, topics
from albumcrawl.spiders.watch.topics import Topic
from albumcrawl.utils import wording


class Command(command.QueryCommand):
    def syntax(self) -> str:
        return "add <name> <query> [--to SETTING] [--at 08:30] | remove <name> | list"

    def short_desc(self) -> str:
        return "Show or change the queries whose new stories `watch` sends"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        where = "the setting or environment variable that holds the URLs (default: ALERT_URL)"
        parser.add_argument("--to", metavar="SETTING", help=where)
        parser.add_argument("--at", metavar="HH:MM", help="send once a day, at this time")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        action = args[0] if args else ""
        counts = {"add": (3, sys.maxsize), "remove": (2, 2), "list": (1, 1)}
        self.expect(args, *counts.get(action, (1, 0)))
        if action == "add":
            self._add(topics.checked(args[1], self.query_in(args[2:]), opts.to, opts.at))
        elif action == "remove":
            self._remove(args[1].strip())
        else:
            self._list()

    def _add(self, topic: Topic) -> None:
        from albumcrawl.output import notify

        assert self.settings is not None
        if (urls := topics.urls_in(topic.to, self.settings)) and not notify.services(urls):
            raise BadInput(f"{topic.to} is no Apprise URL, such as json://host/path.")
        verb = "Added" if topics.save(self.store, topic) else "Changed"
        when = f"each day at {topic.at.isoformat('minutes')}" if topic.at else "as they come"
        print(f"{verb} {topic.name}. `watch` sends its new stories to {topic.to} {when}.")
        if not urls:
            print(f"{topic.to} is not set here. Set it where `watch` runs.")

    def _remove(self, name: str) -> None:
        topics.named(self.store, [name])
        matches.remove_topic(self.store, name)
        print(f"Removed {name}.")

    def _list(self) -> None:
        rows = [
            [
                each["topic"],
                each["to"],
                each["at"] or "at once",
                f"{each['waiting']:,}",
                each["query"] + (f"  STUCK: {each['stuck']}" if each["stuck"] else ""),
            ]
            for each in matches.progress(self.store)
        ]
        none = f"There are no topics. Add one with `{command.program()} topics add NAME QUERY`."
        table = wording.table([["Topic", "To", "When", "Waiting", "Query"], *rows])
        print(wording.printable(table) if rows else none)
