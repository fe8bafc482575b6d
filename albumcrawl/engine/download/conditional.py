"""Asks whether a `conditional` page has changed. If not, its last good answer is used again."""

from scrapy import Request
from scrapy.http import Response

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.pages.visit import Visit, visit_of
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.storage import copies
from albumcrawl.utils import responses

_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def _conditional(request: Request) -> Visit | None:
    visit = visit_of(request) if request.meta.get("conditional") else None
    return visit if visit and not visit.answered and request.method == "GET" else None


class Conditional:
    """The callback sees the page again, so a 304 loses no link that was still to be followed."""

    def __init__(self, crawl: Crawl, lifetime: Lifetime) -> None:
        self._crawl, self._lifetime = crawl, lifetime

    async def process_request(self, request: Request) -> None:
        if visit := _conditional(request):
            visit.copy = await self._lifetime.call_store(
                copies.load, self._crawl.ledger, visit.page
            )
            for name, value in visit.copy.conditions.items() if visit.copy else ():
                request.headers[name] = value

    def process_response(self, request: Request, response: Response) -> Response:
        if not (visit := _conditional(request)):
            return response
        known, visit.copy = visit.copy, None
        if response.status == 304 and known:
            self._lifetime.run.counts["unchanged_pages"] += 1
            visit.raw, visit.outcome.status = None, 200
            return known.raw.response(request.url, ["cached"])
        conditions = {
            condition: value
            for name, condition in _CONDITIONS.items()
            if (value := responses.header(response, name))
        }
        if response.status == 200 and conditions and visit.raw:
            visit.copy = copies.Copy(conditions, visit.raw.dated(visit.seen))
        return response
