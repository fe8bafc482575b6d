"""A cookie jar for each identity, filled from a browser's export or by a form login."""

import asyncio
from dataclasses import dataclass, field
from http.cookiejar import DefaultCookiePolicy
from typing import Self
from urllib.parse import urlencode

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.http.request import NO_CALLBACK
from selectolax.lexbor import LexborHTMLParser

from albumcrawl import responses, signals, urls
from albumcrawl.args import Login
from albumcrawl.config import Config
from albumcrawl.errors import Blocked, Fatal
from albumcrawl.middlewares.cookiefile import read_cookies
from albumcrawl.worker.visit import Visit
from albumcrawl.worker.worker import Worker


def has_account(config: Config, spider: Spider | None) -> bool:
    return bool(config.COOKIES_FILE or getattr(spider, "login", None))


def keeps_cookies(config: Config, spider: Spider | None) -> bool:
    return config.COOKIES_ENABLED or has_account(config, spider)


@dataclass
class Session:
    jar: CookieJar
    logged_in: bool = False
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Cookies:
    """In place of Scrapy's middleware, which downloads a suffix list past the proxy pool."""

    def __init__(self, worker: Worker) -> None:
        self.worker, self.login = worker, worker.spider.login
        file = worker.config.COOKIES_FILE
        self._exported = read_cookies(file) if file else []
        self._sessions: dict[str, Session] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        worker = Worker.of(crawler)
        if not keeps_cookies(worker.config, worker.spider):
            raise NotConfigured
        middleware = cls(worker)
        crawler.signals.connect(middleware._blocked, signals.blocked)
        return middleware

    def _session(self, request: Request) -> Session:
        identity = request.meta.get("identity", "")
        if identity not in self._sessions:
            policy = DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)
            self._sessions[identity] = Session(CookieJar(policy))
            for cookie in self._exported:
                self._sessions[identity].jar.set_cookie(cookie)
        return self._sessions[identity]

    def _blocked(self, request: Request) -> None:
        if has_account(self.worker.config, self.worker.spider):
            self._session(request).logged_in = False  # the login may have expired
        else:
            self._sessions.pop(request.meta.get("identity", ""), None)

    async def process_request(self, request: Request) -> None:
        session, visit = self._session(request), request.meta.get("visit")
        if self.login and visit and visit.page.host in self.worker.spider.own_hosts:
            async with session.lock:
                if not session.logged_in:
                    await self._log_in(self.login, visit)
                    session.logged_in = True
        if isinstance(request.cookies, dict) and request.cookies:
            given = [f"{name!s}={value!s}; Path=/" for name, value in request.cookies.items()]
            self._keep(request, Response(request.url, headers={"Set-Cookie": given}))
        request.headers.pop("Cookie", None)
        session.jar.add_cookie_header(request)

    def process_response(self, request: Request, response: Response) -> Response:
        if b"Set-Cookie" in response.headers:
            self._keep(request, response)
        return response

    def _keep(self, request: Request, response: Response) -> None:
        jar, site = self._session(request).jar, urls.registered_domain(urls.hostname(request.url))
        for cookie in jar.make_cookies(response, request):
            # Not for all of ".com.cn".
            if not cookie.domain_specified or urls.is_within(cookie.domain.lstrip("."), site):
                jar.set_cookie_if_ok(cookie, request)

    async def _log_in(self, login: Login, visit: Visit) -> None:
        form = {}
        if login.page:
            page = LexborHTMLParser(responses.text(await self._fetch(visit, login.page)))
            for hidden in page.css("form input[type=hidden][name]"):
                form[hidden.attributes["name"] or ""] = hidden.attributes.get("value") or ""
        response = await self._fetch(visit, login.url, urlencode(form | login.values()))
        if target := responses.location(response):
            response = await self._fetch(visit, target)
        if response.status >= 400 or (login.success or "") not in responses.text(response):
            raise Fatal(
                f"The login at {urls.origin(login.url)} was refused (HTTP {response.status}). "
                "Check the site's `login` keys.",
                "login_failed",
            )

    async def _fetch(self, visit: Visit, url: str, form: str | None = None) -> Response:
        named = self.login and urls.hostname(url) == urls.hostname(self.login.url)
        request = Request(
            url,
            NO_CALLBACK,
            method="GET" if form is None else "POST",
            headers={} if form is None else {"Content-Type": "application/x-www-form-urlencoded"},
            body=form,
            # A redirect must never carry the password elsewhere.
            meta={"private": bool(named), "dont_redirect": form is not None},
        )
        response = await self.worker.fetch_aside(request, visit)
        if response.status in (418, 429) or response.status >= 500:
            raise Blocked(f"HTTP {response.status} at the login")
        return response
