"""Sorts answers into pages, blocks and faults. The frontier does the waiting, so no page sleeps."""

from collections.abc import Container
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadCancelledError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    ResponseDataLossError,
)
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.misc import load_object

from albumcrawl.engine.download.connections import RouteError
from albumcrawl.engine.download.network import Network
from albumcrawl.engine.page import State, host_of
from albumcrawl.engine.pages.pacer import Pacer
from albumcrawl.engine.pages.visit import Trip, Trouble, Visit, trip_of
from albumcrawl.engine.process import signals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.plan import Plan
from albumcrawl.engine.process.policy import Policy
from albumcrawl.errors import Gone, Postponed, Skipped
from albumcrawl.utils import responses

BLOCK_STATUSES = frozenset({403, 418, 429})
#: What sites answer for a path that they do not have.
GUESS_MISSES = frozenset({403, 418, 500, 501})
MAX_RETRY_AFTER_SECONDS = 24 * 3600
#: A file keeps its item waiting, so it waits no longer than this for a retry.
MAX_FILE_WAIT_SECONDS = 300
_FAULTS = (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    ResponseDataLossError,
    OSError,
)


def retry_after(response: Response) -> float:
    value = responses.header(response, "Retry-After").strip()
    if value.isdecimal():
        seconds = float(value)
    elif until := responses.http_date(value):
        seconds = (until - responses.served_at(response)).total_seconds()
    else:
        return 0
    return max(0, min(seconds, MAX_RETRY_AFTER_SECONDS))


def _http_error(request: Request, response: Response, reason: str) -> HttpError:
    response.request = response.request or request
    return HttpError(response, reason)


def _visit_behind(trip: Trip) -> Visit | None:
    return trip if isinstance(trip, Visit) else trip.asker


