"""How often a crawl's pages have given each sign, and so which signs a page should give."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

#: A sign is usual once this many pages have been seen, and this share of them gave it.
MIN_PAGES, USUAL_SHARE = 20, 0.5
#: The lack of a sign is rare if this share of pages give it.
NEARLY_ALL = 0.9
#: Items whose names are data, such as dates, would have no end of fields.
MAX_FIELDS = 100
#: The counts are halved at this many pages, so that a site may change slowly.
MAX_PAGES = 1000


@dataclass(slots=True)
class Coverage:
    filled: int = 0
    total: int = 0
    #: The caller's record of the latest page that gave the sign.
    example: Any = None

    def reaches(self, share: float) -> bool:
        return self.total >= MIN_PAGES and self.filled >= share * self.total


class Expectations:
    """Signs are counted by group: the part of their name before the slash."""

    def __init__(self) -> None:
        self._groups: defaultdict[str, dict[str, Coverage]] = defaultdict(dict)

    def __iter__(self) -> Iterator[tuple[str, Coverage]]:
        for group in self._groups.values():
            yield from group.items()

    def __contains__(self, sign: str) -> bool:
        return sign in self._groups[sign.partition("/")[0]]

    def restore(self, sign: str, coverage: Coverage) -> None:
        self._groups[sign.partition("/")[0]].setdefault(sign, coverage)

    def lacking(self, expected: Collection[str], gave: Collection[str]) -> dict[str, bool]:
        """The usual signs of these groups that are not in `gave`, and whether each lack is rare."""
        return {
            sign: coverage.reaches(NEARLY_ALL)
            for group in expected
            for sign, coverage in self._groups[group].items()
            if sign not in gave and coverage.reaches(USUAL_SHARE)
        }

    def learn(self, group: str, gave: Collection[str], example: Any) -> None:
        """Count a page that gave these signs of the group."""
        known = self._groups[group]
        for sign in gave:
            if sign not in known and len(known) < MAX_FIELDS:  # the pages before it lacked it
                known[sign] = Coverage(total=max((c.total for c in known.values()), default=0))
        for sign, coverage in known.items():
            coverage.total += 1
            if sign in gave:
                coverage.filled += 1
                coverage.example = example or coverage.example
            if coverage.total >= MAX_PAGES:
                coverage.filled, coverage.total = coverage.filled // 2, coverage.total // 2
