"""Makes `-O FILE` keep the old file until the new one is whole."""

import logging
import shutil
import tempfile
from pathlib import Path
from typing import IO

from scrapy import Spider
from scrapy.extensions.feedexport import FileFeedStorage

from albumcrawl.errors import Fatal
from albumcrawl.storage.files import replacing
from albumcrawl.worker.worker import Worker

logger = logging.getLogger(__name__)


class FeedFile(FileFeedStorage):
    def open(self, spider: Spider) -> IO[bytes]:
        self._crawler = spider.crawler
        return tempfile.TemporaryFile() if self.write_mode == "wb" else super().open(spider)

    def store(self, file: IO[bytes]) -> None:
        worker, path = self._crawler.get_extension(Worker), Path(self.path)
        with file:
            if self.write_mode != "wb":
                return
            failed = worker and (worker.error or not self._crawler.stats.get_value("pages/done"))
            if failed and path.is_file() and path.stat().st_size:
                logger.warning("%s is left as it was, since this run did not succeed.", path)
                return
            file.seek(0)
            try:
                with replacing(path) as target:
                    shutil.copyfileobj(file, target)
            except Fatal as error:
                if not worker:
                    raise
                worker.fail(error)
