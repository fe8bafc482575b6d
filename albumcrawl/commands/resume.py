import argparse

from albumcrawl import command


class Command(command.Command):
    def syntax(self) -> str:
        return "<spider>"

    def short_desc(self) -> str:
        return "Let the workers of a paused spider go on"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.engine.storage import orders

        self.expect(args, 1, 1)
        if (spider := args[0]) in orders.read(self.store).paused:
            orders.set_paused(self.store, spider, False)
            print(f"{spider} is resumed. Live workers, or the next run, will go on.")
        else:
            self.crawls(spider)  # it refuses an unknown name
            print(f"{spider} was not paused.")
