"""Tells a network that is down from a host that is."""

import asyncio
import logging
import time
from contextlib import suppress

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http.request import NO_CALLBACK

from albumcrawl.engine.page import host_of, origin_of
from albumcrawl.engine.pages.visit import Trip, fetch_aside
from albumcrawl.engine.process import signals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.errors import Fatal

logger = logging.getLogger(__name__)
#: An answer from any host within this time shows that the network is up.
FRESH_SECONDS = 2


class Network:
    def __init__(self, crawler: Crawler, seconds: float, lifetime: Lifetime) -> None:
        """The run fails if it has had no answer from any host for so many `seconds`."""
        self._crawler, self._seconds, self._lifetime = crawler, seconds, lifetime
        #: When the last few hosts answered, and whether each may be private.
        self._heard: dict[str, tuple[float, bool]] = {}
        self._checking = asyncio.Lock()
        self._found_down = 0.0
        self._begin()
        crawler.signals.connect(self._begin, signals.run_began)

    def _begin(self) -> None:
        self._last_failure = ""
        self._deadline: float | None = None

    @property
    def has_answered(self) -> bool:
        return bool(self._heard)

    def expect_an_answer(self) -> None:
        if self._deadline is None:
            self._deadline = time.monotonic() + self._seconds
            asyncio.get_running_loop().call_later(self._seconds + 0.05, self._give_up_if_due)

    def failed(self, where: str, why: str) -> None:
        if not (self._heard or self._last_failure):
            logger.warning("Cannot reach %s (%s). Trying again.", where, why)
        self._last_failure = f"{where} ({why})"
        self._give_up_if_due()

    def _give_up_if_due(self) -> None:
        """Fail a run that has had only failures so far, so that it does not wait for hours."""
        is_due = self._deadline is not None and time.monotonic() >= self._deadline
        if is_due and self._last_failure and not (self._heard or self._lifetime.run.is_over):
            is_tls = "TLS" in self._last_failure
            advice = "" if is_tls else "Check the address, the network and any proxy. "
            self._lifetime.fail(
                Fatal(
                    f"No answer from {self._last_failure}. {advice}"
                    "Nothing is lost: the next run goes on from here.",
                    "no_network",
                )
            )

    def heard(self, request: Request, trip: Trip) -> None:
        if request.url.startswith("http"):
            origin = origin_of(request.url)
            self._heard.pop(origin, None)
            self._heard[origin] = time.monotonic(), trip.is_private
            if len(self._heard) > 3:
                del self._heard[next(iter(self._heard))]

    async def is_down(self, host: str) -> bool:
        """Whether other hosts that answered earlier are silent too."""
        async with self._checking:
            now, name = time.monotonic(), host.partition(":")[0]
            others = {
                origin: heard
                for origin, heard in self._heard.items()
                if host_of(origin).partition(":")[0] != name
            }
            if not others or any(now - at < FRESH_SECONDS for at, _ in others.values()):
                return False
            if now - self._found_down < FRESH_SECONDS:
                return True
            for origin, (_, private) in reversed(others.items()):
                meta = {"dont_redirect": True, "download_timeout": 5}
                request = Request(f"{origin}/robots.txt", NO_CALLBACK, meta=meta)
                with suppress(Exception):
                    trip = Trip(may_be_private=private, is_a_check=True)
                    await fetch_aside(self._crawler, request, trip)
                if self._heard.get(origin, (0,))[0] > now:
                    return False
            self._found_down = time.monotonic()
            return True
