"""A list's entry, as it is stored."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from albumcrawl.items import digest
from albumcrawl.spiders.common.items import Mention


@dataclass(kw_only=True)
class Ranking(Mention):
    collection = "rankings"
    indexes = (["target", "snapshot"], ["snapshot", "category", "rank"])
    tags = {"categories": "category"}

    category: str
    board: str | None
    period: str | None
    rank: int
    count: int | None = None
    count_kind: Literal["clicks", "comments"] | None = None
    #: The heading of the count's column.
    count_column: str | None = None
    source: str | None = None
    published: datetime | None = None

    @property
    def key(self) -> str:
        return digest(self.snapshot, self.category, self.board, self.period, self.rank, self.url)
