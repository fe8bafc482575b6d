"""A page to visit, in the compact JSON form that Redis, the ledger and the archive hold."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from scrapy import Request, Spider

from albumcrawl import urls
from albumcrawl.links import Links

DIGEST_SIZE = 12
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
# What the crawl and Scrapy's middlewares put into `meta` for one download.
_TRANSIENT_META = frozenset(
    {"visit", "identity", "private", "download_slot", "download_latency", "gate"}
)
_SECRET_HEADERS = frozenset({"cookie", "authorization", "proxy-authorization"})


@dataclass(slots=True)
class Page:
    """A request as data. Nothing in it is pickled, and callbacks are the spider's methods."""

    url: str
    callback: str | None = None
    referer: str | None = None
    #: What few pages have: `Request`'s other arguments, `budgets`, `private` (the user named
    #: this site, so it may be on a private network), `via` (the URLs that redirected to it),
    #: `guessed` and `claim`, `tries` and `accused`.
    #: Pages share this dictionary, so use `changed` to alter it.
    extra: dict[str, Any] = field(default_factory=dict)
    #: How to queue it: before its peers, and even if it was seen.
    first: bool = False
    force: bool = False

    @property
    def host(self) -> str:
        return urls.netloc(self.url)

    @property
    def meta(self) -> dict[str, Any]:
        return self.extra.get("meta") or {}

    @property
    def seen_digest(self) -> bytes:
        """What the seen set holds for it. A guess takes the URL's own place only when fetched."""
        return self.digest(self.meta.get("revision", "") + self.extra.get("guessed", ""))

    def digest(self, salt: str = "") -> bytes:
        name = (urls.identity if self.meta.get("once") else urls.canonical)(self.url) + salt
        if "method" in self.extra:
            name += f" {self.extra['method']} {self.extra.get('body', '')}"
        return hashlib.blake2b(name.encode(), digest_size=DIGEST_SIZE).digest()

    def changed(self, **extra: Any) -> Self:
        """A copy with other `extra` values. None removes one."""
        merged = {name: value for name, value in (self.extra | extra).items() if value is not None}
        return type(self)(self.url, self.callback, self.referer, merged, self.first, self.force)

    def dumps(self) -> str:
        if self.extra or self.callback or not self.referer:
            return _encode([self.url, self.callback, self.referer, self.extra])
        return f"[{_encode(self.url)},null,{_encode(self.referer)},{{}}]"  # the same, sooner

    @classmethod
    def loads(cls, entry: str) -> Self:
        return cls(*json.loads(entry))

    def for_storage(self) -> str | None:
        """A fresh copy for MongoDB or the archive, or None if it could hold a secret."""
        headers = {name.lower() for name in self.extra.get("headers", ())}
        secret = headers & _SECRET_HEADERS or self.extra.keys() & {"body", "cookies"}
        if secret or "@" in (self.meta.get("proxy") or ""):
            return None
        return self.changed(tries=None, accused=None, claim=None).dumps()

    def request(self, spider: Spider) -> Request:
        extra = self.extra
        headers = extra.get("headers")
        if self.referer:
            headers = {"Referer": self.referer, **(headers or {})}
        return Request(
            self.url,
            method_of(spider, self.callback),
            method=extra.get("method", "GET"),
            headers=headers,
            body=extra.get("body", "").encode("latin-1"),
            cookies=extra.get("cookies"),
            # The URL is already escaped, perhaps as GBK.
            meta={**self.meta, "verbatim_url": True, "private": "private" in extra},
            priority=extra.get("priority", 0),
            errback=method_of(spider, extra.get("errback")),
            cb_kwargs=extra.get("cb_kwargs"),
        )


def method_of(spider: Spider, name: str | None) -> Callable[..., Any] | None:
    if name is None:
        return None
    method = None if name.startswith("__") else getattr(spider, name, None)
    if not callable(method):
        raise ValueError(f"{spider.name} has no callback named {name!r}")
    return method  # type: ignore[no-any-return]


def _name_of(spider: Spider, method: Callable[..., Any] | None) -> str | None:
    if method is not None and getattr(method, "__self__", None) is not spider:
        raise ValueError(f"The callback {method!r} must be a method of the spider")
    return method.__name__ if method else None


def pages_of(source: Links | Request, spider: Spider, base: str = "") -> Iterator[Page]:
    """The pages that `source` asks for, found on the page `base`. Bad URLs are left out."""
    meta = {
        name: value
        for name, value in source.meta.items()
        if name not in _TRANSIENT_META and not name.startswith(("_", "redirect_", "verbatim_"))
    }
    if source.meta.get("_routed"):  # copied from a response
        meta.pop("proxy", None)
    extra = {
        "errback": _name_of(spider, source.errback),
        "cb_kwargs": source.cb_kwargs,
        "priority": source.priority,
        "budgets": meta.pop("budgets", None),
        "meta": meta,
    }
    if isinstance(source, Links):
        links, first = source.urls, source.first
        extra["budgets"] = source.budgets
    else:
        links, first = [source.url], False
        extra["method"] = source.method != "GET" and source.method
        extra["body"] = source.body.decode("latin-1")
        extra["headers"] = dict(source.headers.to_unicode_dict())
        extra["cookies"] = source.cookies
    extra = {name: value for name, value in extra.items() if value}
    if extra:
        _encode(extra)  # fail in the callback's name, not later in a batch
    callback = _name_of(spider, source.callback)
    for link in links:
        if url := urls.absolute(link, base):
            page = Page(url, callback, _referer(base, url), extra, first, source.dont_filter)
            if guess := meta.get("guess"):
                page = page.changed(guessed=f" {guess}", claim=page.digest().hex())
            yield page


def _referer(base: str, url: str) -> str | None:
    """What a browser would send: the whole address within a site, else only its origin."""
    if not base or (base.startswith("https:") and url.startswith("http:")):
        return None
    origin = urls.origin(base) + "/"
    return base if url.startswith(origin) else origin
