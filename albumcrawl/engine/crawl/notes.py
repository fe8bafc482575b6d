"""A spider's notes, kept in Redis so that all workers share them."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.frontier.frontier import NoteStep
from albumcrawl.spider import Notes
from albumcrawl.utils.batches import Together


class SharedNotes(Notes):
    def __init__(self, crawl: Crawl, call: Callable[..., Awaitable[Any]]) -> None:
        self._steps = Together[NoteStep, Any](lambda steps: call(crawl.frontier.notes, steps))

    async def add(self, name: str, values: Iterable[str]) -> int:
        values = list(values)
        return int(await self._steps.ask(("sadd", name, values))) if values else 0

    async def members(self, name: str) -> set[str]:
        return set(await self._steps.ask(("smembers", name, [])))

    async def has(self, name: str, value: str) -> bool:
        return bool(await self._steps.ask(("sismember", name, [value])))
