"""Scrapy's cookie jars, with a browser's export, a form login and shared sessions."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.cookiejar import Cookie, DefaultCookiePolicy
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.http.cookies import CookieJar

from albumcrawl.config import Config
from albumcrawl.engine import codec, signals
from albumcrawl.engine.middlewares import cookiefile
from albumcrawl.engine.middlewares.login import log_in
from albumcrawl.engine.page import host_of
from albumcrawl.engine.visit import Visit, trip_of
from albumcrawl.engine.worker import Worker
from albumcrawl.spider import FrontierSpider
from albumcrawl.utils import urls


def has_account(config: Config, spider: object) -> bool:
    return bool(config.COOKIES_FILE or (isinstance(spider, FrontierSpider) and spider.login))


def keeps_cookies(config: Config, spider: object) -> bool:
    return config.COOKIES_ENABLED or has_account(config, spider)


@dataclass
class Identity:
    """What a site sees of us through one proxy."""

    jars: defaultdict[Any, CookieJar]
    is_logged_in: bool = False
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Cookies(CookiesMiddleware):
    """A `FrontierSpider` has jars for each proxy.

    Any other spider may have logged in by itself, on a page that is not fetched again. So it has
    one set of jars, and the cookies of its main sites are shared through Redis for the pass.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler.settings.getbool("COOKIES_DEBUG"))
        self.crawler, self._worker = crawler, crawler.get_extension(Worker)
        config, spider = Config.from_settings(crawler.settings), crawler.spider
        self._is_ours = isinstance(spider, FrontierSpider)
        self._login = spider.login if isinstance(spider, FrontierSpider) else None
        self._keeps, self._has_account = keeps_cookies(config, spider), has_account(config, spider)
        self._exported = cookiefile.read_cookies(config.COOKIES_FILE) if config.COOKIES_FILE else []
        self._identities: dict[str, Identity] = {}
        self._changed: list[Cookie] = []
        self._shared: set[tuple[Any, str, str]] = set()
        self._use("")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls(crawler)
        if not (middleware._keeps or crawler.settings.getbool("COOKIES_GIVEN_ARE_SENT")):
            raise NotConfigured
        crawler.signals.connect(middleware._blocked, signals.blocked)
        crawler.signals.connect(middleware._adopt, signals.cookies_shared)
        return middleware

    def _new_jar(self) -> CookieJar:
        strict = DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)
        jar = CookieJar(strict if self._is_ours or self._exported else None)
        for cookie in self._exported:
            jar.set_cookie(cookie)
        return jar

    def _use(self, proxy: str) -> Identity:
        name = proxy if self._is_ours else ""
        if name not in self._identities or not self._keeps:
            self._identities[name] = Identity(defaultdict(self._new_jar))
        self.jars = self._identities[name].jars
        return self._identities[name]

    def _blocked(self, proxy: str) -> None:
        if self._has_account:
            self._use(proxy).is_logged_in = False  # the login may have expired
        elif self._is_ours:
            self._identities.pop(proxy, None)

    async def process_request(self, request: Request) -> None:  # type: ignore[override]
        if not (self._keeps or request.cookies):
            return
        trip, worker = trip_of(request), self._worker
        identity = self._use(trip.proxy)
        if self._login and worker and isinstance(trip, Visit):
            async with identity.lock:
                if not identity.is_logged_in and trip.page.host in worker.plan.policy.own_hosts:
                    await log_in(worker, self._login, trip)
                    identity.is_logged_in = True
            self._use(trip.proxy)
        super().process_request(request)
        self._share(request)

    def process_response(self, request: Request, response: Response) -> Response:  # type: ignore[override]
        if self._keeps and b"Set-Cookie" in response.headers:
            self._use(trip_of(request).proxy)
            super().process_response(request, response)
            self._share(request)
        return response

    def _process_cookies(self, cookies: Iterable[Cookie], *, jar: Any, request: Request) -> None:
        """Scrapy's own would download a list of public suffixes, past the proxy pool."""
        host = urls.hostname(request.url)
        for cookie in cookies:
            domain = cookie.domain.lstrip(".")
            if domain == host and urls.registered_domain(host) == host and "." not in host:
                cookie.domain = host
            elif cookie.domain_specified and not urls.is_within(
                domain, urls.registered_domain(host)
            ):
                continue  # it is for all of ".com.cn", say
            jar.set_cookie_if_ok(cookie, request)
            self._changed.append(cookie)

    def _share(self, request: Request) -> None:
        changed, self._changed = self._changed, []
        if self._is_ours or not self._worker:
            return
        jar, trip = request.meta.get("cookiejar"), trip_of(request)
        may_log_in = request.method != "GET" or bool(isinstance(trip, Visit) and trip.page.via)
        if not (request.method != "GET" or self._worker.seeds.is_main(host_of(request.url))):
            return
        for cookie in changed:
            # Some cookies change on every page. Those are shared once.
            name = jar, cookie.domain, cookie.name
            if (
                may_log_in
                or name not in self._shared
                or (isinstance(trip, Visit) and trip.page.is_seed)
            ):
                self._shared.add(name)
                key = json.dumps([codec.encode(jar), cookie.domain, cookie.path, cookie.name])
                self._worker.holdings.outbox.cookies[key] = cookiefile.dumps(cookie)

    def _adopt(self, cookies: dict[str, str]) -> None:
        self._use("")
        for key, text in cookies.items():
            jar = codec.decode(json.loads(key)[0])
            self.jars[jar].set_cookie(cookie := cookiefile.loads(text))
            self._shared.add((jar, cookie.domain, cookie.name))
