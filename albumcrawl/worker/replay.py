"""Runs a callback outside Scrapy's engine, for the layout alarm and for `scrapy reparse`."""

import inspect
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from scrapy import Request, Spider
from scrapy.http import Response
from scrapy.utils.misc import arg_to_iter

from albumcrawl.links import Links, Refill


class Output(NamedTuple):
    """What a callback gave, by kind."""

    items: list[Any]
    links: list[Links | Request]
    refills: list[Refill]

    @classmethod
    def empty(cls) -> "Output":
        return cls([], [], [])

    def add(self, value: Any) -> None:
        if isinstance(value, Links | Request):
            self.links.append(value)
        elif isinstance(value, Refill):
            self.refills.append(value)
        elif value is not None:
            self.items.append(value)


async def replay(spider: Spider, response: Response) -> tuple[Output, Exception | None]:
    """The output of the response's callback, up to its error if it raised one."""
    assert response.request
    callback, output = response.request.callback or spider.parse, Output.empty()
    try:
        result = callback(response, **response.request.cb_kwargs)
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, AsyncIterator):
            async for value in result:
                output.add(value)
        else:
            for value in arg_to_iter(result):
                output.add(value)
    except Exception as error:
        return output, error
    return output, None
