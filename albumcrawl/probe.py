"""Fetches addresses, and works out which feed or list each one stands for."""

import asyncio
import random
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from scrapy import Request
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import Response

from albumcrawl.engine.download.connections import PRIVATE_ADDRESS
from albumcrawl.engine.pages.visit import Trip, fetch_aside
from albumcrawl.errors import PageEnd, Skipped
from albumcrawl.parsers import feeds, links, lists
from albumcrawl.spider import FrontierSpider
from albumcrawl.spiders.common.addresses import authorization, is_the_logins_site
from albumcrawl.spiders.common.news import page_of
from albumcrawl.spiders.watch.sources import Found
from albumcrawl.utils import responses, urls

AT_ONCE = 64
NEWEST, FEEDS_TRIED = 3, 3
NOTHING = (
    "it is no feed, shows no list of dated or titled rows, and names no feed "
    "(rows that a script loads cannot be watched)"
)


class Probe(FrontierSpider):
    name = "probe"
    gated = True
    custom_settings = {
        "FRONTIER_ENABLED": False,
        "DOWNLOAD_TIMEOUT": 20,
        "RETRY_TIMES": 1,
        "DOWNLOADER_MIDDLEWARES": {
            "albumcrawl.addon.gate": 595,
            "albumcrawl.engine.wiring.route": 740,
        },
    }

    def __init__(
        self,
        addresses: Iterable[str],
        tell: Callable[[str, Found | str], None],
        proxies: Sequence[str],
    ) -> None:
        """`tell` gets each address, with its source or else the reason why it is none."""
        super().__init__()
        self._addresses, self._tell, self._proxies = iter(addresses), tell, proxies

    async def start(self) -> AsyncIterator[Any]:
        await asyncio.gather(*(self._work() for _ in range(AT_ONCE)))
        return
        yield

    async def _work(self) -> None:
        for address in self._addresses:
            try:
                found: Found | str = await self._examine(address)
            except PageEnd as error:
                found = str(error)
            self._tell(address, found)

    async def _examine(self, address: str) -> Found:
        trip = Trip(may_be_private=True)
        response = await self._fetch(urls.without_login(address), address, trip)
        if feed := _as_feed(response):
            return feed
        listing, trouble = _as_list(response), None
        for url in _named_feeds(response, is_a_list=bool(listing))[:FEEDS_TRIED]:
            is_near = trip.is_private and urls.is_same_site(url, response.url)
            try:
                if feed := _as_feed(await self._fetch(url, address, Trip(may_be_private=is_near))):
                    return feed
                trouble = trouble or f"{url}, which it names as its feed, is none"
            except PageEnd as error:
                trouble = trouble or f"its feed {url} cannot be read: {error}"
        if listing:
            return listing
        raise PageEnd(trouble or NOTHING)

    async def _fetch(self, url: str, typed: str, trip: Trip) -> Response:
        """A good answer. Raises `PageEnd` with the reason for any other."""
        request = Request(url, meta={"dont_obey_robotstxt": False})
        if (login := authorization(typed)) and is_the_logins_site(url, typed):
            request.headers["Authorization"] = login
        if self._proxies:
            request.meta["proxy"] = random.choice(self._proxies)
        try:
            response = await fetch_aside(self.crawler, request, trip)
        except PageEnd:
            raise
        except IgnoreRequest:
            raise PageEnd("robots.txt disallows it (see ROBOTSTXT_OBEY)") from None
        except Exception as error:  # each layer of the network has its own
            raise PageEnd(_cause(error)) from None
        if sign := self.blocked(response):
            raise PageEnd(f"the site refuses us ({sign})")
        if response.status != 200:
            raise PageEnd(f"HTTP {response.status}")
        return response


def _cause(error: Exception) -> str:
    if isinstance(error, DownloadCancelledError):
        return "it is too large"
    if PRIVATE_ADDRESS in str(error):
        return PRIVATE_ADDRESS
    return f"it cannot be reached ({type(error).__name__})"


def _address(response: Response) -> str:
    """Where the page has moved for good, or else the address that was asked for."""
    reasons = response.meta.get("redirect_reasons", ())
    has_moved = responses.PERMANENT_REDIRECTS.issuperset(reasons)
    return response.url if has_moved else responses.asked_url(response)


def _as_feed(response: Response) -> Found | None:
    content_type = responses.header(response, "Content-Type")
    if not (feed := feeds.parse(response.body, content_type, response.url)):
        return None
    said = [(each.published, each.title or each.summary or each.content) for each in feed.entries]
    return Found(_address(response), "feed", feed.title, _newest(said))


def _as_list(response: Response) -> Found | None:
    try:
        page = page_of(response)
    except Skipped:
        raise PageEnd("it is neither a feed nor a web page") from None
    if not (listing := lists.parse(page, responses.served_at(response))):
        return None
    said = [(row.published, row.title) for row in listing.rows]
    is_cut_off = listing.has_more and not listing.next
    return Found(_address(response), "list", page.title or None, _newest(said), is_cut_off)


def _named_feeds(response: Response, is_a_list: bool) -> list[str]:
    """The feeds that stand for a page, likeliest first. A whole site's does not for one list."""
    found = links.in_page(responses.text(response), response.url).links
    kinds = ["declared"] if is_a_list else ["declared", "likely"]
    named = [link.url for kind in kinds for link in found if link.kind == kind]
    if is_a_list and response.url != f"{urls.origin(response.url)}/":
        named = [url for url in named if url.startswith(f"{response.url.rstrip('/')}/")]
    return [url for url in named if not feeds.is_for_comments(url)]


def _newest(said: Sequence[tuple[datetime | None, str | None]]) -> list[str]:
    never = datetime.min.replace(tzinfo=UTC)
    newest_first = sorted(said, key=lambda each: each[0] or never, reverse=True)
    return [title for _, title in newest_first if title][:NEWEST]
