"""Reads a visit as good news, bad news or no news of its host, in the terms of `doubt`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from isal import isal_zlib
from itemadapter import ItemAdapter
from scrapy.spidermiddlewares.httperror import HttpError

from albumcrawl.engine.doubt.answers import GOOD, LINKS, Answer, BadNews, item_sign, kind_sign
from albumcrawl.engine.doubt.expectations import Expectations
from albumcrawl.engine.page import Page, State
from albumcrawl.engine.pages.visit import Trouble, Visit
from albumcrawl.engine.process.plan import Plan
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.process.sites import Sites
from albumcrawl.engine.storage.records import Fate
from albumcrawl.errors import NoItem, OnlyRows, Skipped
from albumcrawl.items import Record, is_empty
from albumcrawl.utils.responses import PERMANENT_REDIRECTS

#: What a page says when it gives items, and yet is bad news.
DOUBTFUL_ITEMS = "doubtful items"
#: Signs by their group, for the groups that a page is expected to give.
Fields = Mapping[str, set[str]]


class NewsReader:
    def __init__(self, policy: Policy, plan: Plan, sites: Sites, usual: Expectations) -> None:
        self._policy, self._plan, self._sites, self._usual = policy, plan, sites, usual

    def watches_layout(self, host: str) -> bool:
        is_on = self._policy.hooks.watch_layout and self._plan.config.LAYOUT_ALARM
        return is_on and self._sites.is_named(host)

    def read(self, visit: Visit) -> tuple[Answer, Fields]:
        """The page's answer, and the fields to learn from it if it is accepted."""
        page, outcome = visit.page, visit.outcome
        gave = self._signs(visit)
        visit.output.has_content = GOOD in gave
        fields = _fields(visit) if GOOD in gave and self.watches_layout(page.host) else {}
        gave = gave.union(*fields.values())
        bad = self._bad_news(visit, gave, fields)
        if visit.response and "cached" in visit.response.flags:
            gave &= {LINKS}  # a 304 may come from a cache, while the site is down
        body = visit.response.body if visit.response and outcome.status == 200 else b""
        answer = Answer(
            page.url,
            page.kind,
            visit.asked,
            frozenset(gave),
            bad and self._for_page(bad, visit),
            counted=page.answers,
            said_before=page.said,
            is_block=self._is_block(visit),
            is_probe=visit.lease.probe,
            is_awaited=bad is not None and self._is_awaited(visit),
            is_gone=_is_gone(visit),
            size=len(body),
            checksum=isal_zlib.crc32(body) if bad or visit.answered else 0,
            ticket=visit,
        )
        return answer, fields

    def _signs(self, visit: Visit) -> set[str]:
        """What the page gave, apart from fields."""
        page, output, error = visit.page, visit.output, visit.error
        if visit.trouble or visit.outcome.location or not 200 <= (visit.outcome.status or 0) < 300:
            return set()
        good = {LINKS, GOOD, kind_sign(page.kind)}
        if not self._policy.reads_content:
            return {LINKS} if page.via else good
        if error is None and output.items:
            return good
        if not output.leads_on or _is_a_failure(error):
            return set()
        # Every address may redirect to one page, such as a notice with the site's menu.
        has_rows = not page.origin and (error is None or isinstance(error, OnlyRows))
        return good if has_rows else {LINKS}

    def _bad_news(self, visit: Visit, gave: set[str], fields: Fields) -> BadNews | None:
        outcome, error, output = visit.outcome, visit.error, visit.output
        if outcome.status is None and (not visit.trouble or visit.page.meta.get("dont_retry")):
            return None  # the host has said nothing, and will not be asked to
        if visit.trouble:
            return self._trouble(visit.page, visit.trouble)
        if outcome.location:
            return _redirect(visit)
        if isinstance(error, HttpError) or (self._policy.reads_content and _is_a_failure(error)):
            return BadNews(outcome.reason or "")
        if withheld := _withheld(visit):
            return BadNews(DOUBTFUL_ITEMS, lacks=frozenset(s for s in withheld if s in self._usual))
        if lacks := self._usual.lacking(fields, gave):
            is_rare = any(lacks.values())  # a sparse page is only asked again if those are rare
            return BadNews(DOUBTFUL_ITEMS, 2 if is_rare else 1, lacks=frozenset(lacks))
        is_expected = error is not None and not visit.page.meta.get("guess")
        if self._policy.reads_content and not (output.items or output.leads_on or is_expected):
            return BadNews("nothing")
        return None

    def _trouble(self, page: Page, trouble: Trouble) -> BadNews:
        if trouble.kind == "fault" or trouble.is_explicit:
            return BadNews(trouble.reason, 1 + self._plan.retries_for(page.meta), is_error=True)
        return BadNews(trouble.reason, is_error=trouble.kind == "block")

    def _for_page(self, bad: BadNews, visit: Visit) -> BadNews:
        """Fit bad news to a page that has items, is a guess, or must not be sent again."""
        page, status = visit.page, visit.outcome.status or 0
        if visit.output.items:
            bad = replace(bad, said=DOUBTFUL_ITEMS)
        if page.meta.get("guess") and not visit.trouble:
            times = 1 + self._plan.retries_for(page.meta) if status >= 500 else 1
            return replace(bad, times=times, is_common=True)
        if not (bad.is_error or page.is_repeatable):
            return replace(bad, times=1)
        if not (visit.output.items or visit.trouble or self._plan.retries_for(page.meta)):
            return replace(bad, times=1)
        return bad

    def _is_block(self, visit: Visit) -> bool:
        """Whether the answer pauses the lane at once.

        A page that is blocked again and again may be the only one that is. It is then doubted
        like any refusal, and a control decides.
        """
        trouble, page = visit.trouble, visit.page
        if not (trouble and trouble.is_explicit):
            return False
        is_about_pace = visit.outcome.status == 429 or trouble.retry_after > 0
        return page.tries == 0 or (is_about_pace and page.tries < self._plan.retries)

    def _is_awaited(self, visit: Visit) -> bool:
        """Whether an error with no control is waited out. A fault may go to an errback instead."""
        is_refusal = visit.trouble is not None and visit.trouble.kind == "block"
        is_watched = self._plan.config.REPEAT_EVERY > 0 and bool(visit.page.source)
        is_own = self._sites.is_own(visit.lease)
        return (is_own or is_watched) and (is_refusal or not visit.page.errback)