class Backoff:
    """Names a page's trouble, for the judge to act on. It replaces Scrapy's RetryMiddleware.

    A request that is no page, such as a media pipeline's, is paced and retried here.
    """

    def __init__(
        self, crawler: Crawler, policy: Policy, plan: Plan, pacer: Pacer, lifetime: Lifetime
    ) -> None:
        self._crawler, self._policy, self._plan = crawler, policy, plan
        self._pacer, self._lifetime = pacer, lifetime
        self._network = Network(crawler, plan.config.FIRST_ANSWER_SECONDS, lifetime)
        self._settings = settings = crawler.settings
        self._statuses: Container[int] = {408, 429, *range(500, 1000)}
        self._faults: tuple[Any, ...] = _FAULTS
        if settings.getpriority("RETRY_HTTP_CODES"):
            self._statuses = set(map(int, settings.getlist("RETRY_HTTP_CODES")))
        if settings.getpriority("RETRY_EXCEPTIONS"):
            self._faults = tuple(map(load_object, settings.getlist("RETRY_EXCEPTIONS")))

    async def process_request(self, request: Request) -> None:
        trip = trip_of(request)
        trip.trouble = None
        if not self._policy.hooks.stays:
            self._network.expect_an_answer()
        host = host_of(request.url)
        if trip.needs_turn and not await self._pacer.wait_for_turn(host, trip.proxy, trip.is_file):
            raise self._interrupt(trip)

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        trip = trip_of(request)
        trouble = trip.trouble or self._trouble_in(response, request, trip)
        if not trouble or trouble.kind != "route":
            self._network.heard(request, trip)
        if trouble and self._is_handled(request, response.status, trip):
            trouble = None
        if trouble is None:
            trip.trouble = None
            if isinstance(trip, Visit):
                self._stop_if_unwanted(request, response, trip)
            return response
        if trouble.kind == "route" or self._is_the_proxys(request, response):
            trouble = await self._unreached(request, trip, trouble.reason, trouble.kind == "route")
        self._note(trip, trouble)
        if isinstance(trip, Visit):
            raise _http_error(request, response, trouble.reason)
        return await self._retry(request, trip, trouble) or response

    def _stop_if_unwanted(self, request: Request, response: Response, visit: Visit) -> None:
        """Raise for an answer that must not reach the spider now.

        Where only the status counts, no code of the project's sees a control, or a doubted status.
        """
        status = response.status
        if self._policy.reads_content:
            if status == 204:
                raise Gone("HTTP 204")
        elif status >= 400 and (visit.answered or not self._is_handled(request, status, visit)):
            raise _http_error(request, response, f"HTTP {status}")
        elif visit.answered:
            raise Skipped("a control")

    def _trouble_in(self, response: Response, request: Request, trip: Trip) -> Trouble | None:
        status, reason = response.status, f"HTTP {response.status}"
        if status == 407 and request.meta.get("proxy"):
            return Trouble("route", reason)
        if isinstance(trip, Visit) and trip.page.meta.get("guess") and status in GUESS_MISSES:
            return None
        if block_page := not trip.is_file and self._policy.hooks.blocked(response):
            return Trouble("block", block_page, True, retry_after(response))
        if status in BLOCK_STATUSES:
            wait = retry_after(response)
            return Trouble("block", reason, status == 429 or wait > 0, wait)
        if status in self._statuses:
            return Trouble("fault", reason, False, retry_after(response))
        if status == 206 and b"Range" not in request.headers:
            return Trouble("fault", "only a part was sent (HTTP 206)")
        return None

    @staticmethod
    def _is_the_proxys(request: Request, response: Response) -> bool:
        """Whether a proxy says that it got nowhere. Over plain http, it does so by status."""
        is_proxied = request.meta.get("proxy") and request.url.startswith("http:")
        return bool(is_proxied and response.status in (502, 504))

    def _is_handled(self, request: Request, status: int, trip: Trip) -> bool:
        """Whether the spider asks for such answers. As in Scrapy, retries come first."""
        meta, settings = request.meta, self._settings
        if status < 400 or not isinstance(trip, Visit):
            return False
        wanted = meta.get("handle_httpstatus_list")
        wants_all = meta.get("handle_httpstatus_all") or (
            wanted is None and settings.getbool("HTTPERROR_ALLOW_ALL")
        )
        if wanted is None:
            allowed = [int(code) for code in settings.getlist("HTTPERROR_ALLOWED_CODES")]
            wanted = getattr(self._policy.spider, "handle_httpstatus_list", allowed)
        has_tries = trip.page.answers + trip.page.tries < self._plan.retries_for(meta)
        return bool(wants_all or status in wanted) and not (has_tries and status in self._statuses)

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        trip = trip_of(request)
        if isinstance(exception, DownloadCancelledError):
            self._network.heard(request, trip)
            if isinstance(trip, Visit) and not trip.page.errback:
                raise Skipped("too large")
        if not isinstance(exception, (RouteError, *self._faults)):
            return None
        reason = str(exception)[:200] or type(exception).__name__
        trouble = await self._unreached(request, trip, reason, isinstance(exception, RouteError))
        self._note(trip, trouble)
        return await self._retry(request, trip, trouble)

    async def _unreached(self, request: Request, trip: Trip, why: str, is_ours: bool) -> Trouble:
        """The trouble of a request that did not reach its host: the host's, or else our own."""
        host = host_of(request.url)
        if isinstance(trip, Visit):
            trip.outcome.status = None
        is_as_in_scrapy = not (self._policy.gives_up_hosts or is_ours)
        visit = _visit_behind(trip)
        has_errback, recurs = visit and visit.errback, visit and visit.page.meta.get("recurs")
        if not (is_as_in_scrapy and has_errback):  # an errback is to hear of it
            self._network.failed("the proxy or network" if is_ours else host, why)
        is_a_try = is_as_in_scrapy or ((request.meta.get("dont_retry") or recurs) and not is_ours)
        if not (self._network.has_answered or trip.proxy or is_a_try):
            raise Postponed(delay=3)  # nothing shows that the network works, so nobody is to blame
        may_be_ours = not (trip.proxy or trip.is_a_check or host in self._policy.hooks.own_hosts)
        if is_ours or (may_be_ours and await self._network.is_down(host)):
            return Trouble("route", why)
        return Trouble("fault", why)

    def _note(self, trip: Trip, trouble: Trouble) -> None:
        trip.trouble = trouble
        name = "blocks" if trouble.kind == "block" else "faults"
        self._lifetime.run.counts[f"backoff/{name}"] += 1
        if trouble.kind == "block" and isinstance(trip, Visit):
            self._crawler.signals.send_catch_log(signals.blocked, proxy=trip.proxy)

    async def _retry(self, request: Request, trip: Trip, trouble: Trouble) -> Request | None:
        """Ask for a file again. If it cannot be had, its page has failed, and can be retried."""
        if not trip.is_file or (trouble.kind == "block" and not trouble.is_explicit):
            return None
        tries = request.meta.get("retry_times", 0) + 1
        if tries > self._plan.retries_for(request.meta):
            if trip.source:
                outcome = trip.source.outcome
                outcome.state, outcome.reason = State.FAILED, f"a file failed: {trouble.reason}"
            return None
        wait = max(self._plan.config.RETRY_DELAY * tries, trouble.retry_after)
        if not await self._pacer.sleep(min(wait, MAX_FILE_WAIT_SECONDS)):
            raise self._interrupt(trip)
        self._crawler.stats.inc_value("retry/count")
        return request.replace(meta=request.meta | {"retry_times": tries}, dont_filter=True)

    @staticmethod
    def _interrupt(trip: Trip) -> Postponed:
        """The error for a file that the run has no time for. Its page stays pending."""
        error = Postponed("the run is over, or the host is paused")
        if trip.source:
            trip.source.fail(error)
        return error
