"""Tells the frontier, and so all workers, which lanes must pause and which work again."""

from collections.abc import Callable

from scrapy.crawler import Crawler

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.frontier.lease import Kind, Lease, Report
from albumcrawl.engine.pages.visit import Trouble, Visit
from albumcrawl.engine.process import signals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.sites import Sites
from albumcrawl.engine.storage.ledger import on_hosts


class Health:
    def __init__(
        self,
        crawler: Crawler,
        sites: Sites,
        crawl: Crawl,
        lifetime: Lifetime,
        send: Callable[[Report], None],
    ) -> None:
        self._config, self._sites, self._crawl, self._lifetime = (
            crawl.config,
            sites,
            crawl,
            lifetime,
        )
        self._signals, self._send = crawler.signals, send
        #: The hosts that have given a page in this run.
        self._answering: set[str] = set()
        crawler.signals.connect(self._begin_run, signals.run_began)

    def _begin_run(self) -> None:
        self._answering.clear()

    async def recall(self, lease: Lease) -> None:
        """Look up whether a main site that is in trouble has worked in an earlier pass."""
        host = lease.page.host
        if self._sites.is_main(host) and not self._sites.has_worked(lease):
            query = {"status": 200, "state": {"$in": ["done", "skipped"]}} | on_hosts(host)
            if await self._lifetime.call_store(self._crawl.ledger.first, query):
                self._sites.add_working(host)

    def note_page(self, lease: Lease, is_good: bool) -> None:
        """Note that the host gave a page. Redis hears of that before it gets the page's links."""
        self._sites.add_working(lease.page.host)
        if is_good and (lease.watched or not lease.known or lease.page.host not in self._answering):
            self.resume(lease)

    def resume(self, lease: Lease) -> None:
        host = lease.page.host
        self._send(Report(host, lease.proxy, lease.at, "ok"))
        if lease.probe or host not in self._answering:
            self._answering.add(host)
            self._signals.send_catch_log(signals.host_answered, host=host)

    def pause(self, cause: Visit) -> None:
        """Pause the lane of this visit, or its way out if that is what failed."""
        lease = cause.lease
        trouble = cause.trouble or Trouble("fault", cause.outcome.reason or "pages give nothing")
        kind: Kind = "fault" if trouble.kind == "cut" else trouble.kind
        is_route = kind == "route"
        report = Report(
            lease.page.host,
            lease.proxy,
            lease.at,
            kind,
            trouble.reason,
            trouble.retry_after,
            own=self._sites.is_own(lease),
            max_tries=self._config.BACKOFF_MAX_TRIES if is_route else self._sites.tries_for(lease),
        )
        self._send(report)
