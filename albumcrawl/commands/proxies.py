import argparse
from pathlib import Path

from albumcrawl import command
from albumcrawl.errors import BadInput


class Command(command.Command):
    def syntax(self) -> str:
        return "list | add <file or proxy>... | remove <file or proxy>... | clear"

    def short_desc(self) -> str:
        return "Show or change the proxy pool, also while crawls run"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.engine.frontier.proxies import ProxyPool
        from albumcrawl.engine.storage.crawls import proxies_required, require_proxies
        from albumcrawl.parsers.proxies import proxy_url, read_proxies

        action = args[0] if args else None
        if action not in ("list", "add", "remove", "clear"):
            raise BadInput(f"Usage: {command.program()} proxies {self.syntax()}")
        self.expect(args, *((2, len(args) + 2) if action in ("add", "remove") else (1, 1)))
        urls = []
        for number, word in enumerate(args[1:], 1):
            is_file = ":" not in word or Path(word).is_file()
            urls += read_proxies(Path(word)) if is_file else [proxy_url(word, f"Proxy {number}")]

        pool = ProxyPool(self.stores.server, self.config.MONGO_DATABASE)
        if action == "add":
            require_proxies(self.store, True)
            pool.add(urls)
        elif action == "remove":
            pool.remove(urls)
        elif action == "clear":
            pool.clear()
            require_proxies(self.store, False)
        addresses = sorted(name.rpartition("@")[2] for name in pool.urls())
        if addresses:
            print("\n".join(addresses) if action == "list" else f"Proxies: {len(addresses)}.")
        elif proxies_required(self.store):
            print("The pool is empty, so crawls wait. `proxies clear` lets new runs go direct.")
        else:
            print("No proxies: new runs connect directly, or through http_proxy and https_proxy.")
