"""COOKIES_FILE, which the user may save again while the crawl runs."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from albumcrawl.errors import BadInput
from albumcrawl.parsers.cookies import read_cookies

logger = logging.getLogger(__name__)
#: A file that is no older than this at the start was saved for this run.
FRESH_SECONDS = 600


class CookieFile:
    def __init__(self, path: Path) -> None:
        self._path, self._stamp = path, _stamp(path)
        #: It is a new list whenever the file has been read again.
        self.cookies = read_cookies(path)
        #: Whether a host that has refused us should be asked again at once, with these.
        self.are_untried = time.time() - self._stamp[0] < FRESH_SECONDS

    def look(self) -> None:
        """Read the file if it has changed. One that cannot be used changes nothing."""
        with suppress(OSError):  # it may be away for a moment, or empty, while it is saved
            if (stamp := _stamp(self._path)) != self._stamp and stamp[1]:
                self._stamp = stamp
                self._read()

    def _read(self) -> None:
        try:
            self.cookies, self.are_untried = read_cookies(self._path), True
        except BadInput as error:
            logger.warning("%s The cookies that it had before stay in use.", error)
        else:
            logger.info("Using the new cookies in %s.", self._path)


def _stamp(path: Path) -> tuple[float, int]:
    facts = path.stat()
    return facts.st_mtime, facts.st_size
