"""Start URLs that are pushed to Redis: for scrapy-redis's spiders, and with FRONTIER_WAIT."""

import json
import logging
import time
from collections.abc import Iterable
from typing import Any

from scrapy import Request
from scrapy_redis import defaults
from scrapy_redis.spiders import RedisMixin, RedisSpider

from albumcrawl.config import Config
from albumcrawl.engine.frontier.frontier import CHUNK
from albumcrawl.engine.page import Page
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.run.exchange import Exchange
from albumcrawl.engine.run.seeds import Seeds
from albumcrawl.links import Links

logger = logging.getLogger(__name__)
LOOK_SECONDS = 0.1


def takes_pushed_lines(spider: Any, config: Config) -> bool:
    return config.FRONTIER_WAIT or isinstance(spider, RedisMixin)


def _take_over(spider: Any) -> None:
    """Stop a scrapy-redis spider from popping its lines: a kill just then would lose them."""
    if isinstance(spider, RedisMixin):
        spider.fetch_data, spider.count_size = lambda key, most: [], lambda key: 0


class Pushed:
    """A line stays in Redis, in the worker's inbox, until its pages are in the frontier.

    If its request stays in this process, so does the line in Redis, until the worker is idle.
    """

    def __init__(
        self, policy: Policy, seeds: Seeds, exchange: Exchange, lifetime: Lifetime
    ) -> None:
        self._policy, self._seeds = policy, seeds
        self._exchange, self._lifetime = exchange, lifetime
        self.spider: Any = policy.spider
        _take_over(self.spider)
        key = policy.crawler.settings.get("REDIS_START_URLS_KEY", defaults.START_URLS_KEY)
        self.key = getattr(self.spider, "redis_key", None) or key % {"name": self.spider.name}
        self._next_look, self._has_kept_lines = 0.0, False

    async def accept(self, is_busy: bool, has_kept_requests: bool) -> None:
        """Queue the pages of the lines that have been pushed."""
        call, member = self._lifetime.call_store, self._exchange.member
        if self._has_kept_lines and not (is_busy or has_kept_requests):
            await call(member.forget_kept_lines)
            self._has_kept_lines = False
        if time.monotonic() < self._next_look:
            return
        lines = await call(member.pushed, self.key, CHUNK)
        if isinstance(self.spider, RedisMixin) and (lines or is_busy):
            self.spider.spider_idle_start_time = int(time.time())
        if not lines:
            self._next_look = time.monotonic() + LOOK_SECONDS
            return
        read = [(line, self._pages(line)) for line in lines]
        seeds = [page for _, pages in read for page in pages]
        kept = [line for line, pages in read if any(page.owner for page in pages)]
        await call(self._exchange.crawl.queue_seeds, seeds, self._policy.hooks.rerun)
        await call(member.forget_pushed, kept)
        self._has_kept_lines |= bool(kept)

    def _pages(self, line: bytes) -> list[Page]:
        try:
            pages = self._seeds.pages(list(self._read(line)))
        except Exception as error:
            logger.warning("Ignoring a line pushed to %s: %s", self.key, error)
            return []
        for page in pages:
            page.first = False
        return pages

    def _read(self, line: bytes) -> Iterable[Links | Request]:
        if isinstance(self.spider, RedisMixin):
            self.spider.fetch_data = lambda key, most: [line]
            try:
                return list(self.spider.next_requests())
            finally:
                _take_over(self.spider)
        text = line.decode("utf-8-sig").strip()
        fields = json.loads(text) if text.startswith("{") else {"url": text}
        if len(fields) > 1 and not self._policy.browses:
            reader = RedisSpider(self.spider.name, redis_encoding="utf-8")
            return [reader.make_request_from_data(text).replace(dont_filter=False)]
        return self._policy.hooks.pushed(fields["url"])
