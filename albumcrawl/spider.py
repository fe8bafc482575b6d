"""The base of every spider: what a spider tells the crawl, and what it may ask of it."""

import hashlib
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response

from albumcrawl.args import SCRAPYD_ARGS, SEEDLESS, LimitArgs, Login, SpiderArgs
from albumcrawl.config import Config
from albumcrawl.links import Links
from albumcrawl.redact import without_logins
from albumcrawl.utils import responses, urls
from albumcrawl.utils.challenges import challenge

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


Document = dict[str, Any]
#: The signal by which a spider that `stays` has its silent sources told of. Its argument, `silent`,
#: has the trouble of each by its name.
sources_reviewed = object()


def worst_first(sources: Iterable[Document]) -> list[Document]:
    """Sources' health, as `status` shows it: silent ones first, then failing ones."""
    return sorted(sources, key=lambda s: (not s["is_silent"], not s["is_failing"], s["source"]))


class Records(Protocol):
    """What is stored in MongoDB. The calls block: keep them out of callbacks."""

    def find(
        self,
        collection: str,
        query: Mapping[str, Any] | None = None,
        fields: Iterable[str] = (),
        **options: Any,
    ) -> Iterator[Document]:
        """`options` are PyMongo's, such as `sort` and `limit`."""

    def count(self, collection: str, query: Mapping[str, Any] | None = None) -> int: ...

    def aggregate(self, collection: str, *stages: Mapping[str, Any]) -> list[Document]: ...

    def update(
        self, collection: str, changes: Iterable[tuple[Document, Any]], upsert: bool = False
    ) -> int:
        """Apply each (filter, update) to one document. Returns how many changed or are new."""

    def delete(self, collection: str, query: Mapping[str, Any]) -> None: ...

    def ensure_index(self, collection: str, fields: Sequence[str], **options: Any) -> None:
        """A leading "-" sorts a field downwards."""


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

    async def has(self, name: str, value: str) -> bool:
        return value in self._sets[name]


class FrontierSpider(Spider):
    """A spider with the shared frontier, backoff and MongoDB storage.

    Callbacks yield items, `Request`s, `Links` and `Refill`s. They may raise a `PageEnd`, such as
    `Gone`, `Skipped` or `UnknownLayout`, to say how the page ended, or `Fatal` to stop the crawl.
    A page may be fetched again after a fault, by any worker, so keep no state in the spider.
    """

    Args: ClassVar[type[SpiderArgs]] = LimitArgs
    rerun: Rerun = Rerun.WHEN_FINISHED
    #: Whether a field that vanishes stops the crawl. Off for spiders that roam unknown sites.
    watch_layout: ClassVar[bool] = True
    #: Whether each seed is a source, whose health `status` shows. `meta["source"]` may name it.
    watch_sources: ClassVar[bool] = True

    #: Whether the worker stays, and reads `start()` again and again for the seeds that are due.
    #: Unless it is None, REPEAT_EVERY has no effect.
    stays: bool | None = None

    #: The hosts that can hold up or fail the crawl. Others get three tries.
    own_hosts: Collection[str] = ()
    #: Whether the sites of the seeds are its own too, once they have answered.
    owns_seeds: bool = True
    #: The item classes that count towards `limit`.
    counted: tuple[type, ...] = (object,)
    #: Stop once the collection of the first of those holds so many, from any run or worker.
    max_records: int | None = None
    #: Domains that serve only its records' files. At a limit, their pages are still fetched.
    file_domains: Collection[str] = ()
    allowed_domains: Collection[str] = ()
    #: Requests a second to particular hosts, unless the user gives HOST_RATE.
    host_rates: Mapping[str, float] = {}
    login: Login | None = None
    #: Load pages in a browser.
    render: bool = False
    #: Drop downloads that are neither pages nor feeds as soon as that shows.
    gated: bool = False
    #: Its pages stay where they are, as albums do, so one from an earlier run can be a control.
    pages_last: ClassVar[bool] = False

    # Set by the crawl before `seeds` is called.
    records: Records
    #: Names the current pass. All workers agree on it. Rows in `pages` have it as `pass`.
    pass_id: str = ""
    #: Set before `summary` is called: whether nothing is left pending.
    finished: bool = False

    def __init__(self, args: SpiderArgs | None = None, /, **arguments: Any) -> None:
        super().__init__()
        self.args: Any = args or self.Args.parse(arguments)
        #: As they were typed, less the passwords in addresses.
        self.arguments = {name: without_logins(value) for name, value in arguments.items()}
        self.notes = Notes()

    @property
    def _records(self) -> Records | None:
        """None where there is no database, as in `scrapy parse`."""
        return getattr(self, "records", None)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        arguments = {name: value for name, value in arguments.items() if name not in SCRAPYD_ARGS}
        if not args:
            waits = Config.from_settings(crawler.settings).FRONTIER_WAIT
            args = (cls.Args.parse(arguments, context=SEEDLESS if waits else None),)
        return super().from_crawler(crawler, *args, **arguments)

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

    def trial(self, url: str | None) -> Request:
        """What `scrapy parse` sends for this address. With none, the spider may choose a page."""
        return Request(url or "")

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
        return challenge(response.body, responses.header(response, "Content-Type"), response.status)

    def follows(self, request: Request, url: str) -> bool:
        """Whether to follow a redirect of `request` to `url`. If not, the page is skipped.

        The target is queued as a page of its own, with the same callback, and dropped if seen.
        """
        return self.allows(url)

    def allows(self, url: str) -> bool:
        """Whether a link is inside Scrapy's `allowed_domains`, if the spider has any."""
        domains = self.allowed_domains
        return not domains or any(urls.is_within(urls.hostname(url), d) for d in domains)

    def serves_files(self, host: str) -> bool:
        return any(urls.is_within(host, domain) for domain in self.file_domains)

    def already_have(self, addresses: Sequence[str]) -> Collection[str]:
        """Which of these links need no fetch. It runs in a thread, so it may use `records`."""
        return ()

    def reconcile(self, items: Sequence[Any]) -> Sequence[Any]:
        """What to store in place of these items, in the same order.

        It runs in a thread just before they are written, so it may use `records`.
        """
        return items

    def relate(self, stored: Mapping[str, Sequence[Document]]) -> None:
        """Work out facts that span records, after these were stored, by collection.

        It runs in a thread, before the pages are acknowledged, and again if they are repeated.
        Their rows are under `pages`.
        """

    def summary(self) -> Iterable["RenderableType"]:
        """What to print at the end of a run, before the totals. May raise `Fatal`."""
        return ()
