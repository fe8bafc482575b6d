"""Reads a visit as good news, bad news or no news of its host, in the terms of `doubt`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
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
from albumcrawl.errors import NoItem, OnlyRows, Skipped, Unchanged
from albumcrawl.items import Record, is_empty
from albumcrawl.utils.responses import PERMANENT_REDIRECTS

#: What a page says when it gives items, and yet is bad news.
DOUBTFUL_ITEMS = "doubtful items"
#: Signs by their group, for the groups that a page is expected to give.
Fields = Mapping[str, set[str]]


@dataclass(eq=False)
class NewsReader:
    policy: Policy
    plan: Plan
    sites: Sites
    usual: Expectations

    def watches_layout(self, host: str) -> bool:
        is_on = self.policy.hooks.watch_layout and self.plan.config.LAYOUT_ALARM
        return is_on and self.sites.is_named(host)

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

    def learn(self, page: Page, fields: Fields) -> None:
        """Count the fields of a page that was accepted."""
        for group, signs in fields.items():
            self.usual.learn(group, signs, page if page.is_repeatable else None)

    def _signs(self, visit: Visit) -> set[str]:
        """What the page gave, apart from fields."""
        page, output, error = visit.page, visit.output, visit.error
        if visit.trouble or visit.outcome.location or not 200 <= (visit.outcome.status or 0) < 300:
            return set()
        good = {LINKS, GOOD, kind_sign(page.kind)}
        if not self.policy.reads_content:
            return {LINKS} if page.via else good
        if (error is None and output.items) or isinstance(error, Unchanged):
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
            return _redirect(visit, self.policy.reads_content)
        if isinstance(error, HttpError) or (self.policy.reads_content and _is_a_failure(error)):
            return BadNews(outcome.reason or "")
        if withheld := _withheld(visit):
            return BadNews(DOUBTFUL_ITEMS, lacks=frozenset(s for s in withheld if s in self.usual))
        if lacks := self.usual.lacking(fields, gave):
            is_rare = any(lacks.values())  # a sparse page is only asked again if those are rare
            return BadNews(DOUBTFUL_ITEMS, 2 if is_rare else 1, lacks=frozenset(lacks))
        is_expected = error is not None and not visit.page.meta.get("guess")
        if self.policy.reads_content and not (output.items or output.leads_on or is_expected):
            return BadNews("nothing")
        return None

    def _trouble(self, page: Page, trouble: Trouble) -> BadNews:
        if trouble.kind == "fault" or trouble.is_explicit:
            return BadNews(trouble.reason, 1 + self.plan.retries_for(page.meta), is_error=True)
        return BadNews(trouble.reason, is_error=trouble.kind == "block")

    def _for_page(self, bad: BadNews, visit: Visit) -> BadNews:
        """Fit bad news to a page that has items, is a guess, or must not be sent again."""
        page, status = visit.page, visit.outcome.status or 0
        if visit.output.items:
            bad = replace(bad, said=DOUBTFUL_ITEMS)
        if page.meta.get("guess") and not visit.trouble:
            return replace(bad, times=1 + self.plan.retries_for(page.meta) if status >= 500 else 0)
        if not (bad.is_error or page.is_repeatable):
            return replace(bad, times=1)
        if not (visit.output.items or visit.trouble or self.plan.retries_for(page.meta)):
            return replace(bad, times=1)
        return bad

    def _is_block(self, visit: Visit) -> bool:
        """Whether the answer pauses the lane, or the way out, at once.

        A page that shows a challenge a second time may be the only one that does, as a site's
        own captcha page would. It is then doubted like any refusal.
        """
        trouble, page = visit.trouble, visit.page
        if not (trouble and trouble.is_explicit):
            return trouble is not None and trouble.kind == "route"
        is_about_pace = visit.outcome.status == 429 or trouble.retry_after > 0
        return page.tries < (self.plan.config.BACKOFF_MAX_TRIES if is_about_pace else 1)

    def _is_awaited(self, visit: Visit) -> bool:
        """Whether an error with no control is waited out, and not handed to an errback."""
        page, is_refusal = visit.page, visit.trouble and visit.trouble.kind == "block"
        if is_refusal and page.host in self.policy.hooks.own_hosts:
            return True
        is_watched = self.plan.config.REPEAT_EVERY > 0 and bool(page.source)
        return (is_watched or self.sites.is_own(visit.lease)) and not page.errback


def _is_a_failure(error: BaseException | None) -> bool:
    """Whether a callback raised anything but that it leaves the page out on purpose."""
    is_on_purpose = isinstance(error, Skipped | Unchanged) and not isinstance(error, NoItem)
    return error is not None and not is_on_purpose


def _is_gone(visit: Visit) -> bool:
    """Whether the page says that it is missing or has moved, or may no longer be asked for."""
    outcome = visit.outcome
    is_unasked = outcome.state is State.SKIPPED and outcome.status is None
    return outcome.state is State.MISSING or outcome.status in PERMANENT_REDIRECTS or is_unasked


def _redirect(visit: Visit, needs_a_target: bool) -> BadNews | None:
    """A temporary redirect is doubted if no target answers for it."""
    targets = visit.output.links
    is_handed_on = any(each.origin or (each.force and not each.owner) for each in targets)
    if is_handed_on or visit.outcome.status in PERMANENT_REDIRECTS or not visit.page.is_repeatable:
        return None
    return BadNews("redirects", times=2 if needs_a_target and not targets else 1)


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
