"""What to do with each download of a site: store it if it is a feed, else follow and guess."""

import re
import zlib
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, NamedTuple

from scrapy.http import Response

from albumcrawl import responses, traps, urls
from albumcrawl.discovery import guesses
from albumcrawl.discovery.guesses import Guess
from albumcrawl.errors import Gone, Skipped
from albumcrawl.fence import Fence, is_file, same_origin
from albumcrawl.items import Feed, digest
from albumcrawl.links import Budget, Links, Refill
from albumcrawl.parsers import feeds, links, sniff
from albumcrawl.parsers.links import Link
from albumcrawl.spider import FrontierSpider

MAX_PAGES_REACHED = "max_pages was reached"
#: Guesses that may miss on one host, and on a domain with all its subdomains.
HOST_MISSES, DOMAIN_MISSES = 75, 300
#: Requests for likely feeds and sitemaps that a domain gets beyond its `max_pages`.
EXTRA_CANDIDATES = 500
MAX_SITEMAP_BYTES = 50 * 2**20
_SITEMAPS = ("/sitemap.xml", "/sitemap_index.xml")
_FEED_SERVICES = re.compile(
    r"(?:^|\.)(?:feedburner\.com|feedproxy\.google\.com|feedsky\.com|feedpress\.me|feedblitz\.com)$"
)
_PRIORITIES = {
    "declared": 40,
    "likely": 30,
    "likely guess": 20,
    "list": 10,
    "page": 0,
    "guess": -20,
}


class Place(NamedTuple):
    #: As the user named it.
    domain: str
    #: Where its start page led.
    site: str
    #: The home page's signature.
    home: str = ""


