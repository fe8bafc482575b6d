"""How many pages a worker keeps in flight."""

import time

from scrapy.crawler import Crawler

LEAST = 16
#: The share of a core above which more pages would only wait in memory.
BUSY = 0.8
SAMPLE_SECONDS = 0.2


class Window:
    """It widens while the worker waits for slow sites, and narrows once its CPU is the limit."""

    def __init__(self, crawler: Crawler, most: int) -> None:
        self._crawler, self._most, self._size = crawler, most, min(most, 2 * LEAST)
        self._sampled = time.monotonic(), time.process_time()

    def size(self) -> int:
        now, (then, cpu) = time.monotonic(), self._sampled
        if now - then >= SAMPLE_SECONDS:
            self._sampled = now, time.process_time()
            if (self._sampled[1] - cpu) / (now - then) > BUSY:
                self._size = max(min(self._most, LEAST), self._size * 3 // 4)
            elif self._downloads() > self._size * 2 / 3:
                self._size = min(self._most, self._size * 3 // 2)
        return self._size

    def _downloads(self) -> int:
        return sum(len(slot.active) for slot in self._crawler.engine.downloader.slots.values())
