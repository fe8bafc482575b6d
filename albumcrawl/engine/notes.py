"""A spider's notes, kept in Redis so that all workers share them."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from albumcrawl.engine.frontier.frontier import Frontier
from albumcrawl.spider import Notes


class SharedNotes(Notes):
    def __init__(self, frontier: Frontier, call: Callable[..., Awaitable[Any]]) -> None:
        self._frontier, self._call = frontier, call

    async def add(self, name: str, values: Iterable[str]) -> int:
        values = list(values)
        return int(await self._call(self._frontier.add_notes, name, values)) if values else 0

    async def members(self, name: str) -> set[str]:
        return set(await self._call(self._frontier.notes, name))
