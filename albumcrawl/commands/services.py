import argparse
import sys

from albumcrawl import command
from albumcrawl.errors import BadInput


class Command(command.Command):
    def syntax(self) -> str:
        return "start|stop|uri"

    def short_desc(self) -> str:
        return "Start or stop the private MongoDB and Redis, or print MongoDB's URI"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.engine import servers

        self.expect(args, 1, 1)
        home, channel = self.config.ALBUMCRAWL_HOME, self.config.CONDA_CHANNEL
        if args == ["uri"]:
            print(self._shell_uri())
        elif args == ["start"]:
            for name, server in servers.SERVERS.items():
                if getattr(self.config, server.setting):
                    print(f"{name}: not started, as {server.setting} is set", file=sys.stderr)
                else:
                    print(f"{name}: running at {servers.start(name, home, channel)}")
        elif args == ["stop"]:
            for name in servers.SERVERS:
                print(f"{name}: {'stopped' if servers.stop(name, home) else 'was not running'}")
        else:
            raise BadInput(f"Unknown action {args[0]!r}. Use start, stop or uri.")

    def _shell_uri(self) -> str:
        """With the database in it, so that the shell opens on the results."""
        scheme, _, rest = self.stores.mongo_uri.partition("://")
        address, _, options = rest.partition("?")
        hosts, _, login_database = address.partition("/")
        # The path also names where a user's login is kept, so that must be said another way.
        if "@" in hosts and scheme == "mongodb" and "authsource=" not in options.lower():
            options = "&".join(filter(None, [options, f"authSource={login_database or 'admin'}"]))
        return f"{scheme}://{hosts}/{self.config.MONGO_DATABASE}{'?' if options else ''}{options}"
