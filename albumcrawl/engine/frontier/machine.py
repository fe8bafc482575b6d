"""Workers' names. They say where a worker runs, so that a neighbour can see that it has died."""

import os
import secrets
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil


@cache
def name() -> str:
    """The same for all processes that can see each other's ids, and only for those."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()[:4]
        return f"{socket.gethostname()}-{boot}{Path('/proc/self/ns/pid').stat().st_ino % 2**16:x}"
    return socket.gethostname()


def worker_name() -> str:
    return f"{name()}/{os.getpid()}/{secrets.token_hex(2)}"


def has_died(worker: str) -> bool:
    machine, pid, _ = worker.rsplit("/", 2)
    try:
        return machine == name() and psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
