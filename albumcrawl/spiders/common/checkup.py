"""What a spider's `checkup` module gives to `scrapy doctor`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scrapy import Request
from scrapy.http import Response

from albumcrawl.items import is_empty
from albumcrawl.spider import FrontierSpider

Fields = Mapping[str, Any]


@dataclass
class Check:
    """One kind of page, and what must be on it."""

    name: str
    spider: FrontierSpider
    request: Request
    #: Gives the page's record, or its rows. It is the `read` of the folder `cases` in tests/cases.
    read: Callable[[Response], Sequence[Fields]]
    required: Sequence[str]
    cases: str
    #: The test case's `arguments`.
    arguments: Fields = field(default_factory=dict)
    #: Another page of the kind. A field is missing only if that lacks it too.
    other: str | None = None
    #: The spider does without it if robots.txt forbids it, or it is gone.
    is_optional: bool = False
    #: It stands for pages that users name. If it is forbidden, gone or empty, theirs may not be.
    is_a_sample: bool = False

    def missing(self, rows: Sequence[Fields]) -> list[str]:
        """The required fields that most rows lack."""
        return [
            name
            for name in self.required
            if 2 * sum(not is_empty(row.get(name)) for row in rows) < max(1, len(rows))
        ]


#: Makes a check, and returns the page's rows: none unless its verdict is `ok`.
Examine = Callable[[Check], Awaitable[Sequence[Fields]]]
