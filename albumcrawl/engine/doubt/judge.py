"""Decides whether bad news is the page's or the whole site's.

1. Good news is believed at once.
2. Bad news is held, with its lease, until its host has since given the sign that it lacked.
3. After a few in a row, or when nothing else is coming, a control is fetched. If that is bad too,
   it is an outage or a changed layout, and the held pages are pending again.
4. With no control to be had, bad news stands for this pass only.

The judge hears each page. `cases` holds those in doubt, and `review` fetches the controls.
A short spell can end between a page and the news that confirms it. So some pages are asked for
again all the same, and once a host is caught out, all of its pages are.
"""

import random
from collections.abc import Collection
from dataclasses import replace

from albumcrawl.engine import signals
from albumcrawl.engine.doubt import controls, signs
from albumcrawl.engine.doubt.cases import STREAK, Cases, Held
from albumcrawl.engine.storage.records import Result
from albumcrawl.engine.visit import Stage, Trouble, Visit
from albumcrawl.errors import NoItem, Skipped


class Judge:
    def __init__(self, cases: Cases) -> None:
        self.cases, self.expectations, self.holdings = cases, cases.expectations, cases.holdings
        self.worker, self.config, self.policy = cases.worker, cases.config, cases.policy
        self._answering: set[str] = set()
        self.worker.crawler.signals.connect(self._begin_run, signals.run_began)

    def _begin_run(self) -> None:
        self._answering.clear()

    def believes(self, visit: Visit) -> bool:
        """Whether a page may end as it answered. If not, it has gone back or is held."""
        self.cases.requests += 1
        page, trouble, error = visit.page, visit.trouble, visit.error
        if trouble and trouble.kind == "route":
            self.cases.report(visit.lease, "route", trouble.reason)
            self.holdings.give_back(visit)
            return False
        if visit.outcome.status is None and (not trouble or page.meta.get("dont_retry")):
            return True  # the host has said nothing, and will not be asked to
        if trouble and self._tries_again(visit, trouble):
            return False
        if page.meta.get("guess") and self._guesses_again(visit):
            return False
        watches = self.cases.watches_fields(visit.lease)
        visit.signs = signs.of(visit, watches)
        is_left_out = isinstance(error, Skipped) and not isinstance(error, NoItem)
        is_unchanged = visit.response and "cached" in visit.response.flags
        is_a_step = visit.outcome.location and (
            not page.is_repeatable or any(link.force for link in visit.links)
        )
        is_handed_on = self.policy is self.worker.spider and not (error or visit.items)
        is_a_step = is_a_step or (is_handed_on and any(link.force for link in visit.links))
        if is_left_out or is_unchanged or is_a_step:
            return True
        if lacks := self.expectations.lacking(visit, watches):
            self._hold(visit, lacks)
        return not lacks

    def _tries_again(self, visit: Visit, trouble: Trouble) -> bool:
        page, config = visit.page, self.config
        has_tries = page.tries < self.cases.retries_for(page.meta)
        is_rate_limit = visit.outcome.status == 429 and page.tries < config.BACKOFF_MAX_TRIES
        retry = replace(page, tries=page.tries + 1)
        # A page that is refused again and again may be the only one, so a control decides.
        if trouble.is_explicit and (
            not page.tries or (has_tries and (is_rate_limit or trouble.retry_after))
        ):
            self.holdings.give_back(visit, retry=retry)
            self.cases.outage(self.cases.of(visit), visit, visit.lease.at, "block", trouble)
            return True
        if not (is_rate_limit or (has_tries and (trouble.kind == "fault" or trouble.is_explicit))):
            return False
        if not page.tries or visit.lease.probe or trouble.is_explicit:
            self.cases.of(visit).faults.append(visit)
        delay = config.RETRY_DELAY * min(retry.tries, 3) * random.uniform(1, 1.05)
        self.holdings.give_back(visit, max(delay, trouble.retry_after), retry)
        return True

    def _guesses_again(self, visit: Visit) -> bool:
        """Some sites answer 500 for what they lack. One that does so twice is believed."""
        page, host, status = visit.page, self.cases.host(visit.page.host), visit.outcome.status
        if status == 404 or (status == 500 and page.tries and not host.miss_status):
            host.miss_status = status
        if (
            status != 500
            or host.miss_status == 500
            or page.tries >= self.cases.retries_for(page.meta)
        ):
            return False
        delay = 3 * self.config.RETRY_DELAY
        self.holdings.give_back(visit, delay, replace(page, tries=page.tries + 1))
        return True

    def is_confirmed(self, visit: Visit) -> bool:
        return self.cases.is_confirmed(visit)

    def withhold(self, visit: Visit, result: Result, group: str) -> None:
        """Hold a page whose item would have spoilt a record."""
        sign = f"{group}/{result.field}"
        if not (self.cases.watches_fields(visit.lease) and self.expectations[sign].is_usual(3)):
            sign = f"rows/{visit.page.kind}"
        self._hold(visit, [sign], result)

    def _hold(self, visit: Visit, lacks: Collection[str], withheld: Result | None = None) -> None:
        form, last_id = controls.form_of(visit), self.holdings.last_lease_id
        case = self.cases.of(visit)
        if visit.is_a_missed_guess:
            self.cases.let_guesses_go(case)  # the latest is held for them all
        case.held.append(Held(visit, set(lacks), form, last_id, withheld))
        self.holdings.advance(visit, Stage.WAITING)

    def learn(self, visit: Visit) -> None:
        if visit.signs:
            self.expectations.learn(visit)
            self.cases.host(visit.page.host).gave_a_page = True

    def hear(self, visit: Visit) -> None:
        """Take note of a page that has ended with the signs that it gave."""
        if not visit.signs:
            return
        lease, page = visit.lease, visit.page
        host = self.cases.host(page.host)
        host.controls.remember(visit)
        host.recoveries += page.tries > 0
        if page.lacked in visit.signs or host.recoveries >= STREAK:
            self.cases.unreliable.add(page.host)
        if lease.watched:
            self.cases.report(lease, "ok")
        if lease.probe or page.host not in self._answering:
            self._answering.add(page.host)
            self.worker.crawler.signals.send_catch_log(signals.host_answered, host=page.host)
        if case := self.cases.open.get((page.host, visit.proxy)):
            case.faults = [each for each in case.faults if each.lease.id > lease.id]
            form = controls.form_of(visit) if case.held else None  # a notice may have links
            earlier = [h for h in case.held if h.last_lease_id < lease.id and h.form != form]
            self.cases.confirm(case, earlier, visit.signs)
