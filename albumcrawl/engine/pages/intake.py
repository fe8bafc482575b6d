"""Makes pages of what a spider yields, and a request of each page."""

from collections.abc import Iterator, Sequence
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler

from albumcrawl.engine.page import Page
from albumcrawl.engine.pages.requests import Source, pages_of, request_for
from albumcrawl.engine.pages.visit import Visit
from albumcrawl.engine.process.policy import Policy
from albumcrawl.links import Links


class Intake:
    """This one is for a `FrontierSpider`. `plain/intake.py` has the one for any other."""

    def __init__(self, crawler: Crawler, policy: Policy) -> None:
        self._crawler, self._policy = crawler, policy
        #: The request that we are passing through Scrapy's engine to the scheduler.
        self.offered: Request | None = None
        self._is_taken = False

    def stands_alone(self, value: Any) -> bool:
        """Whether its pages can be made with no look at what else is yielded."""
        return True

    def pages(self, values: Sequence[Any], source: Source, parent: Page | None) -> Iterator[Page]:
        """The pages for all that one callback has yielded."""
        for value in values:
            if isinstance(value, Links):
                yield from pages_of(value, self._policy, source)
            elif isinstance(value, Request) and self._offer(value):
                yield from self.convert(value, source, parent)

    def _offer(self, request: Request) -> bool:
        """Schedule the request, so that Scrapy's signals see it and may drop it."""
        self.offered, self._is_taken = request, False
        self._crawler.engine.crawl(request)
        self.offered = None
        return self._is_taken

    def take(self, request: Request) -> bool:
        """The scheduler's answer to the request that is `offered`."""
        self._is_taken = self.admits(request)
        return self._is_taken

    def admits(self, request: Request) -> bool:
        """False for a request that is known to be a duplicate. The frontier finds the others."""
        return True

    def admits_in_place(self, request: Request, visit: Visit) -> bool:
        """The same for a request that a middleware wants sent in the place of the visit's."""
        return True

    def convert(self, request: Request, source: Source, parent: Page | None) -> Iterator[Page]:
        return pages_of(request, self._policy, source)

    def adopt(self, request: Request, parent: Page | None) -> Iterator[Page]:
        """The pages for a request that was handed straight to Scrapy's engine."""
        return self.convert(request, Source(), parent)

    def redirected(self, request: Request, page: Page, target: Page) -> Page | None:
        """What to queue for a `page` that redirects to `target`, as Scrapy's `request` has it."""
        return target

    def request_for(self, visit: Visit) -> Request | None:
        """The page's request, or None if the page has been dealt with."""
        return request_for(visit.page, self._policy.spider)
