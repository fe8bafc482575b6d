"""Start URLs that are pushed to Redis: for scrapy-redis's spiders, and with FRONTIER_WAIT."""

import json
import logging
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from scrapy import Request
from scrapy_redis import defaults
from scrapy_redis.spiders import RedisMixin, RedisSpider

from albumcrawl.engine.frontier.frontier import CHUNK
from albumcrawl.engine.frontier.member import Member
from albumcrawl.engine.page import Page
from albumcrawl.links import Links

if TYPE_CHECKING:
    from albumcrawl.engine.worker import Worker

logger = logging.getLogger(__name__)
LOOK_SECONDS = 0.1


def take_over(spider: Any) -> None:
    """A scrapy-redis spider would pop its lines, and lose them if it were killed just then."""
    if isinstance(spider, RedisMixin):
        spider.fetch_data, spider.count_size = lambda key, most: [], lambda key: 0


class Pushed:
    """A line stays in Redis, in the worker's inbox, until its pages are in the frontier."""

    def __init__(self, worker: "Worker", member: Member) -> None:
        self.worker, self.member = worker, member
        self.spider: Any = worker.spider
        key = worker.crawler.settings.get("REDIS_START_URLS_KEY", defaults.START_URLS_KEY)
        self.key = getattr(self.spider, "redis_key", None) or key % {"name": self.spider.name}
        self._next_look = 0.0

    @classmethod
    def of(cls, worker: "Worker", member: Member) -> Self | None:
        is_wanted = worker.plan.config.FRONTIER_WAIT or isinstance(worker.spider, RedisMixin)
        return cls(worker, member) if is_wanted else None

    async def accept(self) -> None:
        worker = self.worker
        if time.monotonic() < self._next_look:
            return
        lines = await worker.call(self.member.pushed, self.key, CHUNK)
        if isinstance(self.spider, RedisMixin) and (lines or worker.holdings.visits):
            self.spider.spider_idle_start_time = int(time.time())
        if not lines:
            self._next_look = time.monotonic() + LOOK_SECONDS
            return
        pages = [page for line in lines for page in self._pages(line)]
        await worker.call(worker.crawl.queue_seeds, pages, worker.plan.policy.rerun)
        await worker.call(self.member.forget_pushed)

    def _pages(self, line: bytes) -> list[Page]:
        try:
            pages = [page for seed in self._seeds(line) for page in self.worker.seeds.pages(seed)]
        except Exception as error:
            logger.warning("Ignoring a line pushed to %s: %s", self.key, error)
            return []
        for page in pages:
            page.salt += " again" * (page.force and isinstance(self.spider, RedisMixin))
        return pages

    def _seeds(self, line: bytes) -> Iterable[Links | Request]:
        if isinstance(self.spider, RedisMixin):
            self.spider.fetch_data = lambda key, most: [line]
            try:
                return list(self.spider.next_requests())
            finally:
                take_over(self.spider)
        text = line.decode("utf-8-sig").strip()
        fields = json.loads(text) if text.startswith("{") else {"url": text}
        if len(fields) > 1 and self.worker.plan.policy is not self.spider:
            reader = RedisSpider(self.spider.name, redis_encoding="utf-8")
            return [reader.make_request_from_data(text).replace(dont_filter=False)]
        return self.worker.plan.policy.pushed(fields["url"])
