"""Writes a batch of visited pages: first their items, and only then their rows in the ledger."""

import itertools
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from albumcrawl.errors import Fatal
from albumcrawl.page import Page
from albumcrawl.storage import records, relations
from albumcrawl.storage.ledger import Ledger, Outcome
from albumcrawl.storage.records import Write


class Entry(NamedTuple):
    page: Page
    seen: datetime
    writes: list[Write]
    #: None if the page stays pending.
    outcome: Outcome | None


def write(ledger: Ledger, entries: Sequence[Entry]) -> list[list[Write]]:
    """Returns what each page stored. A refused item fails its page, and only that one."""
    refused = records.save(ledger.store, [(w, e.seen) for e in entries for w in e.writes])
    stored, rows, position = [], [], 0
    for page, seen, writes, outcome in entries:
        reasons = [refused.get(position + offset) for offset in range(len(writes))]
        position += len(writes)
        stored.append([write for write, why in zip(writes, reasons, strict=True) if not why])
        if outcome:
            outcome.items = len(stored[-1])
            if why := next(filter(None, reasons), None):
                outcome.state, outcome.reason = "failed", why
            rows.append((ledger.row(page, outcome), seen))
    for why in records.save(ledger.store, rows).values():
        raise Fatal(f"The `pages` collection cannot be written. {why}")
    relations.update(ledger.store, [*itertools.chain(*stored), *(row for row, _ in rows)])
    return stored
