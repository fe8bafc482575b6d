"""Runs a fetched page's scripts in Chromium, through scrapy-playwright.

The browser itself has no network. It is handed the page, and whatever the page asks for is
fetched by Scrapy. So robots.txt, the pace, the proxy pool and the guard against private addresses
hold for it too.
"""

import asyncio
import importlib.util
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.misc import build_from_crawler

from albumcrawl.config import Config
from albumcrawl.engine.pages.visit import Trip, Visit, fetch_aside, visit_of
from albumcrawl.engine.storage.archive import Raw
from albumcrawl.errors import BadInput, Fatal, PageEnd
from albumcrawl.utils import responses, urls

MAX_TABS, MAX_REQUESTS_A_PAGE = 4, 100
#: How long a page may keep asking for more, and how long its scripts may run in all.
SETTLE_SECONDS, RENDER_SECONDS = 10, 45
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_WANTED = ("document", "script", "xhr", "fetch")
_OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
]
_CONTEXT = {"offline": True, "service_workers": "block", "accept_downloads": False}
_PASSED_ON = ("content-type", "accept", "referer", "origin", "x-requested-with")
_HTML = "text/html; charset=utf-8"


def find_browser(config: Config) -> str | None:
    """The browser's program, or None for the one that Playwright installs."""
    if importlib.util.find_spec("scrapy_playwright") is None:
        raise BadInput(
            "render needs the optional extra: run `uv sync --extra render`, or "
            '`pip install ".[render]"`, in the checkout.'
        )
    if config.BROWSER_PATH and not shutil.which(config.BROWSER_PATH):
        raise BadInput(f"BROWSER_PATH: {config.BROWSER_PATH} is not a program.")
    return next(filter(None, map(shutil.which, [str(config.BROWSER_PATH or ""), *_PROGRAMS])), None)


@dataclass
class Tab:
    """One page in the browser."""

    visit: Visit
    response: Response
    #: The time limit of its scripts. It stands still while we fetch for them.
    clock: asyncio.Timeout
    page: Any = None
    asked: int = 0
    fetching: set[Any] = field(default_factory=set)

    async def settle(self, page: Any) -> None:
        """Wait until the page asks for nothing more. Some never stop asking."""
        with suppress(Exception):
            await page.wait_for_load_state("networkidle", timeout=SETTLE_SECONDS * 1000)
        while self.fetching:  # they wait for their turns
            await asyncio.sleep(0.5)


class Render:
    def __init__(self, crawler: Crawler, config: Config) -> None:
        from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

        self._crawler = crawler
        self._tabs = asyncio.Semaphore(MAX_TABS)
        self._handler = build_from_crawler(ScrapyPlaywrightDownloadHandler, crawler)
        self._handler.config.launch_options |= {
            "executable_path": find_browser(config),
            "args": _OFFLINE,
            "chromium_sandbox": os.name == "nt" or os.geteuid() != 0,
            **crawler.settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS"),
        }
        crawler.signals.connect(self._handler.close, signals.engine_stopped)

    async def process_response(self, request: Request, response: Response) -> Response:
        visit = visit_of(request)
        is_a_page = isinstance(response, HtmlResponse) and not request.meta.get("file")
        if (
            not (visit and is_a_page and response.status == 200)
            or "download_stopped" in response.flags
        ):
            return response
        async with self._tabs:
            html = await self._render(visit, response)
        headers = response.headers.copy()
        headers["Content-Type"] = _HTML
        rendered = response.replace(headers=headers, body=html, encoding="utf-8")
        visit.raw = Raw.of(rendered)
        return rendered

    async def _render(self, visit: Visit, response: Response) -> str:
        from scrapy_playwright.page import PageMethod

        tab = Tab(visit, response, asyncio.timeout(RENDER_SECONDS))

        async def prepare(page: Any, _: Request) -> None:
            tab.page = page
            await page.route("**/*", partial(self._serve, tab))

        meta = {
            "playwright": True,
            "playwright_context_kwargs": _CONTEXT,
            "playwright_page_init_callback": prepare,
            "playwright_page_methods": [PageMethod(tab.settle)],
        }
        try:
            async with tab.clock:
                done = await self._handler.download_request(Request(response.url, meta=meta))
            return str(done.text)
        except Exception as error:
            cause = str(error).partition("\n")[0] or "timed out"
            if not tab.page:
                raise Fatal(
                    f"Cannot start the browser ({cause}). Install Chromium, run "
                    "`playwright install chromium`, or set BROWSER_PATH."
                ) from None
            await tab.page.close()
            raise PageEnd(f"the browser failed: {cause}") from None

    async def _serve(self, tab: Tab, route: Any) -> None:
        wanted = route.request
        tab.asked += 1
        with suppress(Exception):
            if tab.asked == 1:
                await route.fulfill(content_type=_HTML, body=responses.text(tab.response))
            elif wanted.is_navigation_request():
                await route.fulfill(status=204)  # another address is another page
            elif wanted.resource_type in _WANTED and tab.asked <= MAX_REQUESTS_A_PAGE:
                answer = await self._fetch(tab, wanted)
                headers = {
                    "content-type": responses.header(answer, "Content-Type"),
                    "access-control-allow-origin": responses.header(
                        answer, "Access-Control-Allow-Origin"
                    ),
                    "access-control-allow-credentials": responses.header(
                        answer, "Access-Control-Allow-Credentials"
                    ),
                }
                status = 502 if answer.status in responses.REDIRECTS else answer.status
                await route.fulfill(status=status, headers=headers, body=answer.body)
            else:
                await route.abort()
            return
        with suppress(Exception):  # the tab may be closed by now
            await route.abort()

    async def _fetch(self, tab: Tab, wanted: Any) -> Response:
        visit, url = tab.visit, urls.absolute(wanted.url) or ""
        request = Request(
            url,
            NO_CALLBACK,
            method=wanted.method,
            headers={name: value for name, value in wanted.headers.items() if name in _PASSED_ON},
            body=wanted.post_data_buffer,
            meta={"dont_obey_robotstxt": False},
        )
        is_private = visit.is_private and urls.netloc(url) == visit.page.host
        is_data = wanted.resource_type != "script"  # a browser would have scripts in its cache
        trip = Trip(proxy=visit.proxy, may_be_private=is_private, needs_turn=is_data, source=visit)
        tab.fetching.add(wanted)
        tab.clock.reschedule(None)
        try:
            return await fetch_aside(self._crawler, request, trip)
        finally:
            tab.fetching.remove(wanted)
            if not tab.fetching:
                tab.clock.reschedule(asyncio.get_running_loop().time() + RENDER_SECONDS)
