"""Starts a crawl over where going on with it would lose items."""

import logging
import time
from dataclasses import dataclass

from scrapy.crawler import Crawler

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.plain.pictures import Attributes
from albumcrawl.engine.process import signals, system
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.errors import Fatal
from albumcrawl.spider import Rerun

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Resuming:
    """A pass cannot be resumed once the spider has changed, or by a run that replaces its feed."""

    crawler: Crawler
    crawl: Crawl
    attributes: Attributes
    holdings: Holdings
    lifetime: Lifetime

    def __post_init__(self) -> None:
        self._marked_pass = ""
        if self.crawler.settings["JOBDIR"]:
            self.crawler.signals.connect(self._trust_the_saved_state, signals.run_ended)

    def start_over_if_due(self) -> bool:
        """Call it before the worker joins. It blocks, and returns whether the pass is new."""
        frontier = self.crawl.frontier
        if frontier.is_stateful():
            why = "the spider had state in memory"
        elif frontier.is_pass_closed():
            return True  # a new pass begins anyway, and takes the pending pages along
        elif feed := system.feed_to_replace(self.crawler.settings):
            why = f"{feed} gets the items of one run only"
        elif self.crawl.config.FRONTIER_RESUME is False:
            why = "FRONTIER_RESUME is false"
        else:
            return False
        if self._has_live_workers() or not self.crawl.resumes(Rerun.WHEN_FINISHED):
            return False
        logger.warning("The last run left pages pending. Starting over, since %s.", why)
        self.crawl.record.leave_epoch(frontier.epoch)
        return True

    def _has_live_workers(self) -> bool:
        """Wait until another worker gives a sign of life, or their leases have all run out."""
        frontier = self.crawl.frontier
        first = frontier.lease_ends()
        if frontier.overview().workers:
            logger.info("Looking whether the crawl's other workers are still alive.")
        while frontier.overview().workers:
            if frontier.lease_ends() != first:
                return True
            time.sleep(0.1)
        return False

    def watch(self) -> None:
        """Call it just before each turn, so that Redis hears of a change before its page ends."""
        lifetime, pass_id = self.lifetime, self.holdings.batch.pass_id
        self.attributes.look(at_once=lifetime.is_stopping)
        if not self.attributes.changed or self._marked_pass == pass_id:
            return
        if not self._marked_pass:
            logger.info(
                "The spider changes its attribute %r, so if this run is cut short, the next starts "
                "over. If the change does no harm, set FRONTIER_RESUME=true.",
                self.attributes.changed,
            )
        elif not lifetime.repeats:
            lost = "The frontier is lost, and a spider that has changed cannot begin again."
            lifetime.fail(Fatal(f"{lost} Run the same command to start over."))
        self._marked_pass, self.holdings.outbox.is_stateful = pass_id, True

    async def _trust_the_saved_state(self) -> None:
        """With JOBDIR, a spider that is closed saves its state for the next run."""
        if self._marked_pass:
            with self.lifetime.failing_on_errors():
                await self.lifetime.call_store(self.crawl.frontier.set_stateful, False)
