"""Writes batches of items, and then of their pages' rows. The `write` methods block."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.page import State
from albumcrawl.engine.pages.news import DOUBTFUL_ITEMS
from albumcrawl.engine.pages.visit import Visit
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.storage import copies, items, records, sources
from albumcrawl.engine.storage.archive import Archive, Capture
from albumcrawl.engine.storage.records import STORED, Fate, Result, Write
from albumcrawl.engine.storage.store import Document
from albumcrawl.items import Record, is_empty
from albumcrawl.spider import FrontierSpider

#: The names of a plain item's fields may be data, and endless. No more counts than this are kept.
MAX_COUNTS = 1000
#: Once a spider has given so many names, every stored field is taken for one of its own.
MAX_FIELDS = 500


@dataclass(slots=True, eq=False)
class Entry:
    """An item that waits to be written."""

    item: Any
    write: Write
    visit: Visit | None
    result: Result = Result(Fate.LEFT)  # noqa: RUF009


@dataclass(eq=False)
class Writer:
    crawl: Crawl
    hooks: FrontierSpider
    lifetime: Lifetime
    archive: Archive
    gets_row: Callable[[Visit], bool]
    #: Whether an item that would blank a stored field takes a second answer.
    guards_fields: bool

    def entry(self, item: Any, visit: Visit | None, place: items.Place) -> Entry:
        page, seen = (visit.page, visit.seen) if visit else (None, datetime.now(UTC))
        can_ask_again = page and page.is_repeatable and page.said != DOUBTFUL_ITEMS
        confirmed = not (self.guards_fields and can_ask_again)
        if isinstance(item, Record):  # it is read once it has been reconciled
            write = Write(item.collection, None, {}, seen, item, confirmed=confirmed)
        else:
            fields = items.document(item)
            key = items.key(fields, page, place, visit.output.keys if visit else set())
            write = Write("", key, fields, seen, confirmed=confirmed)
        return Entry(item, write, visit)

    def write_items(self, entries: list[Entry]) -> None:
        """Store the items that the limit has room for, and set each entry's result."""
        run, reconciled = self.lifetime.run, self.hooks.reconcile([each.item for each in entries])
        for entry, item in zip(entries, reconciled, strict=True):
            if isinstance(item, Record):
                write = entry.write._replace(key=item.key, fields=item.document(), record=item)
                entry.item, entry.write = item, write
        self._give_places([entry for entry in entries if not entry.write.record])
        total = run.limit.total
        counted = [entry for entry in entries if entry.write.collection == total.collection]
        with total.writing([entry.write.key for entry in counted]) as beyond:
            left = {entry for entry in counted if entry.write.key in beyond}
            within = (entry for entry in entries if entry not in left)
            wanted = [entry for entry in within if run.limit.admit(entry.item, entry.write.key)]
            results = records.save(self.crawl.store, [entry.write for entry in wanted], run.start)
        for entry, result in zip(wanted, results, strict=True):
            entry.result = result
            if result.fate not in STORED:
                run.limit.withdraw(entry.write.key)
            elif result.fate is not Fate.AGAIN and entry.write.rules.is_data:
                self._count(entry.write, result.fate)
        if orphans := [(entry.write, entry.result) for entry in wanted if not entry.visit]:
            self.hooks.relate(_by_collection(orphans))

    def _give_places(self, entries: list[Entry]) -> None:
        """Settle the collection and the key of items that are no `Record`."""
        claims = [entry.write.key for entry in entries if isinstance(entry.write.key, items.Claim)]
        numbers = iter(self.crawl.frontier.numbers(claims, self.hooks.pass_id) if claims else ())
        for entry in entries:
            if isinstance(key := entry.write.key, items.Claim):
                key = items.numbered(key.name, next(numbers))
            if len(self._fields) < MAX_FIELDS:
                self._fields.update(entry.write.fields)
            entry.write = entry.write._replace(
                collection=self.crawl.collection, key=key, is_spiders=self._is_spiders
            )

    @cached_property
    def _fields(self) -> set[str]:
        return self.crawl.record.counted_fields(self.hooks.name, self.crawl.collection)

    def _is_spiders(self, field: str) -> bool:
        return field in self._fields or len(self._fields) >= MAX_FIELDS

    def _count(self, write: Write, fate: Fate) -> None:
        counts, name = self.lifetime.run.counts, write.collection
        counts.update([f"stored/{name}", f"{fate}/{name}", f"items/{name}"])
        if write.record or len(counts) < MAX_COUNTS:
            for field, value in write.fields.items():
                counts[f"fields/{name}/{field}"] += not is_empty(value)

    def finish(self, visit: Visit) -> None:
        """Complete the page's outcome, archive it, and let go of its body."""
        outcome, results, response = visit.outcome, visit.output.results, visit.response
        left = [result for _, result in results if result.fate not in STORED]
        outcome.items = len(results) - len(left)
        outcome.size = len(response.body) if response else None
        if left and left[0].fate is Fate.REFUSED:
            outcome.state, outcome.reason = State.FAILED, left[0].reason
        elif left:
            outcome.state, outcome.reason = State.SKIPPED, f"not stored: {left[0].reason}"
        if outcome.items and visit.raw and not visit.page.meta.get("dont_archive"):
            crawl = self.crawl.id, self.hooks.pass_id
            self.archive.add(Capture(*crawl, visit.page, visit.seen, visit.raw))
        is_wanted = response and response.request and response.meta.get("conditional")
        if visit.copy and is_wanted and _gave_something(visit) and not left:
            visit.copy = visit.copy._replace(had_items=outcome.items > 0)
        else:
            visit.copy = None
        visit.request = visit.response = visit.raw = visit.error = None
        visit.output.items = []

    def write_rows(self, visits: list[Visit]) -> int:
        """Write the pages' rows. Returns MongoDB's count of writes, or 0 if it has lost some."""
        self.archive.write()
        crawl = self.crawl
        stored = _by_collection(each for visit in visits for each in visit.output.results)
        if not (visits := list(filter(self.gets_row, visits))):
            self.hooks.relate(stored)
            return -1
        rows = [crawl.ledger.row(visit.page, visit.outcome, visit.seen) for visit in visits]
        crawl.ledger.write(rows)
        self.hooks.relate(stored | {"pages": rows})
        self._keep_copies(visits)
        crawl.once.settle(rows)
        crawl.sources.note([_news(visit) for visit in visits if visit.page.source])
        if not (writes := crawl.count_write()):
            crawl.ledger.forget(rows)  # their items may be gone
            copies.forget(crawl.ledger, [visit.page for visit in visits])
        return writes

    def _keep_copies(self, visits: list[Visit]) -> None:
        """A page with a copy may not be read again, so its `once` links must be owed first."""
        self.crawl.once.wanted([link for each in visits if each.copy for link in each.output.links])
        copies.save(self.crawl.ledger, [(each.page, each.copy) for each in visits if each.copy])


def _gave_something(visit: Visit) -> bool:
    outcome = visit.outcome
    is_read = outcome.state in (State.DONE, State.SKIPPED) and not outcome.location
    return is_read and bool(visit.output.leads_on or outcome.items)


def _news(visit: Visit) -> sources.News:
    """What a page says of the source that led to it."""
    outcome, is_seed = visit.outcome, visit.page.is_seed
    gave = is_seed and _gave_something(visit)
    is_bad = is_seed and outcome.state is not State.DONE and not gave
    return sources.News(
        visit.page.source,
        visit.seen,
        error=outcome.reason if is_bad else None,
        gave_rows=gave and visit.output.has_content,
        gave_links=gave,
        is_new=any(result.fate is Fate.NEW for _, result in visit.output.results),
    )


def _by_collection(results: Iterable[tuple[Write, Result]]) -> dict[str, Sequence[Document]]:
    stored: dict[str, list[Document]] = {}
    for write, result in results:
        if result.fate in STORED:
            stored.setdefault(write.collection, []).append(write.fields | {"_id": write.key})
    return dict(stored)
