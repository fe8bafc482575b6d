"""Item pages as WARC files, so that they can be parsed again with no network."""

import logging
import os
import uuid
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import format_datetime
from http.client import responses as status_texts
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from isal import isal_zlib
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from albumcrawl.config import Config
from albumcrawl.engine.page import Page

logger = logging.getLogger(__name__)

MAX_FILE_BYTES = 100 * 10**6
# A list of what to keep, since any other header might carry a session.
_HEADERS = (b"Content-Type", b"Content-Encoding", b"Date", b"Last-Modified", b"Link")
_GZIP = 16 + zlib.MAX_WBITS


class Raw(NamedTuple):
    """A response as it arrived, compressed or not, less the headers that are not kept."""

    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes

    @classmethod
    def of(cls, response: Response) -> Self:
        sent = dict(dict.items(response.headers))
        kept = [(name, value) for name in _HEADERS for value in sent.get(name, ())]
        return cls(response.status, kept, response.body)

    def dated(self, seen: datetime) -> Self:
        """With a Date, as "two hours ago" must mean the same when the page is read again."""
        if b"Date" in dict(self.headers):
            return self
        date = b"Date", format_datetime(seen, usegmt=True).encode()
        return self._replace(headers=[*self.headers, date])

    def response(self, url: str, flags: list[str] | None = None) -> Response:
        kind = responsetypes.from_args(headers := Headers(self.headers), url, body=self.body)
        return kind(url, status=self.status, headers=headers, body=self.body, flags=flags)


class Capture(NamedTuple):
    crawl_id: str
    pass_id: str
    page: Page
    seen: datetime
    raw: Raw


class Archive:
    """One spider's files. When they pass `max_bytes`, the oldest is deleted."""

    def __init__(self, folder: Path, max_bytes: float) -> None:
        self.folder, self._max_bytes = folder, max_bytes
        self._file_bytes = min(MAX_FILE_BYTES, max_bytes / 10)
        self._file: BinaryIO | None = None
        self._unwritten: deque[bytes] = deque()
        self._written, self._failing = 0, False

    @classmethod
    def of(cls, config: Config, spider: str) -> Self:
        folder = config.ALBUMCRAWL_HOME / "archive" / config.MONGO_DATABASE / spider
        return cls(folder, config.ARCHIVE_MAX_MB * 10**6)

    def files(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("*.warc.gz"))

    def add(self, capture: Capture) -> None:
        """Keep a page for the next `write`, unless its request may hold a secret."""
        if self._max_bytes and (request := capture.page.for_storage()):
            self._unwritten.append(_record(capture, request))

    def write(self) -> None:
        """It blocks. A full disk costs the archive its pages, but does not stop the crawl."""
        try:
            while self._unwritten:
                self._append(self._unwritten.popleft())
            if self._file:
                self._file.flush()
            self._failing = False
        except OSError as error:
            if not self._failing:
                logger.warning("Pages are not being archived: %s.", error)
            self._failing = True
            self._unwritten.clear()
            self.close()

    def _append(self, record: bytes) -> None:
        if self._file and self._written + len(record) > self._file_bytes:
            self.close()
        if self._file is None:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._make_room()
            name = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}-{os.getpid()}.warc.gz"
            self._file, self._written = (self.folder / name).open("xb", buffering=2**19), 0
        self._written += self._file.write(record)

    def _make_room(self) -> None:
        room = self._max_bytes - self._file_bytes
        for path in reversed(self.files()):
            with suppress(FileNotFoundError):  # another worker was quicker
                room -= path.stat().st_size
                if room < 0:
                    path.unlink()

    def close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
            self._file = None


def _record(capture: Capture, request: str) -> bytes:
    """One gzip member, with its own checksum. warcio's writer costs more than the fetch."""
    status, headers, body = capture.raw.dated(capture.seen)
    names = dict(headers)
    lines = [f"HTTP/1.1 {status} {status_texts.get(status, '')}".encode()]
    lines += [b"%s: %s" % header for header in headers]
    block = b"\r\n".join([*lines, b"Content-Length: %d" % len(body), b"", body])
    head = (
        "WARC/1.1\r\n"
        "WARC-Type: response\r\n"
        f"WARC-Record-ID: <urn:uuid:{uuid.uuid4()}>\r\n"
        f"WARC-Date: {capture.seen.isoformat(timespec='milliseconds')[:23]}Z\r\n"
        f"WARC-Target-URI: {capture.page.url}\r\n"
        f"Albumcrawl-Crawl: {capture.crawl_id}\r\n"
        f"Albumcrawl-Pass: {capture.pass_id}\r\n"
        f"Albumcrawl-Request: {request}\r\n"
        "Content-Type: application/http; msgtype=response\r\n"
        f"Content-Length: {len(block)}\r\n\r\n"
    )
    record = head.encode() + block + b"\r\n\r\n"
    if b"Content-Encoding" in names:
        return zlib.compress(record, 0, _GZIP)
    return isal_zlib.compress(record, 1, _GZIP)


def read(path: Path) -> Iterator[Capture]:
    """The file's pages with their bodies as they arrived, up to any cut or damage."""
    from warcio.archiveiterator import ArchiveIterator

    for member in _whole_members(path):
        for record in ArchiveIterator(BytesIO(member)):
            header = record.rec_headers.get_header
            if record.rec_type == "response" and header("Albumcrawl-Request"):
                page = Page.loads(header("Albumcrawl-Request"))
                http = record.http_headers
                headers = [(name.encode(), value.encode()) for name, value in http.headers]
                raw = Raw(int(http.get_statuscode()), headers, record.raw_stream.read())
                seen = datetime.fromisoformat(header("WARC-Date"))
                crawl = header("Albumcrawl-Crawl"), header("Albumcrawl-Pass")
                yield Capture(*crawl, page, seen, raw)


def _whole_members(path: Path) -> Iterator[bytes]:
    """warcio would hand over a cut record as if it were whole, so check each member's end."""
    inflater, parts = zlib.decompressobj(_GZIP), []
    with path.open("rb") as file, suppress(zlib.error):
        while data := file.read(1 << 16):
            while data:
                parts.append(inflater.decompress(data))
                data = inflater.unused_data
                if inflater.eof:
                    yield b"".join(parts)
                    inflater, parts = zlib.decompressobj(_GZIP), []
    if parts:
        logger.warning("%s is cut short. It was read up to the cut.", path)
