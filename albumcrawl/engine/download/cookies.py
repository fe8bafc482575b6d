"""Scrapy's cookie jars, with a browser's export, a form login and shared sessions."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.cookiejar import Cookie, DefaultCookiePolicy
from typing import Any, NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.http.cookies import CookieJar

from albumcrawl.config import Config
from albumcrawl.engine.download.login import log_in
from albumcrawl.engine.page import host_of
from albumcrawl.engine.pages import codec
from albumcrawl.engine.pages.visit import Visit, trip_of
from albumcrawl.engine.process import signals
from albumcrawl.engine.process.cookiefile import CookieFile
from albumcrawl.engine.process.policy import Policy
from albumcrawl.parsers import cookies as cookiefile
from albumcrawl.spider import FrontierSpider
from albumcrawl.utils import urls


def has_account(config: Config, hooks: FrontierSpider) -> bool:
    return bool(config.COOKIES_FILE or hooks.login)


def keeps_cookies(config: Config, hooks: FrontierSpider) -> bool:
    return config.COOKIES_ENABLED or has_account(config, hooks)


@dataclass
class Identity:
    """What a site sees of us through one proxy."""

    jars: defaultdict[Any, CookieJar]
    is_logged_in: bool = False
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Sharing(NamedTuple):
    #: Whether a host is one of the crawl's main sites.
    is_main: Callable[[str], bool]
    #: Sends a cookie, by its key, to the other workers.
    send: Callable[[str, str], None]


class Cookies(CookiesMiddleware):
    """It keeps jars for each proxy, unless the spider's cookies are shared between workers.

    Such a spider has one set of jars, and the cookies of its main sites go to Redis for the pass.
    """

    def __init__(
        self,
        crawler: Crawler,
        policy: Policy,
        config: Config,
        file: CookieFile | None,
        sharing: Sharing | None,
    ) -> None:
        """`sharing` is None when there is no frontier. No form login is made then."""
        super().__init__(crawler.settings.getbool("COOKIES_DEBUG"))
        self.crawler, self._hooks, self._sharing = crawler, policy.hooks, sharing
        self._is_shared = policy.shares_cookies
        self._keeps = keeps_cookies(config, policy.hooks)
        if not (self._keeps or crawler.settings.getbool("COOKIES_GIVEN_ARE_SENT")):
            raise NotConfigured
        self._has_account = has_account(config, policy.hooks)
        self._file, self._exported = file, file.cookies if file else []
        self._identities: dict[str, Identity] = {}
        self._changed: list[Cookie] = []
        self._shared: set[tuple[Any, str, str]] = set()
        self._use("")
        crawler.signals.connect(self._blocked, signals.blocked)
        crawler.signals.connect(self._adopt, signals.cookies_shared)

    def _new_jar(self) -> CookieJar:
        strict = DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)
        jar = CookieJar(None if self._is_shared and not self._exported else strict)
        for cookie in self._exported:
            jar.set_cookie(cookie)
        return jar

    def _replace_exported(self, cookies: list[Cookie]) -> None:
        """Put a newer export into every jar. What the sites have set besides stays."""
        old, self._exported = self._exported, cookies
        if old is cookies:
            return
        for jar in (jar for each in self._identities.values() for jar in each.jars.values()):
            for cookie in old:
                with suppress(KeyError):  # it has expired
                    jar.clear(cookie.domain, cookie.path, cookie.name)
            for cookie in cookies:
                jar.set_cookie(cookie)

    def _use(self, proxy: str) -> Identity:
        name = "" if self._is_shared else proxy
        if name not in self._identities or not self._keeps:
            self._identities[name] = Identity(defaultdict(self._new_jar))
        self.jars = self._identities[name].jars
        return self._identities[name]

    def _blocked(self, proxy: str) -> None:
        if self._has_account:
            self._use(proxy).is_logged_in = False  # the login may have expired
        elif not self._is_shared:
            self._identities.pop(proxy, None)

    async def process_request(self, request: Request) -> None:  # type: ignore[override]
        if not (self._keeps or request.cookies):
            return
        if self._file:
            self._file.look()  # here too, so that no probe goes with cookies that are replaced
            self._replace_exported(self._file.cookies)
        trip, login = trip_of(request), self._hooks.login
        identity = self._use(trip.proxy)
        if login and self._sharing and isinstance(trip, Visit):
            async with identity.lock:
                if not identity.is_logged_in and trip.page.host in self._hooks.own_hosts:
                    await log_in(self.crawler, login, trip)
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
        """Put cookies into the jar. Scrapy's own method downloads a list, past the proxy pool."""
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
        if not (self._is_shared and self._sharing):
            return
        jar, trip = request.meta.get("cookiejar"), trip_of(request)
        may_log_in = request.method != "GET" or bool(isinstance(trip, Visit) and trip.page.via)
        if not (request.method != "GET" or self._sharing.is_main(host_of(request.url))):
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
                self._sharing.send(key, cookiefile.dumps(cookie))

    def _adopt(self, cookies: dict[str, str]) -> None:
        self._use("")
        for key, text in cookies.items():
            jar = codec.decode(json.loads(key)[0])
            self.jars[jar].set_cookie(cookie := cookiefile.loads(text))
            self._shared.add((jar, cookie.domain, cookie.name))
