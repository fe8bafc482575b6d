"""Tells a network that is down from a host that is."""

import asyncio
import re
import time
from contextlib import suppress

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import TunnelError
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadTimeoutError,
    ResponseDataLossError,
)
from scrapy.http.request import NO_CALLBACK
from twisted.internet.error import ConnectError, NoRouteError

from albumcrawl import urls
from albumcrawl.errors import Fatal
from albumcrawl.worker.visit import Visit
from albumcrawl.worker.worker import Worker

#: An answer from any host within this time shows that the network is up.
FRESH_SECONDS = 2
_DESCRIPTIONS = {
    CannotResolveHostError: "the name was not found",
    DownloadConnectionRefusedError: "connection refused",
    DownloadTimeoutError: "timed out",
    ResponseDataLossError: "the answer was cut short",
    NoRouteError: "no route",
}


def describe(error: Exception) -> str:
    """A few words, the same for all errors of a kind, so that `pages` can be grouped by them."""
    if isinstance(error, TunnelError):
        status = re.search(r"'status': (\d+)", str(error))
        return f"the proxy answered {status[1] if status else 'badly'}"
    if re.search("certificate|VerificationError", str(error), re.IGNORECASE):
        return "bad TLS certificate"
    return _DESCRIPTIONS.get(type(error), "the connection failed")


def is_ours(error: Exception, proxied: bool) -> bool:
    """Whether the request failed before it could reach the host."""
    connecting = (ConnectError, DownloadConnectionRefusedError, CannotResolveHostError)
    return (
        isinstance(error, NoRouteError)
        or (proxied and isinstance(error, connecting))
        or describe(error) == "the proxy answered 407"
    )


class Network:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.last_failure = ""
        #: When the last few hosts answered, and whether each may be private.
        self._heard: dict[str, tuple[float, bool]] = {}
        self._deadline: float | None = None
        self._checking = asyncio.Lock()
        self._found_down = 0.0

    @property
    def has_answered(self) -> bool:
        return bool(self._heard)

    def seconds_left(self) -> float:
        """How long a run that has had no answer may still wait for one."""
        if self._deadline is None:
            seconds = self.worker.config.FIRST_ANSWER_SECONDS
            self._deadline = time.monotonic() + seconds
            asyncio.get_running_loop().call_later(seconds + 0.2, self._give_up)
        return max(0.1, self._deadline - time.monotonic())

    def _give_up(self) -> None:
        if not self._heard:
            self.worker.fail(
                Fatal(
                    f"No answer from {self.last_failure or 'the network'}. Check the address, the "
                    "network and any proxy. Nothing is lost: the next run goes on from here.",
                    "no_network",
                )
            )

    def heard(self, request: Request) -> None:
        origin = urls.origin(request.url)
        self._heard.pop(origin, None)
        self._heard[origin] = time.monotonic(), request.meta.get("private", False)
        if len(self._heard) > 3:
            del self._heard[next(iter(self._heard))]

    async def is_down(self, visit: Visit) -> bool:
        """Whether other hosts that answered earlier are silent too."""
        async with self._checking:
            now, host = time.monotonic(), urls.hostname(visit.page.url)
            others = {o: heard for o, heard in self._heard.items() if urls.hostname(o) != host}
            if not others or any(now - at < FRESH_SECONDS for at, _ in others.values()):
                return False
            if now - self._found_down < FRESH_SECONDS:
                return True
            for origin, (_, private) in reversed(others.items()):
                meta = {"private": private, "dont_redirect": True, "download_timeout": 5}
                with suppress(Exception):
                    request = Request(f"{origin}/robots.txt", NO_CALLBACK, meta=meta)
                    await self.worker.fetch_aside(request, visit)
                if self._heard.get(origin, (0,))[0] > now:
                    return False
            self._found_down = time.monotonic()
            return True
