"""The blocking half of a worker's loop: send Redis what has happened, and take more pages."""

import logging
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from scrapy import Request

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.frontier.lease import Batch, Outlook, Pause, SickHost
from albumcrawl.engine.frontier.member import Joined, Member
from albumcrawl.engine.page import Page
from albumcrawl.engine.pages.holdings import Outbox
from albumcrawl.engine.pages.requests import pages_of
from albumcrawl.engine.process.plan import Plan
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.storage.crawls import proxies_required, require_proxies
from albumcrawl.errors import Fatal, Unavailable
from albumcrawl.links import Links
from albumcrawl.parsers.proxies import read_proxies
from albumcrawl.spider import FrontierSpider

logger = logging.getLogger(__name__)
#: After Redis was away, live workers get this long to renew their leases.
GRACE_SECONDS = 7
#: Links that are known to be in the frontier, and so are not sent again.
REMEMBERED_LINKS = 30_000


class Wish(NamedTuple):
    """What a worker asks of one turn."""

    #: The ids of the leases that it still holds.
    held: Collection[int]
    pages: int
    #: Pages in flight by host, and how many one host may have.
    busy: Mapping[str, int]
    per_host: int
    awaited_hosts: Collection[str]
    outlook: Outlook
    #: The gaps that `scrapy pace` has set.
    steered: Mapping[str, float]
    #: At its limit, it wants only the pages of the spider's `file_domains`.
    wants_only_files: bool


@dataclass
class News:
    """What turns have learned, and the loop has yet to tell."""

    pauses: list[Pause] = field(default_factory=list)
    died: list[str] = field(default_factory=list)
    cookies: dict[str, str] = field(default_factory=dict)
    #: Why no way out has tries left, if that is so.
    stranded: str | None = None


