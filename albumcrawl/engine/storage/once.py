"""Pages that are fetched once for all crawls, such as the story behind a list's row.

The list may have moved on by the next pass. So such a page is owed from the moment that it is
queued, in the collection `owed`, and one that gave no item is asked for on a few more passes.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from albumcrawl.engine.page import Page
from albumcrawl.engine.storage.ledger import Ledger
from albumcrawl.engine.storage.store import Document
from albumcrawl.items import identity

#: The first pass, and three more.
MAX_PASSES = 4
MAX_REDIRECTS = 10


class Once:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.store = ledger, ledger.store

    def wanted(self, pages: Sequence[Page]) -> list[Page]:
        """`pages` less the `once` ones that need no fetch. The others are now owed."""
        once = {identity(page.url): page for page in reversed(pages) if page.meta.get("once")}
        if not once:
            return list(pages)
        rows, wanted = self._rows(once), []
        for page in pages:
            if not page.meta.get("once") or page.force:
                wanted.append(page)
            elif once[name := identity(page.url)] is page and not self._is_settled(name, rows):
                passes = [row.get("passes", 0) for row in rows.get(name, ()) if self._is_ours(row)]
                wanted.append(replace(page, passes=max(passes, default=0)))
        owed = (
            ({"_id": self.ledger.key(page)}, {"$set": self._debt(request)})
            for page in wanted
            if page.meta.get("once") and (request := page.for_storage())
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
        fields = ["once", "leads_to", "crawl", "pass", "state", "status", "items", "passes"]
        while asked := [name for name in names if name not in rows]:
            rows |= {name: [] for name in asked}
            found = list(self.store.find("pages", {"once": {"$in": asked}}, fields))
            for row in found:
                rows[row["once"]].append(row)
            names = {row["leads_to"] for row in found if row["leads_to"]}
        return rows

    def _is_settled(self, name: str, rows: dict[str, list[Document]]) -> bool:
        names = {name}
        for _ in range(MAX_REDIRECTS):
            if any(row["items"] for each in names for row in rows[each]):
                return True
            names = {row["leads_to"] for each in names for row in rows[each] if row["leads_to"]}
        for row in filter(self._is_ours, rows[name]):
            if row["leads_to"] == name or row["status"] is None:
                return False  # it went on to https, say, or never answered
            if "passes" in row:
                return bool(row["passes"] >= MAX_PASSES or row["pass"] == self.ledger.pass_id)
            return bool(row["state"] != "failed" and not row["leads_to"])
        return False

    def due(self) -> Iterator[Page]:
        """What a new pass asks for even if no list names it. `wanted` has the last word."""
        owed = list(self.store.find("owed", {"crawl": self.ledger.crawl_id}))
        rows = self.ledger.rows({"passes": {"$lt": MAX_PASSES}}, ["request"])
        yield from (Page.loads(row["request"]) for row in [*owed, *rows] if row["request"])

    def settle(self, rows: Sequence[Document]) -> None:
        """These rows were written, so their pages are no longer owed."""
        if keys := [row["_id"] for row in rows if "once" in row]:
            self.store.delete("owed", {"_id": {"$in": keys}})
