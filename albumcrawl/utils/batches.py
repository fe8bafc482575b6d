"""Work in batches: long streams a part at a time, and small questions many at a time."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
Answer = TypeVar("Answer")


def chunks(values: Iterable[T], size: int) -> Iterator[list[T]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    values = iter(values)
    while chunk := list(itertools.islice(values, size)):
        yield chunk


class Together(Generic[T, Answer]):
    """Questions that come while one call is under way are asked together, in the next."""

    def __init__(self, call: Callable[[list[T]], Awaitable[Sequence[Answer]]]) -> None:
        """`call` answers some questions, in their order."""
        self._call = call
        self._one_at_a_time = asyncio.Lock()
        self._questions: list[T] = []
        self._next: asyncio.Task[Sequence[Answer]] | None = None

    async def ask(self, question: T) -> Answer:
        self._next = self._next or asyncio.create_task(self._send())
        position = len(self._questions)
        self._questions.append(question)
        return (await asyncio.shield(self._next))[position]

    async def _send(self) -> Sequence[Answer]:
        async with self._one_at_a_time:
            questions, self._questions, self._next = self._questions, [], None
            return await self._call(questions)
