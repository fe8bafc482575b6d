"""What a watch says of its sources' troubles: to ALERT_URL as it goes, and at its end."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from datetime import datetime

from albumcrawl.spider import FrontierSpider, Records, sources_reviewed
from albumcrawl.spiders.watch import sources
from albumcrawl.utils import wording

#: How often silent sources are looked for, and how often an unchanged finding is passed on again.
REVIEW_SECONDS, REPEAT_SECONDS = 2, 300
MAX_LINES = 20


class Review:
    def __init__(self, spider: FrontierSpider) -> None:
        self._spider, self._next_review, self._next_repeat = spider, 0.0, 0.0
        self._silent: Mapping[str, str] = {}

    async def make_if_due(self) -> None:
        if (now := time.monotonic()) < self._next_review:
            return
        self._next_review = now + REVIEW_SECONDS
        silent = await asyncio.to_thread(sources.silent, self._spider.records)
        if silent.keys() != self._silent.keys() or now >= self._next_repeat:
            self._silent, self._next_repeat = silent, now + REPEAT_SECONDS
            self._spider.crawler.signals.send_catch_log(sources_reviewed, silent=silent)


def summary(records: Records, began: datetime) -> Iterator[str]:
    known = sources.health(records)
    tried = [each for each in known if each["last_reading"] and each["last_reading"] >= began]
    troubles = [f"{each['source']}: {each['last_error']}" for each in tried if each["is_failing"]]
    yield f"Read {len(tried) - len(troubles):,} of {len(known):,} source(s)."
    for line in wording.at_most(troubles, MAX_LINES, "`sources list` has each."):
        yield f"  {line}"
