"""Sends a crawl's archived pages through its spider and its pipelines again, with no network."""

import asyncio
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from albumcrawl.engine import internals
from albumcrawl.engine.crawl import Crawl
from albumcrawl.engine.doubt.judge import Judge
from albumcrawl.engine.frontier.lease import Lease
from albumcrawl.engine.holdings import Outbox
from albumcrawl.engine.limit import Limit
from albumcrawl.engine.loop import Loop
from albumcrawl.engine.page import Page
from albumcrawl.engine.run import Run
from albumcrawl.engine.storage import archive
from albumcrawl.engine.storage.archive import Capture
from albumcrawl.engine.storage.records import Result
from albumcrawl.engine.stores import Stores
from albumcrawl.engine.visit import Visit, trip_of
from albumcrawl.engine.worker import Worker
from albumcrawl.errors import Gone, Postponed, Skipped
from albumcrawl.spider import Notes, Rerun
from albumcrawl.utils.batches import chunks

#: The setting that holds the crawl's id and its files.
SETTING = "REPARSE"
BATCH = 200


class Reparser(Worker):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.crawl_id, files = crawler.settings[SETTING]
        self.judge, self.loop = _Credulous(self.cases), _ArchiveLoop(self, files)

    def new_run(self) -> Run:
        return Run(Limit(None, ()))

    def _connect(self) -> Crawl:
        stores = Stores(self.plan.config, self.crawler.settings)
        return Crawl(stores, self.spider.name, self.crawl_id)

    async def open(self) -> None:
        await super().open()
        self.plan.policy.notes = Notes()


class _Credulous(Judge):
    """These answers were believed when they arrived."""

    def believes(self, visit: Visit) -> bool:
        if visit.failure and visit.page.errback and visit.outcome.status:
            return True  # it was archived for what its errback gave
        if visit.error and not isinstance(visit.error, Gone | Skipped):
            _note_failure(self.worker, visit)
            visit.items.clear()
        visit.error = visit.failure = None
        return True

    def is_confirmed(self, visit: Visit) -> bool:
        return True

    def withhold(self, visit: Visit, result: Result, group: str) -> None:
        self.worker.ending.pipeline.record(visit)


def _note_failure(worker: Worker, visit: Visit) -> None:
    worker.run.counts["reparse/failed"] += 1
    if not worker.crawler.stats.get_value("reparse/first_failure"):
        failure = f"{visit.page.public_url}: {visit.error}"
        worker.crawler.stats.set_value("reparse/first_failure", failure)


class _ArchiveLoop(Loop):
    def __init__(self, worker: Worker, files: Sequence[Path]) -> None:
        super().__init__(worker)
        self.repeats, self._files = False, files

    async def stop(self) -> None:
        self.worker.run.publish(self.worker.crawler.stats)
        self.worker.tell_error()

    def keeps_row(self, visit: Visit) -> bool:
        return False

    def _batches(self) -> Iterator[Sequence[Capture]]:
        """Each is of one pass, and holds no page twice."""
        captures = (capture for path in self._files for capture in archive.read(path))
        for _, of_one_pass in itertools.groupby(captures, lambda capture: capture.pass_id):
            yield from chunks(of_one_pass, BATCH)

    async def _run(self) -> None:
        worker, holdings, ids = self.worker, self.holdings, itertools.count(1)
        for captures in self._batches():
            worker.plan.policy.pass_id = captures[0].pass_id
            for capture in captures:
                lease = Lease(next(ids), capture.page, round(capture.seen.timestamp() * 1000))
                holdings.accept([lease])
                holdings.visits[lease.id].raw = capture.raw
            internals.wake(worker.crawler)
            while holdings.visits:
                if worker.is_stopping:
                    return
                await asyncio.sleep(0.01)
            outbox, holdings.outbox = holdings.outbox, Outbox()
            worker.run.counts["reparse/pages"] += len(captures)
            worker.run.counts["reparse/links"] += await worker.call(self._queue, outbox.links)
        worker.close("finished")

    def _queue(self, links: list[Page]) -> int:
        """With no frontier, the next run finds these links in the records or in its own pass."""
        crawl = self.worker.crawl
        if not crawl.frontier.overview().ready:
            return 0
        links = [page for page in links if not page.force]
        if self.worker.plan.policy.rerun is not Rerun.CONTINUE:
            links = crawl.ledger.without_rows(links)
        return crawl.queue(links)


class ArchiveHandler(BaseDownloadHandler):
    async def download_request(self, request: Request) -> Response:
        trip = trip_of(request)
        if isinstance(trip, Visit) and (raw := trip.raw):
            trip.raw, trip.outcome.status = None, raw.status
            return raw.response(request.url)
        error = Postponed(f"{request.url} is not in the archive")
        if trip.source and not trip.source.error:
            trip.source.fail(error)
            _note_failure(Worker.of(self.crawler), trip.source)
        raise error
