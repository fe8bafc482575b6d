"""A private mongod and redis-server for people who have none. They listen on sockets only."""

import hashlib
import os
import re
import socket
import stat
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import psutil
from filelock import FileLock

from albumcrawl.engine.servers import conda
from albumcrawl.errors import Fatal

START_SECONDS = 300  # recovery after a crash can take a while


class Server(NamedTuple):
    setting: str
    package: str
    #: Data files open only in the series that wrote them, or the next.
    series: str
    program: str
    #: The program's arguments for a data folder and a socket.
    arguments: Callable[[Path, Path], list[str | Path]]
    uri: Callable[[Path], str]
    #: Sent to the socket, with the start of the answer that means "ready".
    greeting: tuple[bytes, bytes] = (b"", b"")


SERVERS = {
    # MongoDB 8 is reported to crash on Linux 6.19 to 7.0.13.
    "mongodb": Server(
        "MONGO_URI", "mongodb", "7.0", "mongod",
        lambda data, sock: [
            "--dbpath", data, "--bind_ip", sock, "--nounixsocket", "--quiet",
            "--wiredTigerCacheSizeGB", "1",
            "--setParameter", "diagnosticDataCollectionEnabled=false",
        ],
        lambda sock: f"mongodb://{quote(str(sock), safe='')}",
    ),
    "redis": Server(
        "REDIS_URL", "redis-server", "8", "redis-server",
        lambda data, sock: [
            "--dir", data, "--port", "0", "--unixsocket", sock, "--set-proc-title", "no",
            "--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction",
        ],
        lambda sock: f"unix://{sock}",
        (b"PING\r\n", b"+PONG"),
    ),
}  # fmt: skip


def start(name: str, home: Path, channel: str = "conda-forge") -> str:
    """The URI of the server `name` under `home`, installed from `channel` and started if need be.

    It blocks, so call it from a thread that runs no event loop.
    """
    server = SERVERS[name]
    if sys.platform == "win32":
        raise Fatal(f"No private servers on Windows: use WSL, Docker, or set {server.setting}.")
    try:
        sock = _socket(name, home)
        if not _ready(server, sock):
            with FileLock(home / f"{name}.lock"):
                if not _ready(server, sock):
                    _launch(name, home, sock, channel)
    except OSError as error:
        raise Fatal(f"Cannot start {name} in {home}: {error}.") from None
    return server.uri(sock)


def stop(name: str, home: Path) -> bool:
    """Shut the server down cleanly. False if it was not running."""
    process = running(name, home)
    if process is None:
        return False
    with suppress(psutil.NoSuchProcess):
        process.terminate()
    while running(name, home) == process:
        time.sleep(0.02)
    return True


def running(name: str, home: Path) -> psutil.Process | None:
    with suppress(OSError, ValueError, psutil.Error):
        process = psutil.Process(int((home / f"{name}.pid").read_text()))
        # After a reboot the number may be another program's.
        if str(home.resolve() / name) in process.cmdline():
            return process
    return None


def _socket(name: str, home: Path) -> Path:
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder = home.resolve() / "run"
    # A socket's path holds about 100 bytes, and Mongo clients mangle unusual characters in it.
    if not re.fullmatch(r"[a-z0-9_./-]{1,85}", str(folder)):
        digest = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
        folder = Path(f"/tmp/albumcrawl-{os.getuid()}-{digest}")
    folder.mkdir(exist_ok=True, mode=0o700)
    found = folder.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
        raise Fatal(f"{folder} must be a folder that only you can open. Remove it and try again.")
    return folder / f"{name}.sock"


def _ready(server: Server, sock: Path) -> bool:
    question, answer = server.greeting
    with socket.socket(socket.AF_UNIX) as connection, suppress(OSError):
        connection.settimeout(5)
        connection.connect(str(sock))
        connection.sendall(question)
        return not answer or connection.recv(64).startswith(answer)
    return False


def _launch(name: str, home: Path, sock: Path, channel: str) -> None:
    server, data, log = SERVERS[name], home.resolve() / name, home / f"{name}.log"
    version = home / f"{name}.version"
    if version.exists() and (series := version.read_text().strip()) != server.series:
        raise Fatal(f"{data} was written by {name} {series}; this release runs {server.series}.")
    if not sock.exists():
        stop(name, home)  # its socket may have been swept out of /tmp
    child = None
    if not running(name, home):
        otherwise = f"set {server.setting} to a server of your own"
        prefix = conda.install(server.package, server.series, otherwise, channel)
        data.mkdir(exist_ok=True, mode=0o700)
        version.write_text(f"{server.series}\n")
        sock.unlink(missing_ok=True)
        with log.open("wb") as output:
            child = subprocess.Popen(
                [prefix / "bin" / server.program, *server.arguments(data, sock)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=data,
                start_new_session=True,
            )
        (home / f"{name}.pid").write_text(str(child.pid))
    deadline = time.monotonic() + START_SECONDS
    while not _ready(server, sock):
        alive = child.poll() is None if child else running(name, home)
        if not alive or time.monotonic() > deadline:
            raise Fatal(f"The private {name} did not start. Its log is {log}.")
        time.sleep(0.02)
