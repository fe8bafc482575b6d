import argparse

from albumcrawl import command


class Command(command.Command):
    def syntax(self) -> str:
        return "<spider>"

    def short_desc(self) -> str:
        return "Make all of a spider's workers wait, now and after a restart, until `resume`"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.engine.storage import orders

        self.expect(args, 1, 1)
        self.crawls(spider := args[0])  # it refuses an unknown name
        if spider not in orders.read(self.store).paused:
            orders.set_paused(self.store, spider, True)
        print(f"{spider} is paused, until `{command.program()} resume {spider}`.")