def _is_a_failure(error: BaseException | None) -> bool:
    """Whether a callback raised anything but that it leaves the page out on purpose."""
    return error is not None and (isinstance(error, NoItem) or not isinstance(error, Skipped))


def _is_gone(visit: Visit) -> bool:
    """Whether the page says that it is missing or has moved, or may no longer be asked for."""
    outcome = visit.outcome
    is_unasked = outcome.state is State.SKIPPED and outcome.status is None
    return outcome.state is State.MISSING or outcome.status in PERMANENT_REDIRECTS or is_unasked


def _redirect(visit: Visit) -> BadNews | None:
    """A temporary redirect is doubted if no target answers for it."""
    targets = visit.output.links
    is_handed_on = any(target.origin or target.force for target in targets)
    if is_handed_on or visit.outcome.status in PERMANENT_REDIRECTS or not visit.page.is_repeatable:
        return None
    return BadNews("redirects", times=1 if targets else 2)


def _group(item: Any, page: Page) -> str:
    """Items of one group are expected to have the same fields."""
    return item.collection if isinstance(item, Record) else f"{page.kind} items"


def _fields(visit: Visit) -> Fields:
    """That the page gave items, if it did, and the fields that those fill."""
    sign = item_sign(visit.page.kind)
    found: Fields = defaultdict(set, {sign.partition("/")[0]: set()})
    for item in visit.output.items:
        found[sign.partition("/")[0]].add(sign)
        if isinstance(item, Record):  # its merged fields come from us, and not from the page
            values, ours = item.document(), (*item.accumulated, *item.kept)
        else:
            values, ours = dict(ItemAdapter(item)) if ItemAdapter.is_item(item) else {}, ()
        group = _group(item, visit.page)
        filled = [name for name, value in values.items() if not is_empty(value)]
        found[group].update([f"{group}/{name}" for name in filled if name not in ours])
    return found


def _withheld(visit: Visit) -> set[str]:
    """For each item that would have spoilt a record, the sign of the field that it would blank."""
    return {
        f"{_group(write.record, visit.page)}/{result.field}"
        for write, result in visit.output.results
        if result.fate is Fate.WITHHELD
    }
