from collections.abc import Iterable, Iterator, Sequence

from scrapy import Request
from scrapy.http import Response

from albumcrawl.errors import BadInput, NoItem, Skipped, Unchanged
from albumcrawl.items import identity
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Rerun
from albumcrawl.spiders.common.addresses import authorization, feed_url, is_the_logins_site, shown
from albumcrawl.spiders.common.entries import Entry
from albumcrawl.spiders.common.feeds import FeedSpider
from albumcrawl.spiders.common.following import UNCHANGED
from albumcrawl.spiders.rss_articles import subscriptions
from albumcrawl.spiders.rss_articles.args import A_FEED, FeedArgs
from albumcrawl.spiders.rss_articles.summary import NO_MATCH, summary
from albumcrawl.utils import responses, urls

FEED_PRIORITY = 2


class RssArticles(FeedSpider):
    """The entries of feeds, and the full text of each new one's page."""

    name = "rss_articles"
    Args = FeedArgs
    args: FeedArgs
    rerun = Rerun.ALWAYS
    watch_layout = False
    owns_seeds = False  # a feed that is down is asked for again by the next pass
    gated = True
    # Each feed in flight holds a connection and all its entries.
    custom_settings = {"DOWNLOAD_TIMEOUT": 30, "CONCURRENT_REQUESTS": 48}

    @property
    def counted(self) -> tuple[type, ...]:  # type: ignore[override]
        return (Article,) if self.args.details else (Entry,)

    def seeds(self) -> Iterator[Request]:
        feeds = subscriptions.named(self.records, self.args)
        if not self.config.FRONTIER_WAIT:
            subscriptions.require_some(feeds, self.args)
        for feed in subscriptions.current(self.records, feeds):
            if not feed.is_gone:
                login = self.args.login_for(feed.named)
                yield self._feed(feed.url, feed.aliases, login, given_for=feed.named)

    def pushed(self, line: str) -> Iterator[Request]:
        if not (url := feed_url(line)):
            raise BadInput(f"{shown(line)} is not {A_FEED}.")
        address = urls.without_login(url)
        yield self._feed(address, [], authorization(url), given_for=address)

    async def parse_feed(
        self, response: Response, feed: str = "", aliases: Sequence[str] = ()
    ) -> Sequence[object]:
        """A feed that was asked for at the address `feed`."""
        if self.unchanged_since(response):
            raise Unchanged(UNCHANGED)
        if not (entries := await self.entries_of(response, feed or response.url, aliases)):
            login = response.request.headers.get("Authorization") if response.request else None
            request = self._feed(_declared_feed(response), aliases, login, given_for=response.url)
            request.meta["label"] = response.meta.get("label")
            return [request]
        if self.args.details:
            return await self.follow(entries)
        if not (entries := list(filter(self.holds_a_word, entries))):
            raise Skipped(NO_MATCH)
        return entries

    parse = parse_feed

    def summary(self) -> Iterable[str]:
        feeds = subscriptions.named(self.records, self.args)
        return summary(self, list(subscriptions.current(self.records, feeds)))

    def _feed(
        self, url: str, aliases: Sequence[str], login: str | bytes | None, given_for: str
    ) -> Request:
        is_its_site = is_the_logins_site(url, given_for)
        return Request(
            url,
            self.parse_feed,
            headers={"Authorization": login} if login and is_its_site else None,
            cb_kwargs={"feed": url, "aliases": aliases},
            meta={"conditional": True, "label": url, "source": url},
            priority=FEED_PRIORITY,
        )


def _declared_feed(response: Response) -> str:
    """The feed that a web page names as its own, as when a blog's address was given for it."""
    from albumcrawl.parsers import links

    for link in links.in_page(responses.text(response), response.url).links:
        if link.kind == "declared":
            if identity(link.url) == identity(response.url):
                break
            return link.url
    raise NoItem("not a feed")
