"""The layout alarm: stop when a site has changed, before the change reaches any record."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from scrapy.http import Response

from albumcrawl.errors import Fatal, Gone, Skipped
from albumcrawl.items import is_empty
from albumcrawl.page import Page
from albumcrawl.storage.records import Write
from albumcrawl.worker.replay import replay
from albumcrawl.worker.visit import Visit
from albumcrawl.worker.worker import Worker

#: A field is expected once this many pages have been seen, and this share had it.
MIN_PAGES, USUAL_SHARE = 20, 0.9
#: Pages in a row without it that call for a check; fewer when no more pages are coming.
STREAK, SHORT_STREAK = 10, 3
SAMPLES = 3


@dataclass(slots=True)
class Coverage:
    filled: int = 0
    total: int = 0
    #: The latest page that had the field.
    witness: Page | None = None
    #: The pages in a row, up to now, that lacked it.
    streak: list[Page] = field(default_factory=list)

    @property
    def usual(self) -> bool:
        return self.total >= MIN_PAGES and self.filled >= USUAL_SHARE * self.total


@dataclass(eq=False)
class Held:
    visit: Visit
    response: Response
    writes: list[Write]
    missing: set[str]
    #: Only a page leased after this one shows that the field was still there afterwards.
    last_lease_id: int
    verdict: asyncio.Future[bool] = field(default_factory=asyncio.Future)


class LayoutAlarm:
    """Holds back a page that lacks a usual field until it is known to be merely sparse.

    A later page with the field shows that. After a streak without it, a page that had the field
    is fetched again: if that has lost it too, the layout has changed.
    """

    def __init__(self, worker: Worker) -> None:
        self.worker, self.spider = worker, worker.spider
        self._enabled = self.spider.watch_layout and worker.config.LAYOUT_ALARM
        self._fields: dict[str, Coverage] = {}
        self._loaded = False
        self._held: list[Held] = []
        self._watcher: asyncio.Task[None] | None = None
        #: How many of this run's records filled each field, and how many there were.
        self.counts: Counter[str] = Counter()

    def learned(self) -> dict[str, Any] | None:
        """What to keep for the next run."""
        if not self._loaded:
            return None
        return {
            name: [known.filled, known.total, known.witness and known.witness.for_storage()]
            for name, known in self._fields.items()
        }

    async def _load(self) -> None:
        crawl = await self.worker.call(self.worker.session.crawl.load) or {}
        if not self._loaded:
            for name, (filled, total, witness) in crawl.get("layout", {}).items():
                self._fields[name] = Coverage(filled, total, witness and Page.loads(witness))
            self._loaded = True

    async def review(self, visit: Visit, response: Response, items: Sequence[Any]) -> bool:
        """Whether the page may be stored. If not, it must stay pending."""
        if not self._loaded:
            await self._load()
        writes = [Write.of(item, self.spider.name) for item in items]
        signs = self._signs(visit.page, writes, visit.error)
        missing = set()
        for name, filled in signs.items():
            known = self._fields.get(name) or self._fields.setdefault(name, Coverage())
            if filled:
                known.witness = visit.page
                known.streak.clear()
            elif self._enabled and (known.usual or name.startswith("pages/")):
                known.streak.append(visit.page)
                missing.add(name)
        for held in list(self._held):
            if visit.lease.id > held.last_lease_id:
                self._clear(held, {name for name in held.missing if signs.get(name)})
        if missing and not await self._hold(visit, response, writes, missing):
            return False
        self._count(signs, writes)
        return True

    def _signs(
        self, page: Page, writes: Sequence[Write], error: BaseException | None
    ) -> dict[str, bool]:
        """Which fields the page filled. Under `pages/`, whether it could be parsed at all,
        and under `rows/`, whether it gave any item."""
        signs: dict[str, bool] = {}
        for write in writes:
            for name, value in write.fields.items():
                if name not in write.rules.accumulated:  # those come from us, not from the page
                    name = f"{write.collection}/{name}"
                    signs[name] = not is_empty(value) or signs.get(name, False)
        if page.host in self.spider.own_hosts and not isinstance(error, Gone | Skipped):
            signs[f"pages/{page.callback or 'parse'}"] = error is None
            if error is None:
                signs[f"rows/{page.callback or 'parse'}"] = bool(writes)
        return signs

    def _count(self, signs: dict[str, bool], writes: Sequence[Write]) -> None:
        for name, filled in signs.items():
            known = self._fields[name]
            known.filled += filled
            known.total += 1
            if known.total >= 1000:  # forget slowly
                known.filled, known.total = known.filled // 2, known.total // 2
        for write in writes:
            self.counts[f"items/{write.collection}"] += 1
            for name, value in write.fields.items():
                self.counts[f"fields/{write.collection}/{name}"] += not is_empty(value)

    async def _hold(
        self, visit: Visit, response: Response, writes: list[Write], missing: set[str]
    ) -> bool:
        held = Held(visit, response, writes, missing, self.worker.last_lease_id)
        self._held.append(held)
        self.worker.release(visit)
        self.worker.parked.add(visit)
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self.worker.guarded(self._watch()))
        return await held.verdict

    def _clear(self, held: Held, names: set[str]) -> None:
        held.missing -= names
        if not held.missing:
            self._decide(held, True)

    def _decide(self, held: Held, accepted: bool) -> None:
        self._held.remove(held)
        held.verdict.set_result(accepted)

    async def _watch(self) -> None:
        try:
            while self._held and not self.worker.stopping:
                for name in sorted({name for held in self._held for name in held.missing}):
                    await self._judge(name)
                await asyncio.sleep(0.02)
        finally:
            for held in list(self._held):
                self._decide(held, False)

    async def _judge(self, name: str) -> None:
        known, waiting = self._fields[name], [h for h in self._held if name in h.missing]
        if not waiting or self.worker.stopping:
            return
        if len(known.streak) < STREAK and not self.worker.starved:
            return
        suspicious = len(known.streak) >= SHORT_STREAK or (
            known.streak and await self.worker.call(self._would_blank, name, waiting)
        )
        changed = (
            await self._has_changed(name, known.witness, waiting[-1].visit) if suspicious else False
        )
        if changed:
            await self._sound(name, known, waiting)
            return
        if suspicious:
            known.streak.clear()
        for held in waiting:
            if held in self._held and changed is None:
                self._decide(held, False)
            elif held in self._held:
                self._clear(held, {name})

    def _would_blank(self, name: str, waiting: list[Held]) -> bool:
        collection, _, field_name = name.partition("/")
        keys = [
            w.key
            for held in waiting
            for w in held.writes
            if w.collection == collection and not w.rules.partial
        ]
        query = {"_id": {"$in": keys}, field_name: {"$nin": [None, "", []]}}
        return bool(keys) and self.worker.session.store.count(collection, query) > 0

    async def _has_changed(self, name: str, witness: Page | None, beside: Visit) -> bool | None:
        """Fetch the witness again. None if it cannot be had just now."""
        if witness is None:
            return name.startswith("pages/")
        request = witness.request(self.spider)
        request.meta["dont_redirect"] = True
        try:
            response = await self.worker.fetch_aside(request, beside)
        except Exception:
            return None
        if response.status != 200:
            return False if response.status in (301, 302, 404, 410) else None
        output, error = await replay(self.spider, response)
        writes = [Write.of(item, self.spider.name) for item in output.items]
        gone = isinstance(error, Gone | Skipped)
        return not gone and not self._signs(witness, writes, error).get(name)

    async def _sound(self, name: str, known: Coverage, waiting: list[Held]) -> None:
        folder = self.worker.config.ALBUMCRAWL_HOME / "samples"
        folder /= f"{self.spider.name}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
        await asyncio.to_thread(_keep_samples, folder, [h.response for h in waiting[-SAMPLES:]])
        # The first pages of the streak may have been stored while nothing else was in sight.
        held_pages = [held.visit.page for held in self._held]
        if stored := [page for page in known.streak if page not in held_pages]:
            await self.worker.call(self.worker.session.reopen, stored)
        collection, _, field_name = name.partition("/")
        what = {
            "pages": f"pages have stopped parsing ({waiting[-1].visit.outcome.reason})",
            "rows": "lists that had rows have none",
        }.get(collection, f"the field '{field_name}' has vanished from {collection}")
        self.worker.fail(
            Fatal(
                f"The site's layout has changed: {what}. Those pages are still pending. "
                f"Samples are in {folder}.",
                "layout_changed",
            )
        )


def _keep_samples(folder: Path, responses: list[Response]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, response in enumerate(responses, 1):
        (folder / f"{number}.html").write_bytes(response.body)
    lines = (f"{number}.html\t{response.url}\n" for number, response in enumerate(responses, 1))
    (folder / "urls.tsv").write_text("".join(lines))
