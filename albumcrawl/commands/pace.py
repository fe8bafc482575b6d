import argparse
import math
import re

from albumcrawl import command
from albumcrawl.errors import BadInput
from albumcrawl.utils import urls

#: Requests a second: from about one a day.
SLOWEST, FASTEST = 0.00001, 1000


class Command(command.Command):
    def syntax(self) -> str:
        return "<host> <requests a second, or default>"

    def short_desc(self) -> str:
        return "Set a host's pace for all workers, now and after a restart"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.engine.storage import orders

        if len(args) != 2:  # `expect` would take a negative rate for an option
            self.expect(args, 2, 2)
        host, rate = _host(args[0]), _rate(args[1])
        had = orders.read(self.store).rates
        orders.set_rate(self.store, host, rate)
        if rate:
            print(f"{host}: {rate:g} requests a second, or fewer if its Crawl-delay asks for that.")
        elif host in had:
            print(f"{host} is back at its default pace.")
        else:
            print(f"{host} had no pace of its own." + f" These have: {', '.join(had)}." * bool(had))


def _host(text: str) -> str:
    url = urls.typed(text)
    if not (url and re.search(r"[.:]|^localhost$", host := urls.netloc(url))):
        raise BadInput(f"{text!r} is not a host, such as music.douban.com.")
    return host


def _rate(text: str) -> float | None:
    if text.lower() == "default":
        return None
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not SLOWEST <= rate <= FASTEST:
        raise BadInput(
            f"{text!r} is no pace. Give requests a second, from {SLOWEST:.5f} to {FASTEST}, or "
            f"`default`. To stop a spider for a while, use `{command.program()} pause`."
        )
    return rate
