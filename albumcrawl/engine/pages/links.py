"""Turns `Links` into `Request`s, where a part of Scrapy has to see them as such."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from scrapy import Request
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from albumcrawl.engine.pages.requests import Source, pages_of, request_for
from albumcrawl.engine.process.policy import Policy
from albumcrawl.links import Links, Refill

#: Scrapy's spider middlewares apply these to `Request`s only.
_SETTINGS = (
    *("DEPTH_LIMIT", "DEPTH_PRIORITY", "DEPTH_STATS_VERBOSE", "URLLENGTH_LIMIT"),
    *("REFERRER_POLICY", "REFERER_ENABLED"),
)


def as_requests(links: Links, policy: Policy, response: Response | None) -> Iterator[Request]:
    source = Source(response.url, getattr(response, "encoding", "utf-8")) if response else Source()
    for page in pages_of(links, policy, source):
        page.referer = None
        request = request_for(page, policy.spider)
        if links.budgets:
            request.meta["budgets"] = links.budgets
        yield request


class LinksAsRequests:
    def __init__(self, policy: Policy, has_frontier: bool) -> None:
        if has_frontier and not any(map(policy.crawler.settings.getpriority, _SETTINGS)):
            raise NotConfigured
        self._policy, self._has_frontier = policy, has_frontier

    def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        return self.process_spider_output(None, start)

    async def process_spider_output(
        self, response: Response | None, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        async for value in result:
            if isinstance(value, Links):
                for request in as_requests(value, self._policy, response):
                    yield request
            elif self._has_frontier or not isinstance(value, Refill):
                yield value
