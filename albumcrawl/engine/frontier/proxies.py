"""The proxy pool: a list in Redis that all crawls into one database share."""

import hashlib
from collections.abc import Iterable
from typing import Any

from albumcrawl.engine.frontier.connection import Server, reaching_redis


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
