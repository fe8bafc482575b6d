"""Sends a crawl's archived pages through its spider and its pipelines again, with no network."""

import asyncio
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.doubt.answers import Accept, Answer
from albumcrawl.engine.frontier.lease import Lease
from albumcrawl.engine.page import Page
from albumcrawl.engine.pages.holdings import Holdings, Outbox
from albumcrawl.engine.pages.judge import Verdict
from albumcrawl.engine.pages.news import DOUBTFUL_ITEMS
from albumcrawl.engine.pages.visit import Visit, trip_of
from albumcrawl.engine.process import internals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.storage import archive
from albumcrawl.engine.storage.archive import Capture
from albumcrawl.errors import Doubtful, Gone, Postponed, Skipped
from albumcrawl.spider import FrontierSpider, Notes, Rerun
from albumcrawl.utils.batches import chunks

#: The setting that holds the crawl's id and its files.
SETTING = "REPARSE"
BATCH = 200


async def believe(stats: StatsCollector, visit: Visit) -> asyncio.Future[Verdict]:
    """Accept an archived answer, as it was when it arrived. One that fails now keeps its record."""
    was_for_errback = visit.failure and visit.page.errback and visit.outcome.status
    if not was_for_errback:
        if visit.error and not isinstance(visit.error, Doubtful | Gone | Skipped):
            _note_failure(stats, visit)
            visit.output.items.clear()
        visit.error = visit.failure = None
    verdict: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
    verdict.set_result(Accept(Answer(visit.page.url, visit.page.kind, visit.asked)))
    return verdict


def _note_failure(stats: StatsCollector, visit: Visit) -> None:
    stats.inc_value("reparse/failed")
    if not stats.get_value("reparse/first_failure"):
        stats.set_value("reparse/first_failure", f"{visit.page.public_url}: {visit.error}")


@dataclass(eq=False)
class Replay:
    """Supplies a worker with the archive's pages."""

    is_idle = False

    crawler: Crawler
    files: Sequence[Path]
    crawl: Crawl
    hooks: FrontierSpider
    holdings: Holdings
    lifetime: Lifetime
    _task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = self._task or self.lifetime.spawn(self._run())

    async def stop(self) -> None:
        self.lifetime.run.publish(self.crawler.stats)
        self.lifetime.tell_error()

    def _batches(self) -> Iterator[Sequence[Capture]]:
        """The pages in batches, pass by pass, so that no batch holds a page twice."""
        captures = (capture for path in self.files for capture in archive.read(path))
        for pass_id, of_one_pass in itertools.groupby(captures, lambda capture: capture.pass_id):
            self.hooks.pass_id, self.hooks.notes = pass_id, Notes()
            yield from chunks(of_one_pass, BATCH)

    async def _run(self) -> None:
        holdings, stats, ids = self.holdings, self.crawler.stats, itertools.count(1)
        for captures in self._batches():
            for capture in captures:
                page = replace(capture.page, said=DOUBTFUL_ITEMS)  # it needs no second answer
                lease = Lease(next(ids), page, round(capture.seen.timestamp() * 1000))
                holdings.accept([lease])
                holdings.visits[lease.id].raw = capture.raw
            internals.wake(self.crawler)
            while holdings.visits:
                if self.lifetime.is_stopping:
                    return
                await asyncio.sleep(0.01)
            links, holdings.outbox = holdings.outbox.links, Outbox()
            holdings.kept.clear()
            stats.inc_value("reparse/pages", len(captures))
            stats.inc_value("reparse/links", await self.lifetime.call_store(self._queue, links))
        self.lifetime.close("finished")

    def _queue(self, links: list[Page]) -> int:
        """Queue the new links. With no frontier, the next run finds them by itself."""
        if not self.crawl.frontier.overview().ready:
            return 0
        links = [page for page in links if not page.force]
        if self.hooks.rerun is not Rerun.CONTINUE:
            links = self.crawl.ledger.without_rows(links)
        return self.crawl.queue(links)


class ArchiveHandler(BaseDownloadHandler):
    async def download_request(self, request: Request) -> Response:
        trip = trip_of(request)
        if isinstance(trip, Visit) and (raw := trip.raw):
            trip.raw, trip.outcome.status = None, raw.status
            return raw.response(request.url)
        error = Postponed(f"{request.url} is not in the archive")
        if trip.source and not trip.source.error:
            trip.source.fail(error)
            _note_failure(self.crawler.stats, trip.source)
        raise error
