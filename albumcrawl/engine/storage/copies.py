"""The `copies` collection: the last good answer of each `conditional` page."""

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
#: Some servers answer 304 to any condition. So once a copy is this old, it is not used.
TRUSTED = timedelta(days=1)


class Copy(NamedTuple):
    #: The headers that ask whether it has changed. With none, its body need not be kept.
    conditions: dict[str, str]
    raw: Raw
    #: When it was asked for.
    at: datetime
    #: Digests of its body, and of the callback that read it, with its arguments.
    digest: bytes = b""
    reader: str = ""
    had_items: bool = False


def load(ledger: Ledger, page: Page) -> Copy | None:
    query = {"_id": ledger.key(page), "at": {"$gt": datetime.now(UTC) - TRUSTED}}
    for found in ledger.store.find("copies", query):
        headers = [(name, value) for name, value in found["headers"]]
        raw = Raw(200, headers, zlib.decompress(found["body"]))
        return Copy(raw=raw, **{name: found[name] for name in Copy._fields if name in found})
    return None


def save(ledger: Ledger, copies: Sequence[tuple[Page, Copy]]) -> None:
    changes = []
    for page, copy in copies:
        fields: Document = copy._asdict() | {"crawl": ledger.crawl_id}
        raw = fields.pop("raw")
        if len(body := zlib.compress(raw.body if copy.conditions else b"", 1)) <= MAX_BYTES:
            fields |= {"headers": raw.headers, "body": body}
            changes.append(({"_id": ledger.key(page)}, {"$set": fields}))
    ledger.store.update("copies", changes, upsert=True)


def forget(ledger: Ledger, pages: Sequence[Page]) -> None:
    ledger.store.delete("copies", {"_id": {"$in": list(map(ledger.key, pages))}})
