"""Asks whether a `conditional` page has changed. If not, its last good answer is used again."""

import hashlib

from scrapy import Request
from scrapy.http import Response

from albumcrawl import items
from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.pages.visit import Visit, visit_of
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.storage import copies
from albumcrawl.utils import responses

_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def _conditional(request: Request) -> Visit | None:
    visit = visit_of(request) if request.meta.get("conditional") else None
    return visit if visit and not visit.answered and request.method == "GET" else None


def _conditions(response: Response) -> dict[str, str]:
    values = {name: responses.header(response, given) for given, name in _CONDITIONS.items()}
    return {name: value for name, value in values.items() if value}


def _reader(visit: Visit) -> str:
    return items.digest(visit.page.callback, visit.page.cb_kwargs)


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
            visit.raw, visit.outcome.status = None, 200
            self._note_unchanged(request, visit, known)
            return known.raw.response(request.url, ["cached"])
        if response.status == 200 and visit.raw:
            digest = hashlib.sha256(visit.raw.body).digest()
            if known and known.digest == digest:  # many servers take no conditions
                self._note_unchanged(request, visit, known)
            else:
                raw, conditions = visit.raw.dated(visit.seen), _conditions(response)
                visit.copy = copies.Copy(conditions, raw, visit.seen, digest, _reader(visit))
        return response

    def _note_unchanged(self, request: Request, visit: Visit, known: copies.Copy) -> None:
        self._lifetime.run.counts["unchanged_pages"] += 1
        if known.reader != (reader := _reader(visit)):
            visit.copy = known._replace(reader=reader)
        elif known.had_items:
            request.meta["unchanged_since"] = known.at