class Exchange:
    def __init__(self, crawl: Crawl, policy: Policy, plan: Plan) -> None:
        self.crawl, self.news = crawl, News()
        self._policy, self._hooks, self._plan = policy, policy.hooks, plan
        #: The pool's URLs by name, as last seen.
        self.proxies: dict[str, str] = {}
        self._cookies_number = 0
        self._guessed_again: set[str] = set()
        self._sent: set[str | bytes] = set()
        self._sent_while: object = None
        self._next_beat = self._reclaim_after = 0.0
        self._has_left = threading.Event()

    @cached_property
    def member(self) -> Member:
        member = Member(self.crawl.frontier, self._plan.pace, self._hooks.own_hosts)
        threading.Thread(target=self._keep_leases, args=[member], daemon=True).start()
        return member

    def _keep_leases(self, member: Member) -> None:
        """Renew our leases. It has a thread, as a callback may block for longer than a lease."""
        while not self._has_left.wait(self._plan.config.FRONTIER_LEASE_SECONDS / 4):
            with suppress(Fatal):
                member.renew()

    def join(self, starting: bool, after: str | None) -> Joined:
        """Sign on, and open the pass if it is not open yet."""
        crawl, member, hooks = self.crawl, self.member, self._hooks
        crawl.register(hooks.arguments)
        self._fill_pool(starting)
        joined = member.join(hooks.rerun.value, starting, after)
        self.news.died += joined.died
        member.distrust()
        hooks.pass_id = crawl.ledger.pass_id = joined.pass_id
        if not joined.is_ready:
            has_stored_links = type(hooks).stored_links is not FrontierSpider.stored_links
            links = self._pages(hooks.stored_links()) if has_stored_links else None
            crawl.begin_pass(hooks.rerun, joined.blank, links)
            crawl.frontier.set_ready(joined.pass_id)
        self._sent.clear()
        self._guessed_again.clear()
        return joined

    def _fill_pool(self, starting: bool) -> None:
        """Add PROXY_FILE to the pool at the start, and later put back what a wipe has lost."""
        member, file = self.member, self._plan.config.PROXY_FILE
        if known := read_proxies(file) if starting and file else list(self.proxies.values()):
            require_proxies(self.crawl.store, True)
            member.pool.add(known)
        member.pooled = member.pooled or proxies_required(self.crawl.store)
        self.proxies = member.pool.urls()
        if member.pooled and not self.proxies:
            logger.warning("The proxy pool is empty. Waiting for `scrapy proxies add`.")

    def _pages(self, links: Iterable[Links | Request]) -> Iterator[Page]:
        return (page for wanted in links for page in pages_of(wanted, self._policy))

    def look_further(self, sick: Sequence[SickHost], misleading: set[str]) -> bool:
        """Queue what was kept for the end of the pass. False if the database is another.

        The `sick` hosts are recorded, for `status` and the report. The guesses on `misleading`
        ones are made again, once in a pass.
        """
        crawl, hosts = self.crawl, {each.host for each in sick}
        if not crawl.count_write():
            return False
        crawl.record.update(sick_hosts=[{"host": s.host, "reason": s.reason} for s in sick])
        for host in misleading - hosts - self._guessed_again:
            crawl.guess_again(host)
            self._guessed_again.add(host)
        waits = bool(self._hooks.stays)
        if not (crawl.queue_leftovers(self._hooks.rerun, hosts, waits) or sick):
            crawl.queue(self._pages(self._hooks.last_resort()))
        return True

    def leave(self, *outboxes: Outbox, closes_pass: bool = False) -> None:
        """Send the last news and hand back what we hold. If Redis is away, our leases run out."""
        self._has_left.set()
        with suppress(Fatal):
            if closes_pass:
                self.crawl.frontier.close_pass()
            for outbox in outboxes:
                self.send(outbox)
            self.member.heartbeat([], leaving=True, reclaim=False)

    def turn(self, outbox: Outbox, wish: Wish) -> Batch | None:
        """Send the outbox and take pages. None if the pass must be joined again."""
        try:
            self.send(outbox)
            if (now := time.monotonic()) >= self._next_beat:
                self.news.died += self.member.heartbeat(
                    wish.held, wish.outlook, now >= self._reclaim_after
                )
                self._next_beat = now + min(2, self._plan.config.FRONTIER_LEASE_SECONDS / 4)
            self.member.steered = wish.steered
            if batch := self._take_files(wish) if wish.wants_only_files else self._take(wish):
                self._fetch_what_is_new(batch)
            return batch
        except Unavailable:
            self.member.distrust()
            self._next_beat, self._reclaim_after = 0, time.monotonic() + GRACE_SECONDS
            raise

    def _take(self, wish: Wish, closed_hosts: Iterable[str] = ()) -> Batch | None:
        busy = {**wish.busy, **dict.fromkeys(closed_hosts, wish.per_host)}
        return self.member.take(wish.pages, busy, wish.per_host, wish.awaited_hosts)

    def _take_files(self, wish: Wish) -> Batch | None:
        hosts = self.crawl.frontier.waiting_hosts()
        others = {host for host in hosts if not self._hooks.serves_files(host)}
        batch = self._take(wish, closed_hosts=others)
        return batch and batch._replace(may_have_files=hosts != others)

    def _fetch_what_is_new(self, batch: Batch) -> None:
        if any(lease.proxy and lease.proxy not in self.proxies for lease in batch.leases):
            self.proxies = self.member.pool.urls()
        if batch.cookies != self._cookies_number:
            self.news.cookies, self._cookies_number = self.crawl.frontier.cookies(), batch.cookies

    def send(self, outbox: Outbox) -> None:
        """Send the outbox. Links go before acknowledgements, so that no page can be lost."""
        if outbox.is_stateful:
            self.crawl.frontier.set_stateful(True)
            outbox.is_stateful = False
        if outbox.reports:
            pauses, self.news.stranded = self.member.report(outbox.reports)
            self.news.pauses += pauses
            outbox.reports = []
        if outbox.cookies:
            if self.crawl.frontier.share_cookies(outbox.cookies) == self._cookies_number + 1:
                self._cookies_number += 1  # nobody else has shared any
            outbox.cookies = {}
        if outbox.seeds:
            self.crawl.queue_seeds(outbox.seeds, self._hooks.rerun)
            outbox.seeds = []
        if outbox.links:
            self._queue(outbox.links)
            outbox.links = []
        while outbox.acks or outbox.returns:
            trusted = self.member.trusted_from
            self._queue(
                [link for ack, links in outbox.acks if ack.lease.id < trusted for link in links]
            )
            if self.member.settle([ack for ack, _ in outbox.acks], outbox.returns):
                outbox.acks, outbox.returns = [], []

    def _queue(self, links: Sequence[Page]) -> None:
        """Queue the links, less those that we have sent before or that the spider has already."""
        if self._sent_while != self.member.doubts or len(self._sent) > REMEMBERED_LINKS:
            self._sent, self._sent_while = set(), self.member.doubts
        fresh, names = [], set()
        for page in links:
            if page.force or page.distance is not None:
                fresh.append(page)
                continue
            is_plain = not (page.meta or page.salt or page.method or page.fingerprint)
            name = page.url if is_plain else page.seen_digest
            if name not in self._sent and name not in names:
                names.add(name)
                fresh.append(page)
        if fresh:
            asked = [page.url for page in fresh if not page.force and "revision" not in page.meta]
            had = set(self._hooks.already_have(asked)) if asked else ()
            self.crawl.queue(
                page
                for page in fresh
                if page.url not in had or page.force or "revision" in page.meta
            )
        self._sent |= names
