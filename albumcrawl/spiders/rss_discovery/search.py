"""What to do with each download of a site: store it if it is a feed, else follow and guess."""

import zlib
from collections.abc import Iterable

from scrapy.http import Response

from albumcrawl.errors import Gone, Skipped
from albumcrawl.items import digest
from albumcrawl.links import Links, Refill
from albumcrawl.parsers import feeds, links, sniff
from albumcrawl.parsers.feeds.values import Parsed
from albumcrawl.spider import FrontierSpider
from albumcrawl.spiders.common import traps
from albumcrawl.spiders.common.fence import same_origin, site_of
from albumcrawl.spiders.common.items import Feed
from albumcrawl.spiders.rss_discovery import guesses
from albumcrawl.spiders.rss_discovery.guesses import ListPage
from albumcrawl.spiders.rss_discovery.targets import Place, Targets
from albumcrawl.utils import responses, urls

#: Where each site first answered, by pass and site.
Origins = dict[tuple[str, str], str]
Output = list[Feed | Links | Refill]
_LISTINGS = {"sitemap": links.in_sitemap, "opml": links.in_opml, "text": links.in_robots}


class Search:
    """Reads one response. `by` and `on` say how and where it was found; `kind` is a guess's."""

    def __init__(
        self,
        spider: FrontierSpider,
        origins: Origins,
        response: Response,
        place: Iterable[str],
        by: str = "start",
        on: str | None = None,
        kind: str | None = None,
    ) -> None:
        self.spider, self.response, self.url = spider, _unzipped(response), response.url
        self.origins = origins
        self.by, self.on, self.kind = by, on, kind
        self.targets = Targets(spider, Place(*place))
        self.output: Output = []

    async def begin(self, others: list[str]) -> Output:
        """Read a start page, and ask for the site's root and its other start pages."""
        await self.read()
        root, folder = f"{urls.origin(self.url)}/", self._folder()
        for url in [root, *others]:
            link = links.Link(same_origin(url, self.url), "page", "start")
            self.output.append(self.targets.link(link, None))
        self.output += self.targets.well_known(self.url)
        if f"{folder}/" != root:
            self._guess(guesses.for_site(folder, "any blog folder"))
        return self.output

    async def read(self) -> Output:
        body = self.response.body
        if self.targets.fence.holds(self.url):
            self.targets.origin = await self._usual_origin()
        if parsed := feeds.parse(body, responses.header(self.response, "Content-Type"), self.url):
            await self._feed(parsed)
        elif not self.targets.fence.holds(self.url):
            raise Skipped("not a feed, and off the site")
        elif (what := sniff.kind(body)) == "page":
            await self._page()
        elif what in _LISTINGS:
            await self._listing(_LISTINGS[what](responses.text(self.response), self.url))
        else:
            raise Skipped("neither a page nor a feed")
        return self.output

    async def _usual_origin(self) -> str:
        """The scheme and host on which this site answered first. It is searched on those only."""
        notes, name = self.spider.notes, f"origin {site_of(self.url)}"
        if (key := (self.spider.pass_id, name)) not in self.origins:
            if not (origins := await notes.members(name)):
                await notes.add(name, [urls.origin(self.url)])
                origins = await notes.members(name)
            self.origins[key] = max(origins)
        return self.origins[key]

    async def _feed(self, parsed: Parsed) -> None:
        url, domain = self.url, self.targets.place.domain
        facts = feeds.describe(parsed, url)
        self.output.append(
            Feed(
                **facts,
                url=url,
                domain=domain,
                found_by=self.by,
                found_on=self.on,
                snapshot=self.spider.pass_id,
            )
        )
        self._count_as_hit()
        if facts["is_comments"] or not self.targets.fence.holds(url):
            return  # a blog has a feed of comments for every post
        content = digest(parsed.format, parsed.title, facts["content_id"])
        if await self.spider.notes.add(f"contents {domain}", [content]):
            self.output += map(Refill, [*traps.names(url), *traps.names(self.on or url)])
        learned = guesses.learn(url, None if self.kind else self.on)
        await self._cross(learned | guesses.templates(guesses.platforms("", parsed.generator)), ())
        self._guess(guesses.twins(url))

    async def _page(self) -> None:
        url, targets = self.url, self.targets
        encoding, html = responses.decoded(self.response)
        page, at_root = links.in_page(html, url, encoding), url == f"{urls.origin(url)}/"
        header = b", ".join(self.response.headers.getlist("Link")).decode("latin-1")
        if at_root:
            targets.place = targets.place._replace(home=page.signature)
        self.output += targets.linked(links.in_header(header, url), url)
        if not at_root and page.signature == targets.place.home:
            if self.output:
                return
            raise Gone("it answers with the home page")
        self.output += targets.linked(targets.best(page.links), url)
        if self.kind:
            return  # perhaps an error page that came with a 200
        if at_root and self.by != "start":
            self.output += targets.well_known(url)

        platforms, lists = guesses.platforms(html, page.generator), set(guesses.list_pages(url))
        roots = {urls.origin(url), self._folder()} if self.by == "start" else {urls.origin(url)}
        for platform in platforms if at_root or self.by == "start" or lists else ():
            for root in roots:
                self._guess(guesses.for_site(root, platform, page.language))
        for found in lists:
            self._guess(guesses.in_blog_folder(found))
        await self._cross(guesses.templates(platforms), lists)

    async def _listing(self, listed: Iterable[links.Link]) -> None:
        """A sitemap, an OPML file or robots.txt."""
        best = self.targets.best(link for link in listed if self.targets.fence.holds(link.url))
        self._count_as_hit()
        self.output += self.targets.linked(best, self.url)
        pages = (link.url for link in best if link.kind == "page")
        await self._cross(set(), {found for url in pages for found in guesses.list_pages(url)})

    async def _cross(self, templates: set[str], lists: Iterable[ListPage]) -> None:
        """Try new templates on known list pages, and known templates on new ones.

        Each is noted before the other kind is read, so two workers cannot miss each other's.
        """
        notes, site = self.spider.notes, site_of(self.url)
        lists = [found for found in lists if site_of(f"{found.url}/") == site]
        if not (templates or lists):
            return
        await notes.add(f"lists {site}", map(" ".join, lists))
        # Every page of a platform brings the same templates, so each is noted with its finder.
        # Only that page applies it to all lists, and does so again if it is visited again.
        noted = (note.split("\n") for note in await notes.members(f"templates {site}"))
        taken = {template for template, finder in noted if finder != self.url}
        self._guess(guesses.apply(taken, lists))
        if new := templates - taken:
            await notes.add(f"templates {site}", (f"{template}\n{self.url}" for template in new))
            known = (ListPage(*note.split(" ")) for note in await notes.members(f"lists {site}"))
            self._guess(guesses.apply(new, known))

    def _guess(self, wanted: Iterable[guesses.Guess]) -> None:
        self.output += self.targets.guessed(wanted, self.url)

    def _count_as_hit(self) -> None:
        if self.kind:
            self.output += self.targets.hit(self.url, self.kind)

    def _folder(self) -> str:
        return self.url.partition("?")[0].rpartition("/")[0]


def _unzipped(response: Response) -> Response:
    """Sitemaps are often .gz files."""
    if not response.body.startswith(b"\x1f\x8b"):
        return response
    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
    try:
        body = inflater.decompress(response.body, sniff.MAX_FEED_BYTES)
    except zlib.error:
        raise Skipped("neither a page nor a feed") from None
    if inflater.unconsumed_tail:
        raise Skipped("too large")
    return response.replace(body=body)
