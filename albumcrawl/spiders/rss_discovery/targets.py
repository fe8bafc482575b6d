"""Turns a site's links and guesses into requests, each with its priority and its budgets."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from albumcrawl.links import Budget, Links, Refill
from albumcrawl.parsers.links import Link, looks_like_feed
from albumcrawl.spider import FrontierSpider
from albumcrawl.spiders.common import traps
from albumcrawl.spiders.common.fence import Fence, is_file, same_origin, site_of
from albumcrawl.spiders.rss_discovery import guesses
from albumcrawl.spiders.rss_discovery.guesses import Guess
from albumcrawl.utils import urls

MAX_PAGES_REACHED = "max_pages was reached"
#: Guesses that may miss on one host, and on a domain with all its subdomains.
HOST_MISSES, DOMAIN_MISSES = 75, 300
#: Requests for likely feeds and sitemaps that a domain gets beyond its `max_pages`.
EXTRA_CANDIDATES = 500
DECLARED, LIKELY, LIKELY_GUESS, LIST_PAGE, PAGE, LONG_SHOT = 40, 30, 20, 10, 0, -20

_SITEMAPS = ("/sitemap.xml", "/sitemap_index.xml")
_FEED_SERVICES = re.compile(
    r"(?:^|\.)(?:feedburner\.com|feedproxy\.google\.com|feedsky\.com|feedpress\.me|feedblitz\.com)$"
)


class Place(NamedTuple):
    """Travels with each request, so that any worker knows whose it is."""

    #: As the user named it.
    domain: str
    #: Where its start page led.
    site: str
    #: The home page's signature.
    home: str = ""


class Targets:
    def __init__(self, spider: FrontierSpider, place: Place) -> None:
        self.place, self.fence = place, Fence(place.site, spider.args.subdomains)
        #: The scheme and host to use for links within the site of the page that is being read.
        self.origin = ""
        self._spider = spider
        self._max_pages: int = spider.args.max_pages
        self._shape_pages = spider.config.TRAP_SHAPE_PAGES

    def may_follow(self, url: str, by: str) -> bool:
        """A feed may have moved to another host. Pages stay within the fence."""
        moved = by in ("link", "header") or looks_like_feed(url) or _is_feed_service(url)
        return moved or self.fence.holds(url)

    def linked(self, links: Iterable[Link], page: str) -> Iterator[Links]:
        for link in links:
            if not self.fence.holds(link.url):
                if link.kind == "declared" or _is_feed_service(link.url):
                    yield self.link(link, page)
                continue
            if link.kind == "page" and not is_file(link.url):
                yield self.link(link._replace(url=self._usual(link.url)), page)
            elif link.kind != "page" and (not is_file(link.url) or link.url.endswith(".gz")):
                yield self._candidate(link, page)
            if site_of(link.url) != site_of(page):
                yield self.link(Link(f"{urls.origin(link.url)}/", "page"), page)

    def best(self, links: Iterable[Link]) -> list[Link]:
        """As many of a long list as can be fetched, and one more, so that the cut is recorded."""
        wanted, most = list(links), self._max_pages + EXTRA_CANDIDATES + 1
        if len(wanted) > most:
            wanted = [link for link in wanted if link.kind != "page" or self._is_page(link.url)]
            wanted.sort(key=_priority, reverse=True)
        return wanted[:most]

    def link(self, link: Link, page: str | None, **meta: Any) -> Links:
        domain, most = self.place.domain, self._max_pages
        if link.kind == "page":  # the start page has had one
            total = Budget(f"pages {domain}", most - 1, MAX_PAGES_REACHED)
        else:
            total = Budget(f"candidates {domain}", most + EXTRA_CANDIDATES, MAX_PAGES_REACHED)
        return Links(
            [link.url],
            cb_kwargs={"place": self.place, "by": link.via, "on": page},
            meta={"label": domain, **meta},
            priority=_priority(link),
            budgets=[*traps.budgets(link.url, self._shape_pages), total],
        )

    def well_known(self, page: str) -> Iterator[Links]:
        """What is worth asking any host for."""
        origin = urls.origin(self._usual(page))
        yield self.link(Link(f"{origin}/robots.txt", "likely", "start"), page, guess="robots.txt")
        sitemaps = [Guess(origin + path, "sitemaps", len(_SITEMAPS), True) for path in _SITEMAPS]
        yield from self.guessed([*sitemaps, *guesses.for_site(origin, "any site")], page)

    def guessed(self, wanted: Iterable[Guess], page: str) -> Iterator[Links]:
        for guess in wanted:
            yield Links(
                [self._usual(guess.url)],
                cb_kwargs={"place": self.place, "by": "guess", "on": page, "kind": guess.kind},
                meta={"guess": guess.kind, "label": self.place.domain, "max_retry_times": 2},
                priority=LIKELY_GUESS if guess.likely else LONG_SHOT,
                budgets=self._misses(guess),
            )

    def hit(self, url: str, kind: str) -> list[Refill]:
        """A good guess is no miss, and gives its kind a fresh start."""
        own, *shared = self._misses(Guess(url, kind, 0))
        return [Refill(own.name), *(Refill(budget.name, 1) for budget in shared)]

    def _usual(self, url: str) -> str:
        return same_origin(url, f"{self.origin}/") if self.origin else url

    def _is_page(self, url: str) -> bool:
        return self.fence.holds(url) and not is_file(url)

    def _candidate(self, link: Link, page: str) -> Links:
        """A feed or sitemap may be served only where its link says, so that is the second try."""
        if (usual := self._usual(link.url)) == link.url:
            return self.link(link, page)
        first = self.link(link._replace(url=usual), page, as_linked=[link.url, link.kind])
        first.errback = self._spider.try_as_linked  # type: ignore[attr-defined]
        return first

    def _misses(self, guess: Guess) -> list[Budget]:
        site, reason = site_of(guess.url), "too many guesses missed"
        return [
            Budget(f"{site} {guess.kind}", guess.misses, "guesses of this kind keep missing"),
            Budget(f"misses {site}", HOST_MISSES, reason),
            Budget(f"all misses {self.place.domain}", DOMAIN_MISSES, reason),
        ]


def _is_feed_service(url: str) -> bool:
    return _FEED_SERVICES.search(urls.hostname(url)) is not None


def _priority(link: Link) -> int:
    if link.kind != "page":
        return DECLARED if link.kind == "declared" else LIKELY
    is_list = any(found.role == "page" for found in guesses.list_pages(link.url))
    return (LIST_PAGE if is_list else PAGE) - min(link.url.rstrip("/").count("/"), 9)
