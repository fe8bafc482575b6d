"""The `copies` collection: the last good answer of each `conditional` page, for a 304."""

import zlib
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from albumcrawl.engine.page import Page
from albumcrawl.engine.storage.archive import Raw
from albumcrawl.engine.storage.ledger import Ledger
from albumcrawl.engine.storage.store import Document

#: Compressed. A larger page is fetched whole each time.
MAX_BYTES = 8 * 2**20
#: Some servers answer 304 to any condition. So once a copy is this old, none is sent.
TRUSTED = timedelta(days=1)


class Copy(NamedTuple):
    #: The headers that ask whether it has changed.
    conditions: dict[str, str]
    raw: Raw


def load(ledger: Ledger, page: Page) -> Copy | None:
    query = {"_id": ledger.key(page), "at": {"$gt": datetime.now(UTC) - TRUSTED}}
    for found in ledger.store.find("copies", query):
        headers = [(name, value) for name, value in found["headers"]]
        return Copy(found["conditions"], Raw(200, headers, zlib.decompress(found["body"])))
    return None


def save(ledger: Ledger, copies: Sequence[tuple[Page, Copy]]) -> None:
    changes = []
    for page, (conditions, raw) in copies:
        if len(body := zlib.compress(raw.body, 1)) <= MAX_BYTES:
            fields: Document = {"conditions": conditions, "headers": raw.headers, "body": body}
            fields |= {"crawl": ledger.crawl_id, "at": datetime.now(UTC)}
            changes.append(({"_id": ledger.key(page)}, {"$set": fields}))
    ledger.store.update("copies", changes, upsert=True)
