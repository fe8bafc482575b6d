"""Pages that are fetched once for all crawls, such as the story behind a list's row.

The list may have moved on by the next pass. So such a page is owed from the moment that it is
queued, in the collection `owed`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from albumcrawl.engine.page import Page
from albumcrawl.engine.storage.ledger import MAX_PASSES, Ledger
from albumcrawl.engine.storage.store import Document
from albumcrawl.items import identity

MAX_REDIRECTS = 10
_FIELDS = "once", "leads_to", "crawl", "pass", "state", "status", "items", "passes", "last_seen"


class Once:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.store = ledger, ledger.store

    def wanted(self, pages: Sequence[Page], are_owed: bool = False) -> list[Page]:
        """`pages` less the `once` ones that need no fetch. The others are now owed.

        If they `are_owed` already, their own rows do not count: a worker may have died after it
        wrote one, and before the spider had related the page's records.
        """
        if not (names := {identity(page.url) for page in pages if page.meta.get("once")}):
            return list(pages)
        rows, wanted = self._rows(names), []
        trusted = _without(rows, set(map(self.ledger.key, pages))) if are_owed else rows
        for page in pages:
            if not page.meta.get("once") or page.force:
                wanted.append(page)
            elif not self._is_settled(page, trusted):
                ours = filter(self._is_ours, _counting(page, rows[identity(page.url)]))
                passes = max((row.get("passes", 0) for row in ours), default=0)
                wanted.append(replace(page, passes=passes))
        owed = (
            ({"_id": self.ledger.key(page)}, {"$set": self._debt(request)})
            for page in wanted
            if page.meta.get("once") and not page.origin and (request := page.for_storage())
        )
        self.store.update("owed", owed, upsert=True)
        return wanted

    def _debt(self, request: str) -> Document:
        return {"crawl": self.ledger.crawl_id, "request": request}

    def _is_ours(self, row: Document) -> bool:
        return bool(row["crawl"] == self.ledger.crawl_id)

    def _rows(self, names: Iterable[str]) -> dict[str, list[Document]]:
        """What any crawl knows of these pages, and of those that they redirect to."""
        rows: dict[str, list[Document]] = {}
        while asked := [name for name in names if name not in rows]:
            rows |= {name: [] for name in asked}
            found = list(self.store.find("pages", {"once": {"$in": asked}}, _FIELDS))
            for row in found:
                rows[row["once"]].append(row)
            names = {row["leads_to"] for row in found if row["leads_to"]}
        return rows

    def _is_settled(self, page: Page, rows: dict[str, list[Document]]) -> bool:
        """Whether any crawl has the page's item, or this one has asked often enough."""
        name = identity(page.url)
        names = {name}
        for _ in range(MAX_REDIRECTS):
            known = _counting(page, [row for each in names for row in rows[each]])
            if any(row["items"] and "passes" not in row for row in known):
                return True
            if not (names := {row["leads_to"] for row in known if row["leads_to"]}):
                break
        if page.origin:
            return False  # it answers for the page that led to it
        for row in filter(self._is_ours, _counting(page, rows[name])):
            if row["leads_to"] == name or row["status"] is None:
                return False  # it went on to https, say, or never answered
            if "passes" in row:
                return bool(row["passes"] >= MAX_PASSES or row["pass"] == self.ledger.pass_id)
            return bool(row["state"] != "failed" and not row["leads_to"])
        return False

    def close_settled(self, pages: Sequence[Page]) -> list[Page]:
        """Of these open pages, return those that are still wanted, and close the others' rows."""
        rows = self._rows({identity(page.url) for page in pages if page.meta.get("once")})
        wanted, closed = [], []
        for page in pages:
            if page.meta.get("once") and self._is_settled(page, rows):
                closed.append(({"_id": self.ledger.key(page)}, {"$set": {"passes": MAX_PASSES}}))
            else:
                wanted.append(page)
        self.store.update("pages", closed)
        return wanted

    def owed(self) -> Iterator[Page]:
        """The pages that were queued and have no row yet."""
        for debt in self.store.find("owed", {"crawl": self.ledger.crawl_id}, batch_size=1000):
            yield Page.loads(debt["request"])

    def settle(self, rows: Sequence[Document]) -> None:
        """Note that these rows were written, so that their pages are no longer owed."""
        if keys := [row["_id"] for row in rows if "once" in row]:
            self.store.delete("owed", {"_id": {"$in": keys}})


def _without(rows: dict[str, list[Document]], keys: set[str]) -> dict[str, list[Document]]:
    return {name: [row for row in found if row["_id"] not in keys] for name, found in rows.items()}


def _counting(page: Page, rows: list[Document]) -> list[Document]:
    """The rows that are recent enough for this page."""
    if not (since := page.meta.get("since")):
        return rows
    return [row for row in rows if row["last_seen"] >= datetime.fromisoformat(since)]
