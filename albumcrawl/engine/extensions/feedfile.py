"""Makes `-O FILE` keep the old file until the new one is whole, and `-o FILE` survive a kill."""

import io
import logging
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from scrapy import Spider
from scrapy.extensions import feedexport

from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.system import is_written
from albumcrawl.errors import Fatal
from albumcrawl.utils.files import replacing

logger = logging.getLogger(__name__)


class _File(io.BufferedWriter):
    """Tells of the first failed write, and takes no more. Scrapy would log one for each item."""

    def __init__(self, raw: Any, failed: Callable[[OSError], None], is_appended: bool) -> None:
        super().__init__(raw)
        self._failed, self._is_appended, self.is_broken = failed, is_appended, False

    def _try(self, step: Callable[..., Any], *args: Any) -> None:
        try:
            if not self.is_broken:
                step(*args)
        except OSError as error:
            self.is_broken = True
            self._failed(error)

    def write(self, data: Any) -> int:
        self._try(super().write, data)
        if self._is_appended:  # or a kill would lose items whose pages are done
            self.flush()
        return len(data)

    def flush(self) -> None:
        self._try(super().flush)


class FileFeedStorage(feedexport.FileFeedStorage):
    """It has the name of Scrapy's, since stats are named after it."""

    def __init__(self, lifetime: Lifetime, uri: str, **options: Any) -> None:
        super().__init__(uri, **options)
        self._lifetime = lifetime

    def open(self, spider: Spider) -> IO[bytes]:
        folder = spider.crawler.settings["FEED_TEMPDIR"]
        make = partial(tempfile.TemporaryFile, dir=folder)
        file: Any = make() if self.write_mode == "wb" else super().open(spider)
        return _File(file.detach(), self._failed, is_appended=self.write_mode != "wb")

    def _failed(self, error: OSError) -> None:
        self._lifetime.fail(Fatal(f"Cannot write {self.path}: {error.strerror or error}."))
        self._lifetime.close("failed")

    def store(self, file: IO[bytes]) -> None:
        file.flush()
        try:
            if self.write_mode == "wb":
                with self._lifetime.failing_on_errors():
                    self._replace(file)
        finally:
            with suppress(OSError):
                super().store(file)

    def _replace(self, file: Any) -> None:
        path, run = Path(self.path), self._lifetime.run
        has_failed = run.error or not (run.counts["pages/done"] or run.total("stored"))
        if file.is_broken or (has_failed and is_written(path)):
            if is_written(path) and run.has_joined:
                logger.warning("%s is left as it was, since this run did not succeed.", path)
            return
        with open(file.fileno(), "rb", closefd=False) as written, replacing(path) as target:
            written.seek(0)
            shutil.copyfileobj(written, target)
