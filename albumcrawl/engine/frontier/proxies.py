"""The proxy pool: a list in Redis that all crawls into one database share."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from albumcrawl.engine.frontier.connection import Server, reaching_redis
from albumcrawl.errors import BadInput
from albumcrawl.utils.userfiles import read_lines

_ADDRESS = r"(?P<host>[\w-]+(?:\.[\w-]+)*)[:：](?P<port>\d{1,5})"
_LOGIN = r"(?P<user>[^:\s]+):(?P<password>\S+)"
_FORMS = (rf"(?:{_LOGIN}@)?{_ADDRESS}/?", rf"{_ADDRESS}:{_LOGIN}")


def proxy_url(text: str, where: str) -> str:
    """`[http://][user:password@]host:port`, or `host:port:user:password` as vendors list them."""
    for form in _FORMS:
        match = re.fullmatch(rf"(?i:http://)?{form}", text)
        if match and 0 < int(match["port"]) < 65536:
            parts = [quote(unquote(match[name] or ""), safe="") for name in ("user", "password")]
            login = f"{parts[0]}:{parts[1]}@" if match["user"] else ""
            return f"http://{login}{match['host'].lower()}:{match['port']}"
    # The text may hold a password, so it is not repeated.
    raise BadInput(f"{where} is not an HTTP proxy: write http://[user:password@]host:port.")


def read_proxies(path: Path) -> list[str]:
    lines = [(number, re.sub(r"\s+#.*", "", line)) for number, line in read_lines(path)]
    if len(lines) > 1 and not re.search(r"[:：]\d", lines[0][1]):
        del lines[0]  # a title
    if not lines:
        raise BadInput(f"{path} holds no proxy.")
    return [proxy_url(line, f"{path}, line {number}") for number, line in lines]


def _name(url: str) -> str:
    """What lanes and messages call a proxy: unique, and free of its password."""
    address = url.removeprefix("http://").rpartition("@")[2]
    return f"http://{hashlib.sha256(url.encode()).hexdigest()[:8]}@{address}"


class ProxyPool:
    def __init__(self, server: Server, database: str) -> None:
        self._server: Any = server
        self.key = f"albumcrawl:db:{database}:proxies"
        self._urls = f"{self.key}:urls"

    @reaching_redis()
    def add(self, urls: Iterable[str]) -> None:
        with self._server.pipeline() as transaction:
            for url in urls:
                transaction.hset(self._urls, _name(url), url)
                transaction.lrem(self.key, 0, _name(url)).rpush(self.key, _name(url))
            transaction.execute()

    @reaching_redis()
    def remove(self, urls: Iterable[str]) -> None:
        """Remove the proxies at these hosts and ports, whatever their logins."""
        addresses = {_name(url).rpartition("@")[2] for url in urls}
        for name in self.urls():
            if name.rpartition("@")[2] in addresses:
                self._server.pipeline().lrem(self.key, 0, name).hdel(self._urls, name).execute()

    @reaching_redis()
    def clear(self) -> None:
        self._server.delete(self.key, self._urls)

    @reaching_redis()
    def urls(self) -> dict[str, str]:
        """Each proxy's URL, by its name."""
        return dict(self._server.hgetall(self._urls))
