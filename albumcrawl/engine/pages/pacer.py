"""Paces the requests that have no lease, such as controls and files."""

import asyncio
import time
from collections.abc import Callable

from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.steering import Steering

#: How often a waiting request looks whether the run is aborted.
LOOK_SECONDS = 0.5


class Pacer:
    def __init__(
        self, lifetime: Lifetime, steering: Steering, book: Callable[[str, str], tuple[int, float]]
    ) -> None:
        """`book` is the frontier's, and blocks."""
        self._lifetime, self._steering, self._book = lifetime, steering, book

    async def wait_for_turn(self, host: str, proxy: str, is_file: bool = False) -> int:
        """Returns the turn's time on Redis's clock, or 0 if the request must not be sent.

        A file is part of a page that has begun. It waits through pauses, and as in Scrapy it is
        still fetched while the spider closes.
        """
        lifetime = self._lifetime
        while not (lifetime.is_aborted if is_file else lifetime.is_run_ending):
            if self._steering.is_paused:
                await self.sleep(LOOK_SECONDS)
                continue
            at, seconds = await lifetime.call_store(self._book, host, proxy)
            if seconds >= 0:
                if await self._wait_as_booked(seconds):
                    return at
            elif not is_file or lifetime.is_run_ending:
                break
            else:
                await self.sleep(min(-seconds, 1))
        return 0

    async def _wait_as_booked(self, seconds: float) -> bool:
        """Returns False, and early, if the turn is void: by an abort, a pause or a new pace."""
        steering, gaps = self._steering, self._steering.gaps
        return await self.sleep(seconds, lambda: steering.is_paused or steering.gaps is not gaps)

    async def sleep(self, seconds: float, is_void: Callable[[], bool] = lambda: False) -> bool:
        """Returns False, and early, if the run is aborted or the wait `is_void`."""
        due = time.monotonic() + seconds
        while not (self._lifetime.is_aborted or is_void()):
            if (left := due - time.monotonic()) <= 0:
                return True
            await asyncio.sleep(min(left, LOOK_SECONDS))
        return False
