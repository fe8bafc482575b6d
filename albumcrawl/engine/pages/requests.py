"""Turns what a spider yields into pages, and a page into a `Request`."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from scrapy import Request, Spider
from scrapy.http import Headers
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


class Source(NamedTuple):
    """The page on which links were found."""

    url: str = ""
    encoding: str = "utf-8"


def pages_of(wanted: Links | Request, policy: Policy, source: Source = Source()) -> Iterator[Page]:  # noqa: B008
    """The pages that `wanted` asks for. Links that are no http(s) URL are left out."""
    model, routes = _model(wanted, policy), policy.hooks.render
    if isinstance(wanted, Request):
        model.referer = (model.headers or {}).pop("Referer", None)
        if not policy.browses:
            yield _as_guess(replace(model, url=wanted.url))
            return
    origin = origin_of(source.url) + "/"
    for link in wanted.urls if isinstance(wanted, Links) else [wanted.url]:
        if url := urls.absolute(link, source.url, source.encoding, routes):
            page = model.at(url, model.referer or _referer(source.url, origin, url))
            yield _as_guess(page) if page.meta else page


def _model(wanted: Links | Request, policy: Policy) -> Page:
    """What the pages of `wanted` have in common."""
    meta = {name: value for name, value in wanted.meta.items() if name not in _PASSING}
    spider = policy.spider
    model = Page(
        "",
        _name_of(spider, wanted.callback),
        errback=_name_of(spider, wanted.errback),
        cb_kwargs=codec.encode(wanted.cb_kwargs),
        priority=int(wanted.priority),
        dont_filter=wanted.dont_filter,
        force=wanted.dont_filter,
        distance=meta.get("distance") if policy.browses else None,
    )
    if isinstance(wanted, Links):
        model.budgets, model.first = wanted.budgets, wanted.first
    else:
        if isinstance(budgets := meta.get("budgets"), list | tuple) and all(
            isinstance(budget, Budget) for budget in budgets
        ):
            model.budgets = meta.pop("budgets")
        model.method = "" if wanted.method == "GET" else wanted.method
        model.body, model.flags = wanted.body.decode("latin-1"), wanted.flags
        model.cookies = codec.encode(wanted.cookies)
        model.headers = {
            name.decode("latin-1"): _one_or_all([value.decode("latin-1") for value in values])
            for name, values in wanted.headers.items()
        }
        fingerprinter = spider.crawler.request_fingerprinter
        if type(fingerprinter) is not RequestFingerprinter:
            model.fingerprint = fingerprinter.fingerprint(wanted).hex()
    model.meta = codec.encode(meta)
    return model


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
    request = Request(
        page.url,
        method_of(spider, page.callback),
        method=page.method or "GET",
        headers=Headers(headers, encoding="latin-1"),
        body=page.body.encode("latin-1"),
        cookies=codec.decode(page.cookies),
        meta=codec.decode(page.meta) | {"verbatim_url": True},  # it is escaped, perhaps as GBK
        priority=page.priority,
        dont_filter=page.dont_filter,
        errback=method_of(spider, page.errback),
        flags=page.flags,
        cb_kwargs=codec.decode(page.cb_kwargs),
    )
    del request.meta["verbatim_url"]
    return request


def method_of(spider: Spider, name: str | None) -> Callable[..., Any] | None:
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
