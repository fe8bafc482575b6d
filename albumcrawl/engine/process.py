"""The process that a worker runs in: its command line, its exit status and its limits."""

import asyncio
import ctypes
import logging
import os
import platform
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from albumcrawl.engine import internals
from albumcrawl.errors import Fatal

logger = logging.getLogger(__name__)
T = TypeVar("T")
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def program() -> str:
    """The command that the user typed, for advice that can be pasted."""
    name = "albumcrawl" if Path(sys.argv[0]).stem == "albumcrawl" else "scrapy"
    return f"uv run {name}" if "UV_RUN_RECURSION_DEPTH" in os.environ else name


class Report:
    """Tells of a failure in the log, the stats and the exit status."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._command = crawler, internals.running_command()
        self.final_error: Fatal | None = None

    def tell(self, error: Fatal, is_final: bool = True) -> None:
        logger.error("%s", " ".join(str(error).splitlines()))
        if is_final:
            self.final_error = error
            self._crawler.stats.set_value("albumcrawl/error", str(error))
            self._crawler.stats.set_value("finish_reason", error.reason)
            if self._command:
                self._command.exitcode = error.exit_status


def is_written(path: str | Path) -> bool:
    return Path(path).is_file() and Path(path).stat().st_size > 0


def file_to_replace(settings: BaseSettings) -> str | None:
    """A file with something in it that `-O` names."""
    feeds = settings.getdict("FEEDS").items()
    return next((str(n) for n, feed in feeds if feed.get("overwrite") and is_written(n)), None)


def raise_file_limit() -> None:
    """A crawl of many hosts holds more connections than the usual soft limit allows."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def keep_the_heap_small(has_many_hosts: bool) -> None:
    """Left alone, glibc keeps a heap for each thread, and puts connections' large buffers in it."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_ARENA_MAX, 1)
        if has_many_hosts:  # it costs each read some time
            libc.mallopt(_M_MMAP_THRESHOLD, 128 * 1024)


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
