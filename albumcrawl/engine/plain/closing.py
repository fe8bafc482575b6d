"""Closes a spider that has raised `CloseSpider` as late as Scrapy would."""

import time
from dataclasses import dataclass

from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.plan import Plan


@dataclass(eq=False)
class Closing:
    """Scrapy still fetches the requests that wait in its downloader. Ours wait in the frontier."""

    plan: Plan
    holdings: Holdings
    lifetime: Lifetime
    _reason: str = ""
    _busy_at: float = 0

    def begin(self, reason: str) -> None:
        """Call it before the links of the page that raised are queued."""
        if not self._reason:
            holdings, self._reason, self._busy_at = self.holdings, reason, time.monotonic()
            waiting = holdings.batch.pending + len(holdings.outbox.links)
            holdings.allowance = min(waiting, self.plan.slots - len(holdings.active))
            self.close_if_due()

    def close_if_due(self) -> None:
        """Close once those pages are on their way, or when no more of them come."""
        if not self._reason:
            return
        holdings, now = self.holdings, time.monotonic()
        if holdings.active:
            self._busy_at = now
        is_stalled = now - self._busy_at > 1 + 2 * max(self.plan.pace.all_gaps)
        has_more = holdings.allowance > 0 and (holdings.batch.pending or holdings.outbox.links)
        if is_stalled or not (has_more or holdings.ready):
            self.lifetime.close(self._reason)
