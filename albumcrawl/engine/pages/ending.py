"""The end of every page: it is pending again, or its items are stored and it gets its row."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider

from albumcrawl.engine.doubt.answers import Accept, AskAgain
from albumcrawl.engine.page import Page, State
from albumcrawl.engine.pages.delivery import Delivery
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.judge import Verdict
from albumcrawl.engine.pages.pipeline import MongoPipeline
from albumcrawl.engine.pages.visit import Visit
from albumcrawl.engine.process import internals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.storage.ledger import Proof
from albumcrawl.engine.storage.records import Fate
from albumcrawl.errors import Fatal, Postponed, Skipped, Unavailable


@dataclass(eq=False)
class Ending:
    crawler: Crawler
    judge: Callable[[Visit], Awaitable[asyncio.Future[Verdict]]]
    delivery: Delivery
    pipeline: MongoPipeline
    holdings: Holdings
    lifetime: Lifetime
    #: Closes the spider, for a reason.
    close: Callable[[str], None]
    #: Whether later passes ask again for the pages that ended badly.
    keeps_pages_open: bool

    async def end(self, visit: Visit, verdict: Verdict | None = None) -> None:
        """Do all that follows from a page's outcome.

        A page that is in doubt leaves here, and comes back with its verdict.
        """
        internals.free_tree(visit.response)
        visit.drop_traceback()
        if visit.answered:  # a control is only looked at
            visit.answered.set()
            return
        with self.lifetime.failing_on_errors():
            self._close_if_asked(visit)
            if verdict is None and not self._is_interrupted(visit):
                verdict = await self._ask_judge(visit)
                if verdict is None:
                    return
            if isinstance(verdict, Accept) or (verdict and verdict.counts):
                self.delivery.report_retry(visit, is_last=isinstance(verdict, Accept))
            if isinstance(verdict, Accept) and not visit.output.results:
                await self._deliver(visit)
                if self.pipeline.wants_another_answer(visit):  # that is bad news, too
                    await self.end(visit)
                    return
            if isinstance(verdict, Accept) and not self._is_interrupted(visit):
                self._record(visit, verdict)
                return
        self.holdings.ask_again(visit, *_next_try(visit, verdict))

    async def _ask_judge(self, visit: Visit) -> Verdict | None:
        """Queue the page's links, and get its verdict. None if that will come later."""
        future = await self.judge(visit)
        self.holdings.queue(visit.output.links)
        self.holdings.deactivate(visit)
        if future.done():
            return future.result()
        future.add_done_callback(partial(self._take_late_verdict, visit))
        return None

    def _take_late_verdict(self, visit: Visit, future: asyncio.Future[Verdict]) -> None:
        verdict = future.result()
        if self.lifetime.is_stopping:  # the item pipelines may have closed
            verdict = AskAgain(verdict.answer)
        if isinstance(verdict, Accept):
            internals.run_in_scraper(self.crawler, partial(self.end, visit, verdict))
        else:
            self.lifetime.spawn(self.end(visit, verdict))

    def _close_if_asked(self, visit: Visit) -> None:
        """Act on a `CloseSpider`. What the page gave until then counts, as in Scrapy.

        A page that is left from an earlier pass is no reason to end this one.
        """
        if isinstance(error := visit.error, CloseSpider):
            visit.fail(Skipped(f"the spider closed ({error.reason})"))
            visit.error = None
            if visit.output.items:
                visit.outcome.state = State.DONE
            if not visit.page.is_left_over(self.holdings.batch.pass_id):
                self.close(error.reason or "cancelled")

    def _is_interrupted(self, visit: Visit) -> bool:
        """Whether something stopped the page that is no news of it. If so, act on that."""
        error = visit.error
        if isinstance(error, Fatal) and not isinstance(error, Unavailable):
            self.lifetime.fail(error)
        elif not isinstance(error, Postponed | Unavailable):
            return any(result.fate is Fate.LEFT for _, result in visit.output.results)
        return True

    async def _deliver(self, visit: Visit) -> None:
        """Call the errback, if there was an error, and send the items through the pipelines."""
        self.holdings.storing.add(visit)
        known, failure = len(visit.output.links), visit.failure
        await self.delivery.report_error(visit)
        self._close_if_asked(visit)
        self.holdings.queue(visit.output.links[known:])
        if not self._is_interrupted(visit):
            await self.delivery.send_items(visit, failure)

    def _record(self, visit: Visit, verdict: Accept) -> None:
        self.holdings.storing.add(visit)
        if self.keeps_pages_open and _stays_open(visit, verdict):
            is_confirmed = verdict.is_vouched_for and not visit.lease.given_up
            visit.outcome.proof = Proof.CONFIRMED if is_confirmed else Proof.NONE
        self.pipeline.record(visit)


def _stays_open(visit: Visit, verdict: Accept) -> bool:
    """Whether later passes should ask for the page, even if no list leads to it any more."""
    page, bad = visit.page, verdict.answer.bad
    if page.meta.get("guess") or page.meta.get("recurs") or (page.is_seed and page.source):
        return False  # each pass decides on these anew
    if page.origin and not visit.output.items:
        return False  # the page that redirects to it stays open
    request, lease = visit.response and visit.response.request, visit.lease
    has_failed = lease.given_up if lease.state else visit.outcome.state is State.FAILED
    return (
        (bad is not None and not bad.lacks)
        or has_failed
        or any(link.origin for link in visit.output.links)
        or any(result.fate is Fate.WITHHELD for _, result in visit.output.results)
        or bool(request and request.meta.get("look_again"))
    )


def _next_try(visit: Visit, verdict: Verdict | None) -> tuple[float, Page | None]:
    """When a page is to be asked for again, and in what form. None means as it was."""
    if not isinstance(verdict, AskAgain):
        return getattr(visit.error, "delay", 0), None
    page, answer, trouble = visit.page, verdict.answer, visit.trouble
    retry = replace(
        Page.loads(page.origin) if page.origin else page,
        tries=page.tries + bool(trouble and trouble.is_explicit),
        cut=trouble.cut if trouble else page.cut,
    )
    if not (verdict.counts and answer.bad):
        return 0, retry
    retry.answers, retry.said = page.answers + 1, answer.bad.said
    retry.retries += bool(trouble and trouble.kind == "fault")
    return max(verdict.delay, trouble.retry_after if trouble else 0), retry
