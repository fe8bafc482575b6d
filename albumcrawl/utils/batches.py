"""Long streams, a part at a time."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def chunks(values: Iterable[T], size: int) -> Iterator[list[T]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    values = iter(values)
    while chunk := list(itertools.islice(values, size)):
        yield chunk
