"""A spider's notes, kept in Redis so that all workers share them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from albumcrawl.engine.frontier.frontier import Frontier, NoteStep
from albumcrawl.spider import Notes


class SharedNotes(Notes):
    """Calls that come while one is under way go to Redis together, in the next."""

    def __init__(self, frontier: Frontier, call: Callable[..., Awaitable[Any]]) -> None:
        self._frontier, self._call = frontier, call
        self._one_at_a_time = asyncio.Lock()
        self._steps: list[NoteStep] = []
        self._next: asyncio.Task[list[Any]] | None = None

    async def add(self, name: str, values: Iterable[str]) -> int:
        values = list(values)
        return int(await self._ask(name, values)) if values else 0

    async def members(self, name: str) -> set[str]:
        return set(await self._ask(name, None))

    async def _ask(self, name: str, values: list[str] | None) -> Any:
        self._next = self._next or asyncio.create_task(self._send())
        position = len(self._steps)
        self._steps.append((name, values))
        return (await asyncio.shield(self._next))[position]

    async def _send(self) -> Any:
        async with self._one_at_a_time:
            steps, self._steps, self._next = self._steps, [], None
            return await self._call(self._frontier.notes, steps)