class Search:
    def __init__(self, spider: FrontierSpider, place: Place) -> None:
        self.spider, self.place = spider, place
        self.fence = Fence(place.site, spider.args.subdomains)

    async def begin(self, response: Response, others: list[str]) -> AsyncIterator[Any]:
        """Read the start page, and ask for the root and the other start pages."""
        origin = urls.origin(response.url)
        async for output in self.read(response, "start"):
            yield output
        for url in [f"{origin}/", *others]:
            yield self._link(Link(same_origin(url, response.url), "page", "start"), None)
        for output in self._host_guesses(response.url):
            yield output
        if folder := re.match(r"(https?://[^/]+/[^?]+)/[^/?]*", response.url):
            for output in self._guessed(
                guesses.for_site(folder[1], "any blog folder"), response.url
            ):
                yield output

    async def read(
        self, response: Response, by: str = "start", on: str | None = None, kind: str | None = None
    ) -> AsyncIterator[Any]:
        """`by` and `on` say how and where the URL was found. `kind` is that of a guess."""
        url, body = response.url, _unzipped(response.body)
        response = response if body is response.body else response.replace(body=body)
        parsed = feeds.parse(body, responses.header(response, "Content-Type"), url)
        if parsed:
            outputs = self._feed(url, parsed, by, on, kind)
        elif not self.fence.holds(url):
            raise Skipped("not a feed, and off the site")
        elif (what := sniff.kind(body)) == "page":
            outputs = self._page(response, by, kind)
        else:
            outputs = self._listing(response, what, kind)
        async for output in outputs:
            yield output

    def may_follow(self, url: str, by: str) -> bool:
        """A feed may have moved to another host. Pages stay within the fence."""
        if self.fence.holds(url) or by in ("link", "header"):
            return True
        return links.looks_like_feed(url) or bool(_FEED_SERVICES.search(urls.hostname(url)))

    async def _feed(
        self, url: str, parsed: feeds.Parsed, by: str, on: str | None, kind: str | None
    ) -> AsyncIterator[Any]:
        domain, notes = self.place.domain, self.spider.notes
        yield Feed(
            **parsed.fields(),
            url=url,
            domain=domain,
            found_by=by,
            found_on=on,
            snapshot=self.spider.pass_id,
        )
        for refill in self._hit(url, kind):
            yield refill
        if parsed.is_comments or not self.fence.holds(url):
            return  # a blog has one of these for every post
        content = digest(parsed.format, parsed.title, parsed.content_id)
        if await notes.add(f"contents {domain}", [content]):
            for name in (*traps.names(url), *(traps.names(on) if on else ())):
                yield Refill(name)
        platforms = guesses.platforms("", parsed.generator)
        templates = guesses.learn(url, None if kind else on) | guesses.templates(platforms)
        async for output in self._cross(url, templates):
            yield output
        for output in self._guessed(guesses.twins(url), url):
            yield output

    async def _page(self, response: Response, by: str, kind: str | None) -> AsyncIterator[Any]:
        url, html = response.url, responses.text(response)
        page, at_root = links.in_page(html, url), url == f"{urls.origin(url)}/"
        if at_root:
            self.place = self.place._replace(home=page.signature)
        elif page.signature == self.place.home:
            raise Gone("it answers with the home page")
        declared = links.in_header(", ".join(map(_latin, response.headers.getlist("Link"))), url)
        found = [*declared, *page.links]
        for output in self._links(found, url):
            yield output
        if kind:
            return  # perhaps an error page that came with a 200
        if at_root and by != "start":
            for output in self._host_guesses(url):
                yield output
        platforms = guesses.platforms(html, page.generator)
        listed = set(guesses.list_pages(url))
        if at_root or by == "start" or listed:
            roots = {urls.origin(url), *([url.rpartition("/")[0]] if by == "start" else [])}
            wanted = [
                g
                for p in platforms
                for root in roots
                for g in guesses.for_site(root, p, page.language)
            ]
            wanted += [guess for entry in listed for guess in guesses.in_blog_folder(entry)]
            for output in self._guessed(wanted, url):
                yield output
        async for output in self._cross(url, guesses.templates(platforms), listed):
            yield output

    async def _listing(self, response: Response, what: str, kind: str | None) -> AsyncIterator[Any]:
        """A sitemap, an OPML file or robots.txt."""
        readers = {"sitemap": links.in_sitemap, "opml": links.in_opml, "text": links.in_robots}
        if what not in readers:
            raise Skipped("neither a page nor a feed")
        found = [
            link
            for link in readers[what](responses.text(response), response.url)
            if self.fence.holds(link.url)
        ]
        # One page more than max_pages is enough for the cut to be recorded.
        found.sort(key=lambda link: -self._priority(link))
        found = found[: self.spider.args.max_pages + EXTRA_CANDIDATES + 1]
        for output in [*self._hit(response.url, kind), *self._links(found, response.url)]:
            yield output
        listed = {
            entry for link in found if link.kind == "page" for entry in guesses.list_pages(link.url)
        }
        async for output in self._cross(response.url, pages=listed):
            yield output

    async def _cross(
        self, url: str, templates: Iterable[str] = (), pages: Iterable[str] = ()
    ) -> AsyncIterator[Links]:
        """Try new templates on known pages, and known templates on new ones.

        Each is noted before the other kind is read, so two workers cannot miss each other's.
        """
        notes, host = self.spider.notes, urls.netloc(url).removeprefix("www.")
        wanted: list[Guess] = []
        here = Fence.around(url, subdomains=False)
        pages = {page for page in pages if here.holds(page.partition(" ")[2] + "/")}
        if pages:
            await notes.add(f"lists {host}", pages)
        # Every page of a platform brings the same templates, so each is noted with its finder.
        # Only that page applies it to all lists, and again if it is visited again.
        known = await notes.members(f"templates {host}") if templates or pages else set()
        taken = {note.partition("\n")[0] for note in known if not note.endswith(f"\n{url}")}
        if templates := set(templates) - taken:
            await notes.add(f"templates {host}", (f"{template}\n{url}" for template in templates))
            wanted += guesses.apply(templates, await notes.members(f"lists {host}"))
        wanted += guesses.apply(taken, pages)
        for output in self._guessed(wanted, url):
            yield output

    def _hit(self, url: str, kind: str | None) -> Iterator[Refill]:
        if kind:
            own, *shared = self._guess_budgets(Guess(url, kind, 0))
            yield Refill(own.name)
            yield from (Refill(budget.name, 1) for budget in shared)

    def _host_guesses(self, url: str) -> Iterator[Links]:
        origin = urls.origin(url)
        yield self._link(Link(f"{origin}/robots.txt", "likely", "start"), url, guess="robots.txt")
        sitemaps = [
            Guess(origin + path, f"sitemaps {origin}", len(_SITEMAPS), True) for path in _SITEMAPS
        ]
        yield from self._guessed([*sitemaps, *guesses.for_site(origin, "any site")], url)

    def _guess_budgets(self, guess: Guess) -> list[Budget]:
        host, reason = urls.netloc(guess.url).removeprefix("www."), "too many guesses missed"
        return [
            Budget(f"{host} {guess.kind}", guess.misses, "guesses of this kind keep missing"),
            Budget(f"misses {host}", HOST_MISSES, reason),
            Budget(f"all misses {self.place.domain}", DOMAIN_MISSES, reason),
        ]

    def _guessed(self, wanted: Iterable[Guess], page: str) -> Iterator[Links]:
        for guess in wanted:
            guess = guess._replace(url=same_origin(guess.url, page))
            yield Links(
                [guess.url],
                cb_kwargs={"place": self.place, "by": "guess", "on": page, "kind": guess.kind},
                meta={"guess": guess.kind, "label": self.place.domain, "max_retry_times": 1},
                priority=_PRIORITIES["likely guess" if guess.likely else "guess"],
                budgets=self._guess_budgets(guess),
            )

    def _links(self, found: Iterable[Link], page: str) -> Iterator[Links]:
        for link in found:
            if self.fence.holds(link.url):
                if link.kind == "page" and not is_file(link.url):
                    yield self._link(link._replace(url=same_origin(link.url, page)), page)
                elif link.kind != "page" and (not is_file(link.url) or link.url.endswith(".gz")):
                    yield self._link(link, page)
                if urls.netloc(link.url).removeprefix("www.") != urls.netloc(page).removeprefix(
                    "www."
                ):
                    yield self._link(Link(f"{urls.origin(link.url)}/", "page"), page)
            elif link.kind == "declared" or _FEED_SERVICES.search(urls.hostname(link.url)):
                yield self._link(link, page)

    def _priority(self, link: Link) -> int:
        if link.kind != "page":
            return _PRIORITIES[link.kind]
        listed = any(entry.startswith("page") for entry in guesses.list_pages(link.url))
        return _PRIORITIES["list" if listed else "page"] - min(link.url.rstrip("/").count("/"), 9)

    def _link(self, link: Link, page: str | None, **meta: Any) -> Links:
        domain, most = self.place.domain, self.spider.args.max_pages
        if link.kind == "page":  # the start page has had one
            total = Budget(f"pages {domain}", most - 1, MAX_PAGES_REACHED)
        else:
            total = Budget(f"candidates {domain}", most + EXTRA_CANDIDATES, MAX_PAGES_REACHED)
        return Links(
            [link.url],
            cb_kwargs={"place": self.place, "by": link.via, "on": page},
            meta={"label": domain, **meta},
            priority=self._priority(link),
            budgets=[*traps.budgets(link.url, self.spider.config.TRAP_SHAPE_PAGES), total],
        )


def _latin(value: bytes) -> str:
    return value.decode("latin-1")


def _unzipped(body: bytes) -> bytes:
    """Sitemaps are often .gz files."""
    if not body.startswith(b"\x1f\x8b"):
        return body
    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
    try:
        body = inflater.decompress(body, MAX_SITEMAP_BYTES)
    except zlib.error:
        raise Skipped("neither a page nor a feed") from None
    if inflater.unconsumed_tail:
        raise Skipped("too large")
    return body
