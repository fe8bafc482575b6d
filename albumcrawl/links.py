"""What a callback can yield besides items and `Request`s."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

#: The highest priority.
URGENT = 999_999


class Budget(NamedTuple):
    """At most `limit` pages are fetched on `name`, by all workers together, in one pass.

    It is spent when a page is fetched, not when it is queued, and a page waits for the ones in
    flight, which may `Refill` it. A page beyond it is recorded as skipped, with `reason`.
    """

    name: str
    limit: int
    reason: str


class Refill(NamedTuple):
    """This page gave something new: the budget `name` gets `pages` back, or by default all."""

    name: str
    pages: int = 0


class Links:
    """URLs to visit. Like one `Request` each, but the seen ones cost next to nothing.

    `cb_kwargs` and `meta` hold items and plain values. Besides Scrapy's own keys (`dont_redirect`,
    `download_timeout`, `download_maxsize`, `handle_httpstatus_list`…), `meta` may hold:

    - `guess`: names the kind of guess. The URL may well not exist, so any error status ends it as
      missing. It is not fetched if a real link to it has turned up.
    - `label`: a string for the page's row in `pages`.
    - `dont_retry`: a failed connection goes straight to the errback and blames no host.
    - `once`: do not fetch it if any crawl, in any run, has got an item from it as `once`.
    - `since`: with `once`, a time in ISO format. What was fetched before then does not count.
    - `recurs`: the spider asks for it again by itself, so later passes do not.
    - `conditional`: ask whether it has changed. If not, the callback gets the last good answer
      again, with "cached" in its `flags`. If it has stored the items of this same answer, with
      the same arguments, `meta["unchanged_since"]` says when, and it may raise `Unchanged`.
    - `distance`: a number. A page that was seen is queued again if it is reached by a smaller one.
    - `file`: it is no page, so it is neither rendered nor dropped by a `gated` spider.
    - `dont_archive`: it is left out of the archive, as `scrapy reparse` has no use for it.
    - `may_be_file`: if it is one, a `gated` spider's callback gets its first bytes.
    - `look_again`: set by the callback on `response.meta`, it has the next pass fetch it again.
    - `repeatable`: this POST changes nothing and holds no secret, so it is recorded and retried.
    - `revision`: a string. The URL is fetched once for each revision of it.

    A page whose `priority` is `URGENT` goes before the pages of other hosts too.

    In a `FrontierSpider`, a plain `Request` may carry the same keys, and `budgets`.
    """

    def __init__(
        self,
        urls: Iterable[str],
        callback: Callable[..., Any] | None = None,
        *,
        errback: Callable[..., Any] | None = None,
        cb_kwargs: Mapping[str, Any] | None = None,
        meta: Mapping[str, Any] | None = None,
        priority: int = 0,
        budgets: Sequence[Budget] = (),
        first: bool = False,
        dont_filter: bool = False,
    ) -> None:
        self.urls = list(urls)
        self.callback = callback
        self.errback = errback
        self.cb_kwargs = dict(cb_kwargs or {})
        self.meta = dict(meta or {})
        self.priority = priority
        self.budgets = budgets
        #: Go before the host's waiting pages of the same priority, instead of after them.
        self.first = first
        self.dont_filter = dont_filter

    def __repr__(self) -> str:
        return f"Links({self.urls!r})"
