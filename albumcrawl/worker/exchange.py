"""The blocking half of a worker's loop: send Redis what has happened, and take more pages."""

import json
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from albumcrawl.errors import BadInput, Fatal, Unavailable
from albumcrawl.frontier.lease import Ack, Batch, Lease, Report, Return
from albumcrawl.frontier.member import Joined, Member
from albumcrawl.frontier.proxies import read_proxies
from albumcrawl.page import Page
from albumcrawl.spider import FrontierSpider
from albumcrawl.storage.crawls import proxies_required, require_proxies
from albumcrawl.worker.session import Session

logger = logging.getLogger(__name__)
#: After Redis was away, live workers get this long to renew their leases.
GRACE_SECONDS = 7


@dataclass
class Outbox:
    """Each list is emptied once it has been sent, so that a failed turn can be repeated."""

    reports: list[Report] = field(default_factory=list)
    links: list[Page] = field(default_factory=list)
    #: Each with its page's links.
    acks: list[tuple[Ack, list[Page]]] = field(default_factory=list)
    returns: list[Return] = field(default_factory=list)
    #: The leases that this outbox ends.
    ids: list[int] = field(default_factory=list)


class Exchange:
    def __init__(self, session: Session, spider: FrontierSpider) -> None:
        self.session, self.spider, self.config = session, spider, session.config
        settings = spider.settings
        probe_seconds = settings.getfloat("DOWNLOAD_TIMEOUT") + 10
        self.member = Member(session.frontier, spider.own_hosts, spider.host_rates, probe_seconds)
        self.per_host = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        self.start_urls_key = settings["REDIS_START_URLS_KEY"] % {"name": spider.name}
        #: The pool's URLs by name, as last seen.
        self.proxies: dict[str, str] = {}
        #: This worker's pages a second, for `scrapy status`.
        self.rate = 0.0
        #: Set once the site, or every way to it, has used up its tries.
        self.given_up: Fatal | None = None
        self._next_beat = self._next_look = self._bury_after = 0.0

    def join(self, starting: bool) -> Joined:
        session, member = self.session, self.member
        session.register(self.spider.arguments)
        file = self.config.PROXY_FILE
        if known := read_proxies(file) if starting and file else list(self.proxies.values()):
            require_proxies(session.store, True)
            member.pool.add(known)
        member.pooled = member.pooled or proxies_required(session.store)
        self.proxies = member.pool.urls()
        if member.pooled and not self.proxies:
            logger.warning("The proxy pool is empty. Waiting for `scrapy proxies add`.")
        joined = member.join(self.spider.rerun.value, starting)
        self.spider.pass_id = session.ledger.pass_id = joined.pass_id
        return joined

    def beat_is_due(self) -> bool:
        return time.monotonic() >= self._next_beat

    def turn(
        self, outbox: Outbox, held: list[int] | None, want: int, busy: Mapping[str, int], cap: int
    ) -> Batch | None:
        """None if the frontier must be prepared again. `held` asks for a heartbeat."""
        try:
            if held is not None:
                self._beat(held)
            self.send(outbox)
            if self.config.FRONTIER_WAIT:
                self._accept_pushed()
            batch = self.member.take(want, busy, cap)
            if batch:
                # After a wipe, another worker may have begun a new pass.
                self.spider.pass_id = self.session.ledger.pass_id = batch.pass_id
                for lease in batch.leases:
                    self._examine(lease)
                if batch.halt:
                    self.given_up = _halted(batch.halt)
            return batch
        except Unavailable:
            self._next_beat, self._bury_after = 0, time.monotonic() + GRACE_SECONDS
            raise

    def _beat(self, held: list[int]) -> None:
        self.member.heartbeat(held, self.rate, bury=time.monotonic() >= self._bury_after)
        self._next_beat = time.monotonic() + min(2, self.config.FRONTIER_LEASE_SECONDS / 4)

    def send(self, outbox: Outbox) -> None:
        """Links go before acknowledgements: that order is what keeps a page from being lost."""
        if outbox.reports:
            self._report(outbox.reports)
            outbox.reports = []
        if outbox.links:
            self.session.queue(outbox.links)
            outbox.links = []
        while outbox.acks or outbox.returns:
            trusted = self.member.trusted_from
            if again := [link for ack, links in outbox.acks if ack.id < trusted for link in links]:
                self.session.queue(again)
            if self.member.settle([ack for ack, _ in outbox.acks], outbox.returns):
                outbox.acks, outbox.returns = [], []

    def _report(self, reports: list[Report]) -> None:
        pauses, stranded = self.member.report(reports)
        for pause in pauses:
            ours = pause.host is None or pause.host in self.spider.own_hosts
            logger.log(
                logging.WARNING if ours or pause.blocked else logging.DEBUG,
                "%s. Pausing %s s, try %d of %d. Ctrl-C is safe: the next run resumes.",
                *(pause, f"{round(pause.seconds, 1):g}", pause.tries, pause.max_tries),
            )
        if stranded:
            what = "Every proxy" if self.member.pooled else "The network"
            self.given_up = Fatal(
                f"{what} stayed down ({stranded}) for {self.config.BACKOFF_MAX_TRIES} tries. "
                "Nothing is lost: the next run resumes.",
                "no_network",
            )

    def _examine(self, lease: Lease) -> None:
        if lease.proxy and lease.proxy not in self.proxies:
            self.proxies = self.member.pool.urls()
        if (accused := lease.page.extra.get("accused")) and not (lease.probe or lease.state):
            alone = self.member.failed_alone(lease.page.host, accused["proxy"], accused["at"])
            if alone is not False:
                lease.state = "failed" if alone else "pending"
                lease.reason, lease.status = accused["reason"], accused["status"]

    def _accept_pushed(self) -> None:
        if time.monotonic() < self._next_look:
            return
        lines = self.member.pushed(self.start_urls_key)
        for line in lines:
            try:
                url = json.loads(line)["url"] if line.startswith("{") else line.strip()
                self.session.queue_seeds(self.spider, list(self.spider.pushed(url)))
            except (BadInput, ValueError, KeyError, TypeError, AttributeError) as error:
                logger.warning("Ignoring a line pushed to %s: %s", self.start_urls_key, error)
        self.member.forget_pushed(self.start_urls_key, lines)
        self._next_look = time.monotonic() + (0 if lines else 0.1)

    def find_more(self) -> bool:
        """With nothing pending, queue what was set aside. False if the database is a new one."""
        if self.session.crawl.epoch() != self.session.frontier.epoch:
            return False
        if not self.session.queue_overflow():
            self.session.queue_links(self.spider, self.spider.last_resort())
        return True


def _halted(last_report: dict[str, Any]) -> Fatal:
    blocked = last_report["kind"] == "block"
    return Fatal(
        f"{last_report['host']} {'has blocked us' if blocked else 'is not answering'} "
        f"({last_report['reason']}), and {last_report['max_tries']} tries did not outlast it. "
        "Its pages are still pending: run the same command later.",
        "blocked" if blocked else "no_network",
    )
