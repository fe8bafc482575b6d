"""Feeds archived pages to a spider's callbacks, and stores what they give."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes
from scrapy.settings import Settings
from scrapy.statscollectors import DummyStatsCollector

from albumcrawl.batches import chunks
from albumcrawl.errors import BadInput, Gone, Skipped
from albumcrawl.page import Page, pages_of
from albumcrawl.spider import FrontierSpider, Rerun
from albumcrawl.storage import archive, batch
from albumcrawl.storage.archive import Capture
from albumcrawl.storage.records import Write
from albumcrawl.worker.replay import replay
from albumcrawl.worker.session import Session

BATCH = 200


class Reparser:
    def __init__(
        self, spider_class: Any, settings: Settings, session: Callable[[str, str], Session]
    ) -> None:
        self._crawler = Crawler(spider_class, settings)
        self._crawler.stats = DummyStatsCollector(self._crawler)
        self._decompressor = HttpCompressionMiddleware.from_crawler(self._crawler)
        self._session = session
        self._crawls: dict[str, tuple[FrontierSpider, Session]] = {}
        self._counts: Counter[str] = Counter(pages=0, records=0)
        self.first_failure: str | None = None

    async def run(self, files: Sequence[Path]) -> Counter[str]:
        for path in files:
            for captures in chunks(archive.read(path), BATCH):
                await self._reparse(captures)
        return self._counts

    def _crawl(self, capture: Capture) -> tuple[FrontierSpider, Session]:
        """The spider as it was run, by the arguments that MongoDB or else the defaults give."""
        if capture.crawl_id not in self._crawls:
            spider_class: Any = self._crawler.spidercls
            session = self._session(spider_class.name, capture.crawl_id)
            arguments = (session.crawl.load() or {}).get("arguments", {})
            try:
                spider = spider_class.from_crawler(
                    self._crawler, spider_class.Args.again(arguments)
                )
            except BadInput as error:
                raise BadInput(
                    f"The crawl {capture.crawl_id} cannot be set up again: {error}"
                ) from None
            spider.records = session.store
            self._crawls[capture.crawl_id] = spider, session
        return self._crawls[capture.crawl_id]

    async def _reparse(self, captures: list[Capture]) -> None:
        """One file holds one run, so these are all of one crawl."""
        spider, session = self._crawl(captures[0])
        entries, links = [], list[Page]()
        for capture in captures:
            spider.pass_id = capture.pass_id
            output, error = await replay(spider, self._response(spider, capture))
            self._counts["pages"] += 1
            if error and not isinstance(error, Gone | Skipped):
                self._counts["failed"] += 1
                self.first_failure = self.first_failure or f"{capture.page.url}: {error}"
                continue
            writes = [Write.of(item, spider.name) for item in output.items]
            entries.append(batch.Entry(capture.page, capture.seen, writes, None))
            for source in output.links:
                links += pages_of(source, spider, capture.page.url)
        self._counts["records"] += sum(map(len, batch.write(session.ledger, entries)))
        # With no frontier, the next run finds these links in the records or in its own pass.
        if session.frontier.overview().ready:
            links = [page for page in links if spider.allows(page.url) and not page.force]
            if spider.rerun is not Rerun.CONTINUE:
                links = session.ledger.without_rows(links)
            self._counts["new links queued"] += session.queue(links)

    def _response(self, spider: FrontierSpider, capture: Capture) -> Response:
        (status, pairs, body), request = capture.raw, capture.page.request(spider)
        kind = responsetypes.from_args(headers := Headers(pairs), request.url, body=body)
        arrived = kind(request.url, status=status, headers=headers, body=body)
        response = self._decompressor.process_response(request, arrived)
        assert isinstance(response, Response)
        response.request = request
        return response
