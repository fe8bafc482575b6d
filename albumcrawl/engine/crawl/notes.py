"""A spider's notes, kept in Redis so that all workers share them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.frontier.frontier import NoteStep
from albumcrawl.spider import Notes


class SharedNotes(Notes):
    """Calls that come while one is under way go to Redis together, in the next."""

    def __init__(self, crawl: Crawl, call: Callable[..., Awaitable[Any]]) -> None:
        self._crawl, self._call = crawl, call
        self._one_at_a_time = asyncio.Lock()
        self._steps: list[NoteStep] = []
        self._next: asyncio.Task[list[Any]] | None = None

    async def add(self, name: str, values: Iterable[str]) -> int:
        values = list(values)
        return int(await self._ask("sadd", name, values)) if values else 0

    async def members(self, name: str) -> set[str]:
        return set(await self._ask("smembers", name, []))

    async def has(self, name: str, value: str) -> bool:
        return bool(await self._ask("sismember", name, [value]))

    async def _ask(self, *step: Any) -> Any:
        self._next = self._next or asyncio.create_task(self._send())
        position = len(self._steps)
        self._steps.append(step)
        return (await asyncio.shield(self._next))[position]

    async def _send(self) -> Any:
        async with self._one_at_a_time:
            steps, self._steps, self._next = self._steps, [], None
            return await self._call(self._crawl.frontier.notes, steps)
