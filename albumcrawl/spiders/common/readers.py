"""Processes that read the text of files, so that no file can crash, stall or swell the crawl.

Run as a program, this module is one of them. It is sent a path a line, and answers in JSON.
"""

import asyncio
import json
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from pathlib import Path

from albumcrawl.parsers import documents
from albumcrawl.parsers.documents import Reading

#: So many files are read at once, each within so many seconds and bytes.
READERS, MAX_SECONDS, MAX_MEMORY = 2, 30, 2**30
TOO_SLOW = f"reading it takes over {MAX_SECONDS} s"
CRASHED = f"it is broken, or reading it takes over {MAX_MEMORY // 2**30} GB"


class Readers:
    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(READERS)
        self._idle: list[Process] = []

    async def read(self, path: Path) -> Reading:
        """A reader that dies gets a second try, since someone may have killed it."""
        async with self._turns:
            return await self._try(path) or await self._try(path) or Reading(reason=CRASHED)

    async def _try(self, path: Path) -> Reading | None:
        self._idle = [each for each in self._idle if each.returncode is None]
        process = self._idle.pop() if self._idle else await _start()
        try:
            reading = await asyncio.wait_for(_ask(process, path), MAX_SECONDS)
        except TimeoutError:
            await _end(process)
            return Reading(reason=TOO_SLOW)
        if reading:
            self._idle.append(process)
        return reading

    async def close(self) -> None:
        while self._idle:
            await _end(self._idle.pop())


async def _start() -> Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        limit=13 * documents.MAX_CHARACTERS,  # JSON spells a character in up to twelve bytes
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # scrapyd runs us from an egg
        start_new_session=True,  # Ctrl-C is for the crawl, which lets the files in hand be read
    )


async def _ask(process: Process, path: Path) -> Reading | None:
    """None if the process has died."""
    assert process.stdin and process.stdout
    process.stdin.write(f"{json.dumps(str(path))}\n".encode())
    if (answer := await process.stdout.readline()).endswith(b"\n"):
        return Reading(*json.loads(answer))
    await process.wait()
    return None


async def _end(process: Process) -> None:
    if process.returncode is None:
        process.kill()
    await process.wait()


def _serve() -> None:
    """Read files until the crawl is gone. The alarm ends a slow one if the crawl was killed."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(
            resource.RLIMIT_AS, (MAX_MEMORY if hard < 0 else min(MAX_MEMORY, hard), hard)
        )
    alarm = getattr(signal, "alarm", lambda _: None)  # Windows has none
    for line in sys.stdin:
        alarm(MAX_SECONDS + 5)
        path = Path(json.loads(line))
        print(json.dumps(documents.read(path.read_bytes(), path.suffix)), flush=True)
        alarm(0)


if __name__ == "__main__":
    _serve()
