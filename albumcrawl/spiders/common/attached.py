"""The base of the news spiders that can fetch their articles' attachments.

Each file is a page of its own in the frontier, so it is paced, retried and never lost like any
other. Scrapy's FilesPipeline would hold its article in memory until all its files had come.
"""

import asyncio
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator

from albumcrawl.errors import NoItem
from albumcrawl.items import Record, identity
from albumcrawl.links import Links
from albumcrawl.parsers import filenames
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.documents import kinds
from albumcrawl.spider import Document
from albumcrawl.spiders.common import files
from albumcrawl.spiders.common.news import NO_MATCH, NewsSpider, NoMatch, Values
from albumcrawl.spiders.common.readers import Readers
from albumcrawl.utils import responses
from albumcrawl.utils.words import holds_any, unwrapped

if TYPE_CHECKING:
    from twisted.python.failure import Failure

logger = logging.getLogger(__name__)
#: Before any row, so that a run that stops at its `limit` has the files of what it stored.
FILE_PRIORITY = 90
NO_FILE = "a web page or a message in the file's place"


class AttachmentsSpider(NewsSpider):
    """Its arguments include `files` and `match`."""

    _store: Path
    _readers: Readers

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **arguments)
        if spider.args.files:
            spider._store, spider._readers = files.folder(spider.config), Readers()
            crawler.signals.connect(spider._readers.close, signals.spider_closed)
            # Scrapy downloads nothing more while its callbacks hold this many bytes.
            crawler.settings.set("SCRAPER_SLOT_MAX_ACTIVE_SIZE", 4 * files.MAX_BYTES, "spider")
        return spider

    def is_wanted(self, found: Article) -> bool:
        """Its files may yet hold a word of `match`."""
        return super().is_wanted(found) or bool(self.args.files and found.attachments)

    async def with_files(self, values: Values | Iterable[Record | Links]) -> Values:
        """What a page gave, and the links to its article's files."""
        async for value in as_async_generator(values):
            if not isinstance(value, Article):
                yield value
            elif outcome := await self.attach(value):
                for each in outcome:
                    yield each
            else:
                raise NoMatch(NO_MATCH)

    async def attach(self, article: Article) -> list[Article | Links]:
        """The article, if it is wanted, and the links to those of its files that we lack.

        One that only a file can match travels with those links, and the first that does stores it.
        """
        is_matched = super().is_wanted(article)
        if not (self.args.files and article.attachments):
            return [article] if is_matched else []
        records, listed = self._records, article.attachments
        addresses = [each["url"] for each in listed]
        known = await asyncio.to_thread(files.known, records, addresses) if records else {}
        had = [(each, known.get(identity(each["url"]), {})) for each in listed]
        lacking = [each for each, file in had if "path" not in file]
        if is_matched or any(self._matches(article, each, file.get("text")) for each, file in had):
            return [article, *(self._file_link(each) for each in lacking)]
        return [self._file_link(each, article) for each in lacking]

    def _file_link(self, attachment: Document, waiting: Article | None = None) -> Links:
        meta: Document = {"revision": waiting.key} if waiting else {"once": True}
        return Links(
            [attachment["url"]],
            self.parse_file,
            cb_kwargs={"attachment": attachment, "waiting": waiting},
            meta=meta | files.meta(attachment["url"]),
            priority=FILE_PRIORITY,
        )

    def _matches(self, article: Article, attachment: Document, text: str | None) -> bool:
        if is_matched := holds_any(self.args.match, unwrapped(text)):
            logger.info("%s matches in its file %s.", article.url, attachment["name"])
        return is_matched

    async def parse_file(
        self, response: Response, attachment: Document, waiting: Article | None
    ) -> list[Record]:
        url, body = attachment["url"], response.body
        names = attachment["name"], filenames.name_in(response.url), filenames.name_in(url)
        named = next(filter(None, map(filenames.extension, names)), None)
        if not kinds.is_a_file(body, responses.header(response, "Content-Type"), named):
            raise NoItem(NO_FILE)
        extension = kinds.extension(body, named)
        file = await asyncio.to_thread(files.save, self._store, url, body, extension)
        file.text, file.reason = await self._readers.read(self._store / file.path)
        is_awaited = waiting and self._matches(waiting, attachment, file.text)
        return [file, waiting] if waiting and is_awaited else [file]

    def parse_part(self, response: Response, so_far: Article | None, tags: Document) -> Any:
        return self.with_files(super().parse_part(response, so_far, tags))

    def part_failed(self, failure: "Failure") -> Any:
        return self.with_files(super().part_failed(failure))
