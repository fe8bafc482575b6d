"""Turns what a spider yields into pages, and a page into a `Request`."""

import inspect
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple

from scrapy import Request, Spider
from scrapy.http import FormRequest, Headers, JsonRequest
from scrapy.utils.request import RequestFingerprinter

from albumcrawl.engine.page import Page, origin_of
from albumcrawl.engine.pages import codec
from albumcrawl.engine.process.policy import Policy
from albumcrawl.links import Budget, Links
from albumcrawl.utils import urls

#: The one key in `meta` that is the engine's. It is gone before a callback sees the response.
META = "albumcrawl"
# What Scrapy puts into `meta` for one download.
_PASSING = frozenset({META, "download_latency", "_auth_proxy", "_scheme_proxy", "verbatim_url"})
#: The classes that a page's request can have, by the page's word for them.
REQUEST_CLASSES: dict[str, type[Request]] = {"": Request, "form": FormRequest, "json": JsonRequest}
_CLASS_NAMES = {kind: name for name, kind in REQUEST_CLASSES.items()}


class Source(NamedTuple):
    """The page on which links were found."""

    url: str = ""
    encoding: str = "utf-8"


def pages_of(wanted: Links | Request, policy: Policy, source: Source = Source()) -> Iterator[Page]:  # noqa: B008
    """The pages that `wanted` asks for, at the addresses that a browser would make of its links.

    Links that are no http(s) URL are left out.
    """
    model = page_of(wanted, policy) if isinstance(wanted, Request) else _model(wanted, policy)
    model.distance = wanted.meta.get("distance")
    if isinstance(wanted, Links):
        model.budgets, model.first = wanted.budgets, wanted.first
    origin = origin_of(source.url) + "/"
    for link in wanted.urls if isinstance(wanted, Links) else [wanted.url]:
        if url := urls.absolute(link, source.url, source.encoding, policy.hooks.render):
            page = model.at(url, model.referer or _referer(source.url, origin, url))
            yield _as_guess(page) if page.meta else page


def page_of(request: Request, policy: Policy) -> Page:
    """The request as it is. Raises `TypeError` or `ValueError` if that cannot be written."""
    budgets = request.meta.get("budgets")
    has_budgets = isinstance(budgets, list | tuple) and all(isinstance(b, Budget) for b in budgets)
    page = _model(request, policy, leaving_out=_PASSING | {"budgets"} if has_budgets else _PASSING)
    page.url, page.budgets = request.url, budgets if has_budgets else ()
    page.method = "" if request.method == "GET" else request.method
    page.body, page.flags = request.body.decode("latin-1"), request.flags
    page.cookies = codec.encode(request.cookies)
    page.headers = {
        name.decode("latin-1"): _one_or_all([value.decode("latin-1") for value in values])
        for name, values in request.headers.items()
    }
    page.referer = page.headers.pop("Referer") if page.headers.get("Referer") else None
    page.encoding = "" if request.encoding == "utf-8" else request.encoding
    page.request_class = _CLASS_NAMES.get(type(request), "")
    fingerprinter = policy.crawler.request_fingerprinter
    if type(fingerprinter) is not RequestFingerprinter:
        page.fingerprint = fingerprinter.fingerprint(request).hex()
    return page


def _model(wanted: Links | Request, policy: Policy, leaving_out: Container[str] = _PASSING) -> Page:
    """What `Links` and a `Request` have in common."""
    meta = {name: value for name, value in wanted.meta.items() if name not in leaving_out}
    return Page(
        "",
        _name_of(policy.spider, wanted.callback),
        errback=_name_of(policy.spider, wanted.errback),
        cb_kwargs=codec.encode(wanted.cb_kwargs),
        meta=codec.encode(meta),
        priority=int(wanted.priority),
        dont_filter=wanted.dont_filter,
        force=wanted.dont_filter,
    )


def _one_or_all(values: list[str]) -> Any:
    return values[0] if len(values) == 1 else values


def _as_guess(page: Page) -> Page:
    if guess := page.meta.get("guess"):
        page.salt, page.claim = f" {guess}", page.digest().hex()
    return page


def _referer(base: str, origin: str, url: str) -> str | None:
    """What a browser would send: the whole address within a site, else only its origin."""
    if not base.startswith("http") or (base.startswith("https:") and url.startswith("http:")):
        return None
    return base if url.startswith(origin) and base.startswith(origin) else origin


def request_for(page: Page, spider: Spider) -> Request:
    """The page's request. Raises `ValueError` if the spider no longer has its callback."""
    headers = {"Referer": page.referer} if page.referer else {}
    headers |= page.headers or {}
    request = REQUEST_CLASSES[page.request_class](
        page.url,
        _method_of(spider, page.callback),
        method=page.method or "GET",
        headers=Headers(headers, encoding="latin-1"),
        body=page.body.encode("latin-1"),
        cookies=codec.decode(page.cookies),
        meta=codec.decode(page.meta) | {"verbatim_url": True},  # it is escaped, perhaps as GBK
        encoding=page.encoding or "utf-8",
        priority=page.priority,
        dont_filter=page.dont_filter,
        errback=_method_of(spider, page.errback),
        flags=page.flags,
        cb_kwargs=codec.decode(page.cb_kwargs),
    )
    del request.meta["verbatim_url"]
    request.headers.encoding = request.encoding  # for headers that a middleware adds
    return request


def _method_of(spider: Spider, name: str | None) -> Callable[..., Any] | None:
    if name is None:
        return None
    method = None if name.startswith("__") else getattr(spider, name, None)
    if not callable(method):
        raise ValueError(f"{spider.name} has no callback named {name!r}")
    return method  # type: ignore[no-any-return]


def _name_of(spider: Spider, method: Callable[..., Any] | None) -> str | None:
    if method is None:
        return None
    if getattr(spider, name := getattr(method, "__name__", ""), None) == method:
        return name
    for name, member in inspect.getmembers(spider, inspect.ismethod):  # private, or decorated
        if member == method:
            return name
    raise ValueError(
        f"The callback {method!r} must be a method of the spider, since requests wait in Redis. "
        "Pass values to it in cb_kwargs."
    )
