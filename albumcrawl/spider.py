"""The base of every spider: what a spider tells the crawl, and what it may ask of it."""

import hashlib
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from scrapy import Request, Spider
from scrapy.http import Response

from albumcrawl import responses, urls
from albumcrawl.args import LimitArgs, Login, SpiderArgs
from albumcrawl.config import Config
from albumcrawl.links import Links
from albumcrawl.parsers import refusals

if TYPE_CHECKING:
    from rich.console import RenderableType


class Rerun(Enum):
    """What a run does when no other worker is live. Pending pages are always kept."""

    #: One endless crawl: no page is ever visited again.
    CONTINUE = "continue"
    #: Once nothing is pending, the next run starts a new pass.
    WHEN_FINISHED = "when finished"
    #: Every run starts a new pass.
    ALWAYS = "always"


class Records(Protocol):
    """Read access to what is stored. The calls block: keep them out of callbacks."""

    def find(
        self, collection: str, query: Mapping[str, Any] | None = None, fields: Iterable[str] = ()
    ) -> Iterator[dict[str, Any]]: ...

    def count(self, collection: str, query: Mapping[str, Any] | None = None) -> int: ...


class Notes:
    """Named sets of strings that last for one pass. In a crawl, all workers share them."""

    def __init__(self) -> None:
        self._sets: defaultdict[str, set[str]] = defaultdict(set)

    async def add(self, name: str, values: Iterable[str]) -> int:
        """Returns how many were new. A page that is visited again finds none new."""
        before = len(self._sets[name])
        self._sets[name].update(values)
        return len(self._sets[name]) - before

    async def members(self, name: str) -> set[str]:
        return set(self._sets[name])


class FrontierSpider(Spider):
    """A spider with the shared frontier, backoff and MongoDB storage.

    Callbacks yield items, `Request`s, `Links` and `Refill`s. They may raise `Gone`, `Skipped`,
    `UnknownLayout` or `PageEnd` to say how the page ended, or `Fatal` to stop the crawl.
    A page may be fetched again after a fault, by any worker, so keep no state in the spider.
    """

    Args: ClassVar[type[SpiderArgs]] = LimitArgs
    rerun: ClassVar[Rerun] = Rerun.WHEN_FINISHED
    #: Whether a field that vanishes stops the crawl. Off for spiders that roam unknown sites.
    watch_layout: ClassVar[bool] = True

    #: The hosts that can hold up or fail the crawl. Others get three tries.
    own_hosts: Collection[str] = ()
    #: The item classes that count towards `limit`.
    counted: tuple[type, ...] = (object,)
    allowed_domains: Collection[str] = ()
    #: Requests a second to particular hosts, unless the user gives HOST_RATE.
    host_rates: Mapping[str, float] = {}
    login: Login | None = None
    #: Load pages in a browser.
    render: bool = False
    #: Drop downloads that are neither pages nor feeds as soon as that shows.
    gated: bool = False

    # Set by the crawl before `seeds` is called.
    records: Records
    #: Names the current pass. All workers agree on it. Rows in `pages` have it as `pass`.
    pass_id: str = ""
    #: Set before `summary` is called: whether nothing is left pending.
    finished: bool = False

    def __init__(self, args: SpiderArgs | None = None, /, **arguments: Any) -> None:
        super().__init__()
        self._take(args, arguments)

    def _take(self, args: SpiderArgs | None, arguments: dict[str, Any]) -> None:
        self.args: Any = args or self.Args.parse(arguments)
        #: As they were typed.
        self.arguments = arguments
        self.notes = Notes()

    @cached_property
    def config(self) -> Config:
        return Config.from_settings(self.settings)

    @cached_property
    def crawl_id(self) -> str:
        """The spider and what it visits. Runs with the same one share a queue."""
        if not (key := self.args.crawl_key()):
            return self.name
        digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
        return f"{self.name}-{digest[:8]}"

    def seeds(self) -> Iterable[Request | Links]:
        """Where a pass starts. These URLs come from the user, so they may be private."""
        yield Links(self.start_urls)

    async def start(self) -> AsyncIterator[Any]:
        for seed in self.seeds():
            yield seed

    def pushed(self, line: str) -> Iterable[Request | Links]:
        """The seeds for a line pushed to `<spider>:start_urls`. May raise `BadInput`."""
        yield Links([line])

    def last_resort(self) -> Iterable[Request | Links]:
        """Where to go on when nothing is pending. Seen URLs are dropped, as ever."""
        return ()

    def stored_links(self) -> Iterable[Links]:
        """The links in stored records, to rebuild a `Rerun.CONTINUE` crawl if Redis is lost."""
        return ()

    def blocked(self, response: Response) -> str | None:
        """If this is one of the site's block pages, or redirects to one, a few words for it.

        Redirects get here before they are followed. 403, 418 and 429 are always blocks.
        """
        return refusals.challenge(response.body, responses.header(response, "Content-Type"))

    def follows(self, request: Request, url: str) -> bool:
        """Whether to follow a redirect of `request` to `url`. If not, the page is skipped.

        The target is queued as a page of its own, with the same callback, and dropped if seen.
        """
        return self.allows(url)

    def allows(self, url: str) -> bool:
        """Whether a link is inside Scrapy's `allowed_domains`, if the spider has any."""
        domains = self.allowed_domains
        return not domains or any(urls.is_within(urls.hostname(url), d) for d in domains)

    def summary(self) -> Iterable["RenderableType"]:
        """What to print at the end of a run, before the totals. May raise `Fatal`."""
        return ()


def adopt(plain: Any) -> type[FrontierSpider]:
    """Give an ordinary `scrapy.Spider` the frontier, with its arguments as attributes."""

    class AnyArgs(LimitArgs, extra="allow"):
        pass

    class Adopted(plain, FrontierSpider):  # type: ignore[misc]
        Args = AnyArgs

        def __init__(self, args: SpiderArgs | None = None, /, **arguments: Any) -> None:
            self.__dict__.update(arguments)
            plain.__init__(self, **arguments)
            self._take(args, arguments)

    return Adopted
