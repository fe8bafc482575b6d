"""Small dealings with the operating system: the command line, files, limits and threads."""

import asyncio
import ctypes
import os
import platform
import re
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from scrapy.settings import BaseSettings

from albumcrawl.redact import without_secrets

T = TypeVar("T")
_M_MMAP_THRESHOLD = -3


def program() -> str:
    """The command that the user typed, for advice that can be pasted."""
    name = "albumcrawl" if Path(sys.argv[0]).stem == "albumcrawl" else "scrapy"
    return f"uv run {name}" if "UV_RUN_RECURSION_DEPTH" in os.environ else name


def is_written(path: str | Path) -> bool:
    return Path(path).is_file() and Path(path).stat().st_size > 0


def file_to_replace(settings: BaseSettings) -> str | None:
    """A file with something in it that `-O` names."""
    feeds = settings.getdict("FEEDS").items()
    return next((str(n) for n, feed in feeds if feed.get("overwrite") and is_written(n)), None)


def feed_to_replace(settings: BaseSettings) -> str | None:
    """A feed that is of no use in parts: it is written anew, or uploaded at the end of a run."""
    for name, feed in settings.getdict("FEEDS").items():
        if feed.get("overwrite") or re.match(r"(?!file:)\w+://", str(name)):
            return without_secrets(str(name))
    return None


def raise_file_limit() -> None:
    """A crawl of many hosts holds more connections than the usual soft limit allows."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def keep_large_buffers_off_the_heap() -> None:
    """Have glibc map large buffers apart, so that their memory is returned when they are freed.

    A crawl of many hosts opens and closes TLS connections, each with such a buffer. Without this
    it needs a fifth more memory. A crawl of one host gains nothing, and pays on each read.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 128 * 1024)


async def in_daemon_thread(function: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but the process can exit without waiting for it."""
    future = Future[T]()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)
