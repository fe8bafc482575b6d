"""What good news looks like. A sign is one thing that a page gave.

| Sign | The page gave |
|---|---|
| `any` | an item or a link |
| `pages/KIND` | the same, and is of that kind |
| `rows/KIND` | an item |
| `COLLECTION/FIELD` | an item with that field filled |
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from itemadapter import ItemAdapter

from albumcrawl.engine.page import Page
from albumcrawl.engine.visit import Visit
from albumcrawl.errors import NoItem, Skipped
from albumcrawl.items import Record, is_empty

ANY = "any"
#: A sign is expected once this many pages have been seen, and this share of them gave it.
MIN_PAGES, USUAL_SHARE = 20, 0.5
#: Items whose names are data, such as dates, would have no end of fields.
MAX_FIELDS = 100


@dataclass(slots=True)
class Coverage:
    filled: int = 0
    total: int = 0
    #: The latest page that gave the sign.
    example: Page | None = None

    def is_usual(self, min_pages: int = MIN_PAGES) -> bool:
        return self.total >= min_pages and self.filled >= USUAL_SHARE * self.total


def is_about_a_field(sign: str) -> bool:
    return sign != ANY and not sign.startswith(("pages/", "rows/"))


def group_of(item: Any, page: Page) -> str:
    """Items of one group are expected to have the same fields."""
    return item.collection if isinstance(item, Record) else f"{page.kind} items"


def of(visit: Visit, with_fields: bool) -> set[str]:
    """The signs that a page gave."""
    page, error = visit.page, visit.error
    is_read = not visit.trouble and (error is None or isinstance(error, Skipped))
    # Every address may redirect to one page, such as a notice with the site's menu.
    if not is_read or not (visit.items or (visit.leads_on and not page.via)):
        return set()
    signs = {ANY, f"pages/{page.kind}"}
    if visit.items:
        signs.add(f"rows/{page.kind}")
    for item in visit.items if with_fields else ():
        group = group_of(item, page)
        if isinstance(item, Record):  # its merged fields come from us, and not from the page
            fields, ours = item.document(), (*item.accumulated, *item.kept)
        else:
            fields, ours = dict(ItemAdapter(item)) if ItemAdapter.is_item(item) else {}, ()
        filled = [name for name, value in fields.items() if not is_empty(value)]
        signs.update([f"{group}/{name}" for name in filled if name not in ours])
    return signs


class Expectations:
    """How often this crawl's pages have given each sign."""

    def __init__(self, are_pages_alike: bool) -> None:
        #: Not so for a spider that roams, whose one callback reads lists, feeds and articles.
        self.are_pages_alike = are_pages_alike
        self._known: dict[str, Coverage] = {}
        #: The known signs, by the part before their slash.
        self._groups: defaultdict[str, set[str]] = defaultdict(set)

    def load(self, stored: dict[str, list[Any]]) -> None:
        for sign, (filled, total, example) in stored.items():
            self._known.setdefault(sign, Coverage(filled, total, example and Page.loads(example)))
            self._groups[sign.partition("/")[0]].add(sign)

    def dump(self) -> dict[str, list[Any]]:
        return {
            sign: [known.filled, known.total, known.example and known.example.for_storage()]
            for sign, known in self._known.items()
        }

    def __getitem__(self, sign: str) -> Coverage:
        return self._known.get(sign) or Coverage()

    def _expected(self, visit: Visit) -> set[str]:
        kind, groups = visit.page.kind, {group_of(item, visit.page) for item in visit.items}
        return {f"pages/{kind}", f"rows/{kind}"}.union(*(self._groups[each] for each in groups))

    def lacking(self, visit: Visit, with_fields: bool) -> Collection[str]:
        """The signs that a page should have given, and did not."""
        kind, signs = visit.page.kind, visit.signs
        if not signs and not (visit.leads_on and visit.error is None and not visit.trouble):
            if self[f"pages/{kind}"].filled:
                return [f"pages/{kind}"]
            # Some callbacks never give anything.
            return [ANY] if visit.error or visit.outcome.location else []
        if not visit.items:
            is_usual = self.are_pages_alike and self[f"rows/{kind}"].is_usual(3)
            return [f"rows/{kind}"] if is_usual or isinstance(visit.error, NoItem) else []
        absent = self._expected(visit) - signs if with_fields else ()
        return [sign for sign in absent if self[sign].is_usual()]

    def learn(self, visit: Visit) -> None:
        """Count a page that was stored."""
        signs, example = visit.signs, visit.page if visit.page.is_repeatable else None
        for sign in (signs | self._expected(visit)) - {ANY}:
            if known := self._known.get(sign) or self._begin(sign):
                known.total += 1
                if sign in signs:
                    known.filled += 1
                    known.example = example or known.example
                if known.total >= 1000:  # forget slowly
                    known.filled, known.total = known.filled // 2, known.total // 2

    def _begin(self, sign: str) -> Coverage | None:
        """A new field was lacking on the pages before."""
        group = self._groups[sign.partition("/")[0]]
        if len(group) >= MAX_FIELDS:
            return None
        pages = max((self[each].total for each in group), default=1) - 1
        group.add(sign)
        return self._known.setdefault(sign, Coverage(total=pages if is_about_a_field(sign) else 0))
