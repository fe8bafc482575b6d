"""Makes each request look like one from a current desktop browser in China."""

import random

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import SETTINGS_PRIORITIES

from albumcrawl.config import Config
from albumcrawl.engine.download.cookies import has_account, keeps_cookies
from albumcrawl.engine.pages.visit import trip_of
from albumcrawl.engine.process import signals
from albumcrawl.spider import FrontierSpider
from albumcrawl.utils import urls

Browser = dict[bytes, bytes]

_HTML = "text/html,application/xhtml+xml,application/xml;q=0.9"
_CHROMIUM_ACCEPT = (
    f"{_HTML},image/avif,image/webp,image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7"
)
_HEADERS = {
    "chrome": {"Accept": _CHROMIUM_ACCEPT, "Accept-Language": "zh-CN,zh;q=0.9"},
    "edge": {"Accept": _CHROMIUM_ACCEPT, "Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"},
    "safari": {"Accept": f"{_HTML},*/*;q=0.8", "Accept-Language": "zh-CN,zh-Hans;q=0.9"},
}


def browsers() -> list[Browser]:
    """Distinct browsers of the last few versions, each with the headers that it really sends."""
    import ua_generator
    from ua_generator.options import Options

    latest = {"chrome": 3, "edge": 3, "safari": 1, "windows": 1, "macos": 1}
    options = Options(latest_versions=latest, tied_safari_version=True)
    found = {}
    for name in ["chrome"] * 12 + ["edge"] * 6 + ["safari"] * 2:
        platform = "macos" if name == "safari" else ("windows", "macos")
        agent = ua_generator.generate("desktop", platform, name, options)  # type: ignore[arg-type]
        headers = agent.headers.get() | _HEADERS[name]
        found[agent.text] = {k.title().encode(): v.encode() for k, v in headers.items()}
    return list(found.values())


class Identity:
    """With cookies off, the browser changes with every request. With a jar, it stays with it."""

    def __init__(self, crawler: Crawler, hooks: FrontierSpider, config: Config) -> None:
        if not (settings := crawler.settings).getbool("ROTATE_BROWSERS"):
            raise NotConfigured
        self._sticky = keeps_cookies(config, hooks)
        self._kept: dict[str, Browser] = {}
        self._last: Browser | None = None
        if (settings.getpriority("USER_AGENT") or 0) > SETTINGS_PRIORITIES["default"]:
            headers = _HEADERS["safari"] | {"User-Agent": settings["USER_AGENT"]}
            self._browsers = [{k.encode(): v.encode() for k, v in headers.items()}]
        else:
            self._browsers = browsers()
        if not has_account(config, hooks):
            crawler.signals.connect(self._renew, signals.blocked)

    def _another(self, last: Browser | None) -> Browser:
        return random.choice([b for b in self._browsers if b is not last] or self._browsers)

    def _renew(self, proxy: str) -> None:
        self._kept[proxy] = self._another(self._kept.get(proxy))

    def process_request(self, request: Request) -> None:
        headers, identity = request.headers, trip_of(request).proxy
        if b"User-Agent" in headers or not request.url.startswith("http"):
            return
        browser = self._kept.get(identity) if self._sticky else None
        if browser is None:
            browser = self._last = self._kept[identity] = self._another(self._last)
        is_secure, given = request.url.startswith("https:"), set(headers)
        for name, value in browser.items():
            if name not in given and (is_secure or not name.startswith(b"Sec-")):
                dict.__setitem__(headers, name, [value])  # both are as `Headers` spells them
        home = urls.origin(request.url) + "/"
        if request.url != home and b"Referer" not in given:
            headers[b"Referer"] = home
