"""Decides whether bad news is the page's or the whole site's.

1. Good news is believed at once.
2. Bad news is held, with its lease, until its host has since given the sign that it lacked.
3. After a few in a row, or when nothing else is coming, a control is fetched. If that is bad too,
   it is an outage or a changed layout, and the held pages are pending again.
4. With no control to be had, bad news stands for this pass only.

A short spell can end between a page and the news that confirms it. So some pages are asked for
again all the same, and once a host is caught out, all of its pages are.
"""

import asyncio
import logging
import random
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scrapy.utils.datatypes import LocalCache

from albumcrawl.engine import signals
from albumcrawl.engine.doubt import controls, signs
from albumcrawl.engine.doubt.alarm import alarm
from albumcrawl.engine.doubt.cases import Case, Held, Host
from albumcrawl.engine.doubt.controls import Control
from albumcrawl.engine.doubt.signs import ANY, Expectations
from albumcrawl.engine.frontier.lease import Kind, Lease, Report
from albumcrawl.engine.frontier.member import OTHER_HOST_TRIES
from albumcrawl.engine.storage.ledger import Proof
from albumcrawl.engine.storage.records import Fate, Result
from albumcrawl.engine.visit import Stage, Trouble, Visit
from albumcrawl.errors import Disallowed, NoItem, Skipped

if TYPE_CHECKING:
    from albumcrawl.engine.worker import Worker

logger = logging.getLogger(__name__)
#: So many in a row call for a control: of pages that failed, and of those that were only sparse
#: or guessed. Each control that finds the host well makes that four times as many, up to a limit.
STREAK, LONG_STREAK, MAX_STREAK = 3, 10, 200
#: Bad news waits no longer than this for good news.
MAX_WAIT_SECONDS = 120
#: The share of requests that doubt may add at will, while no host has been caught out.
EXTRA_REQUESTS = 0.01
#: The answers that it takes to believe a host that was caught out.
ANSWERS_IF_UNRELIABLE = 3
#: Tries for a site that has never given a page, and for one whose pages look whole but differ.
FIRST_PAGE_TRIES, LAYOUT_TRIES = 4, 3


def _is_a_missed_guess(visit: Visit) -> bool:
    return bool(visit.page.meta.get("guess")) and visit.outcome.status == 404


class Judge:
    def __init__(self, worker: "Worker") -> None:
        self.worker, self.config, self.policy = worker, worker.plan.config, worker.plan.policy
        self.holdings, self.expectations = worker.holdings, Expectations(self.policy.watch_layout)
        #: Hosts that gave bad news which turned out to be false.
        self.unreliable: set[str] = set()
        self._asked_again: set[str] = set()
        self._answering: set[str] = set()
        self._hosts: LocalCache[str, Host] = LocalCache(2000)
        self._cases: dict[tuple[str, str], Case] = {}
        self._requests = self._extra_requests = 0
        self._kinds_asked_again: set[Any] = set()
        retries = worker.crawler.settings.getbool("RETRY_ENABLED")
        self._retries = self.config.RETRY_TIMES if retries else 0
        worker.crawler.signals.connect(self._begin_run, signals.run_began)

    def _begin_run(self) -> None:
        for remembered in (self.unreliable, self._asked_again, self._answering):
            remembered.clear()
        for host in self._hosts.values():
            host.recoveries = 0

    def take_caught_out(self) -> set[str]:
        """Unreliable hosts whose earlier bad news has yet to be asked about again."""
        hosts = self.unreliable - self._asked_again
        self._asked_again |= hosts
        return hosts

    def _host(self, name: str) -> Host:
        if name in self._hosts:
            self._hosts.move_to_end(name)
        else:
            self._hosts[name] = Host()
        return self._hosts[name]

    def _case(self, visit: Visit) -> Case:
        key = visit.page.host, visit.proxy
        return self._cases.get(key) or self._cases.setdefault(key, Case(*key))

    def _is_own(self, lease: Lease) -> bool:
        """Whether the host can hold up or fail the crawl."""
        host = lease.page.host
        return host in self.policy.own_hosts or (
            self.worker.seeds.names(host) and (lease.known or bool(self._host(host).controls[ANY]))
        )

    def _watches_fields(self, lease: Lease) -> bool:
        host = lease.page.host
        is_ours = host in self.policy.own_hosts or self.worker.seeds.names(host)
        return is_ours and self.policy.watch_layout and self.config.LAYOUT_ALARM

    def retries_for(self, meta: dict[str, Any]) -> int:
        return 0 if meta.get("dont_retry") else int(meta.get("max_retry_times", self._retries))

    # News.

    def believes(self, visit: Visit) -> bool:
        """Whether a page may end as it answered. If not, it has gone back or is held."""
        self._requests += 1
        page, trouble, error = visit.page, visit.trouble, visit.error
        if trouble and trouble.kind == "route":
            self._report(visit.lease, "route", trouble.reason)
            self.holdings.give_back(visit)
            return False
        if visit.outcome.status is None and (not trouble or page.meta.get("dont_retry")):
            return True  # the host has said nothing, and will not be asked to
        if trouble and self._tries_again(visit, trouble):
            return False
        if page.meta.get("guess") and self._guesses_again(visit):
            return False
        watches = self._watches_fields(visit.lease)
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
        has_tries = page.tries < self.retries_for(page.meta)
        is_rate_limit = visit.outcome.status == 429 and page.tries < config.BACKOFF_MAX_TRIES
        retry = replace(page, tries=page.tries + 1)
        # A page that is refused again and again may be the only one, so a control decides.
        if trouble.is_explicit and (
            not page.tries or (has_tries and (is_rate_limit or trouble.retry_after))
        ):
            self.holdings.give_back(visit, retry=retry)
            self._outage(self._case(visit), visit, visit.lease.at, "block", trouble)
            return True
        if not (is_rate_limit or (has_tries and (trouble.kind == "fault" or trouble.is_explicit))):
            return False
        if not page.tries or visit.lease.probe or trouble.is_explicit:
            self._case(visit).faults.append(visit)
        delay = config.RETRY_DELAY * min(retry.tries, 3) * random.uniform(1, 1.05)
        self.holdings.give_back(visit, max(delay, trouble.retry_after), retry)
        return True

    def _guesses_again(self, visit: Visit) -> bool:
        """Some sites answer 500 for what they lack. One that does so twice is believed."""
        page, host, status = visit.page, self._host(visit.page.host), visit.outcome.status
        if status == 404 or (status == 500 and page.tries and not host.miss_status):
            host.miss_status = status
        if status != 500 or host.miss_status == 500 or page.tries >= self.retries_for(page.meta):
            return False
        delay = 3 * self.config.RETRY_DELAY
        self.holdings.give_back(visit, delay, replace(page, tries=page.tries + 1))
        return True

    def is_confirmed(self, visit: Visit) -> bool:
        """Whether a page's items may blank fields or replace what they do not resemble."""
        is_unreliable = visit.page.host in self.unreliable
        return visit.page.answers + 1 >= (ANSWERS_IF_UNRELIABLE if is_unreliable else 2)

    def withhold(self, visit: Visit, result: Result, group: str) -> None:
        """Hold a page whose item would have spoilt a record."""
        sign = f"{group}/{result.field}"
        if not (self._watches_fields(visit.lease) and self.expectations[sign].is_usual(3)):
            sign = f"rows/{visit.page.kind}"
        self._hold(visit, [sign], result)

    def _hold(self, visit: Visit, lacks: Collection[str], withheld: Result | None = None) -> None:
        form, last_id = controls.form_of(visit), self.holdings.last_lease_id
        case = self._case(visit)
        if _is_a_missed_guess(visit):
            self._let_guesses_go(case)  # the latest is held for them all
        case.held.append(Held(visit, set(lacks), form, last_id, withheld))
        self.holdings.advance(visit, Stage.WAITING)

    def learn(self, visit: Visit) -> None:
        if visit.signs:
            self.expectations.learn(visit)

    def hear(self, visit: Visit) -> None:
        """Take note of a page that has ended with the signs that it gave."""
        if not visit.signs:
            return
        lease, page = visit.lease, visit.page
        host = self._host(page.host)
        host.controls.remember(visit)
        host.recoveries += page.tries > 0
        if page.lacked in visit.signs or host.recoveries >= STREAK:
            self.unreliable.add(page.host)
        if lease.watched:
            self._report(lease, "ok")
        if lease.probe or page.host not in self._answering:
            self._answering.add(page.host)
            self.worker.crawler.signals.send_catch_log(signals.host_answered, host=page.host)
        if case := self._cases.get((page.host, visit.proxy)):
            case.faults = [each for each in case.faults if each.lease.id > lease.id]
            form = controls.form_of(visit) if case.held else None  # a notice may have links
            earlier = [h for h in case.held if h.last_lease_id < lease.id and h.form != form]
            self._confirm(case, earlier, visit.signs)

    # Verdicts.

    def _confirm(self, case: Case, held: Sequence[Held], given: Collection[str]) -> None:
        for each in held:
            each.lacks.difference_update(given)
        self._decide(case, [each for each in held if not each.lacks], Proof.ONE_ANSWER)

    def _decide(self, case: Case, decided: Sequence[Held], proof: Proof) -> None:
        """End these pages, or ask for them once more."""
        decided = [each for each in decided if each in case.held]
        alike = Counter(each.form for each in decided if not each.visit.page.meta.get("guess"))
        for held in decided:
            case.held.remove(held)
            visit, page = held.visit, held.visit.page
            # Of several that said the very same, one is asked for them all.
            is_sample = alike.pop(held.form, 0) >= STREAK
            if self._needs_another_answer(held, proof, is_sample):
                self._extra_requests += 1
                lacked = "" if held.withheld or visit.cut else held.sign
                again = replace(page, answers=page.answers + 1, lacked=lacked, cut=visit.cut)
                self.holdings.give_back(visit, retry=replace(again, tries=0))
                continue
            if held.sign == ANY and not page.meta.get("guess"):
                visit.outcome.proof = Proof.NONE  # no page of its kind has been seen to work
            elif held.withheld or not visit.signs or not visit.items:
                is_repeated = proof is not Proof.NONE and (page.answers or page.tries)
                visit.outcome.proof = Proof.CONFIRMED if is_repeated else proof
            self.worker.ending.end_later(visit)

    def _needs_another_answer(self, held: Held, proof: Proof, is_sample: bool) -> bool:
        visit, page = held.visit, held.visit.page
        if page.answers + 1 >= ANSWERS_IF_UNRELIABLE or not page.is_repeatable:
            return False
        if held.withheld:
            is_vouched_for = proof is not Proof.NONE or held.withheld.fate is Fate.BLANKS
            return is_vouched_for and not self.is_confirmed(visit)
        if visit.cut or (page.host in self.unreliable and not page.meta.get("dont_retry")):
            return True
        if page.answers or page.tries or visit.items or visit.outcome.status in (301, 308):
            return False
        if _is_a_missed_guess(visit) or (visit.outcome.location and visit.links and not is_sample):
            return False  # that is how guesses and redirects usually go
        if page.meta.get("dont_retry") or not self.retries_for(page.meta):
            return False
        if page.meta.get("guess") and self._host(page.host).miss_status == 404:
            return True  # this is not how the host says that it lacks a path
        kind = visit.outcome.status, type(visit.error)
        is_new_kind = kind not in self._kinds_asked_again
        self._kinds_asked_again.add(kind)
        return is_new_kind or is_sample or self._extra_requests < EXTRA_REQUESTS * self._requests

    def _outage(self, case: Case, visit: Visit, at: int, kind: Kind, trouble: Trouble) -> None:
        if case.held or case.faults:
            self.unreliable.add(case.host)
        self._return_all(case)
        self._report(visit.lease, kind, trouble.reason, trouble.retry_after, at)

    def _return_all(self, case: Case) -> None:
        for held in case.held:
            page = held.visit.page
            self.holdings.give_back(held.visit, retry=page)
        case.held, case.faults = [], []

    def give_back_all(self) -> None:
        for case in self._cases.values():
            self._return_all(case)

    def _report(
        self, lease: Lease, kind: Kind, reason: str = "", retry_after: float = 0, at: int = 0
    ) -> None:
        host, tries = lease.page.host, self.config.BACKOFF_MAX_TRIES
        own = kind != "ok" and self._is_own(lease)
        if kind != "route" and not own:
            tries = min(tries, OTHER_HOST_TRIES)
        elif kind != "route" and "BACKOFF_MAX_TRIES" not in self.config.model_fields_set:
            has_worked = lease.known or self.expectations[f"pages/{lease.page.kind}"].filled
            tries = tries if has_worked else FIRST_PAGE_TRIES
        report = Report(host, lease.proxy, at or lease.at, kind, reason, retry_after, own, tries)
        self.holdings.report(report)

    # Controls.

    @property
    def awaited_hosts(self) -> set[str]:
        return {case.host for case in self._cases.values()}

    @property
    def checked_hosts(self) -> set[str]:
        """No more of their pages are wanted until the control has answered."""
        return {case.host for case in self._cases.values() if case.is_being_checked}

    def review(self, dry: Collection[str], held_up: Collection[str]) -> None:
        """Fetch controls where they are due.

        No page is coming from the `dry` hosts, nor from the `held_up` ones until held pages end.
        """
        for key, case in list(self._cases.items()):
            if case.is_being_checked or (case.host in held_up and self._let_guesses_go(case)):
                continue
            is_dry = case.host in dry or case.host in held_up
            if not (case.held or case.faults):
                del self._cases[key]
            elif (sign := next(self._due(case, is_dry), None)) is not None:
                case.is_being_checked = True
                self.worker.spawn(self._check(case, sign, is_dry))

    def _due(self, case: Case, is_dry: bool) -> Iterator[str]:
        """The signs for which a control is due."""
        streaks = self._host(case.host).streaks
        if case.faults and (
            len(case.faults) >= streaks.get((ANY, None), STREAK)
            or any(visit.lease.probe for visit in case.faults)
        ):
            kind = f"pages/{case.faults[-1].page.kind}"
            yield kind if self.expectations[kind].filled else ANY
        counts = Counter((sign, held.form[0]) for held in case.held for sign in held.lacks)
        for held in case.held:
            visit, is_old = held.visit, time.monotonic() - held.since > MAX_WAIT_SECONDS
            streak = LONG_STREAK if visit.signs or visit.page.meta.get("guess") else STREAK
            for sign in sorted(held.lacks):
                key = sign, held.form[0]
                if is_dry or is_old or visit.lease.probe or counts[key] >= streaks.get(key, streak):
                    yield sign
        if is_dry:
            case.faults.clear()

    async def _check(self, case: Case, sign: str, is_dry: bool) -> None:
        try:
            found = await self._find_controls(case, sign)
            if not found:  # those in flight may yet be good
                await self.holdings.until_quiet(case.host)
                found = await self._find_controls(case, sign)
            concerned = [held for held in case.held if sign in held.lacks]
            if not (concerned or case.faults):
                return
            if found:
                await self._ask(case, sign, found)
            elif not signs.is_about_a_field(sign) and (found := self._any_control(case)):
                for held in concerned:
                    held.lacks, held.sign = held.lacks - {sign} | {ANY}, ANY
                await self._ask(case, ANY, found)
            else:
                self._do_without(case, concerned, is_dry)
        finally:
            case.is_being_checked = False
            self.holdings.news.set()

    def _let_guesses_go(self, case: Case) -> bool:
        """End missed guesses with no control, once doubt has cost enough. False if none ended.

        A healthy site misses many. If a later control finds it unwell, they are asked for again.
        """
        extra = self._extra_requests + len(self._cases) - 1  # each other case may cost one
        if extra <= EXTRA_REQUESTS * self._requests or case.host in self.unreliable:
            return False
        missed = [h for h in case.held if _is_a_missed_guess(h.visit) and not h.visit.lease.probe]
        self._decide(case, missed, Proof.NONE)
        return bool(missed)

    def _any_control(self, case: Case) -> list[Control]:
        return self._others(case, self._host(case.host).controls[ANY])

    def _others(self, case: Case, found: Sequence[Control]) -> list[Control]:
        """A lone page is no control for itself."""
        doubted = {visit.page.url for visit in case.visits}
        return [each for each in found if doubted != {each.page.url}]

    async def _find_controls(self, case: Case, sign: str) -> list[Control]:
        known = self._host(case.host).controls
        if len(known[sign]) < controls.KEPT and self.worker.seeds.is_main(case.host):
            stored = controls.from_ledger(self.worker.crawl.ledger, case.host)
            earlier = await self.worker.call(list, stored)
            if (example := self.expectations[sign].example) and example.host == case.host:
                earlier.append((Control(example), {sign}))
            for control, given in earlier:
                lacking = {each for each in given if len(known[each]) < controls.KEPT}
                if all(control.page.url != each.page.url for each in known[sign]):
                    known.add(control, lacking)
        return self._others(case, known[sign])

    def _do_without(self, case: Case, concerned: Sequence[Held], is_dry: bool) -> None:
        """With no control, only a refusal or a run of faults can be taken for an outage."""
        for visit in reversed(case.visits):
            if (trouble := visit.trouble) and (
                trouble.is_explicit
                or (trouble.kind == "fault" and (visit.lease.probe or not is_dry))
                or (trouble.kind == "block" and self._is_own(visit.lease))
            ):
                kind: Kind = "block" if trouble.kind == "block" else "fault"
                self._outage(case, visit, visit.lease.at, kind, trouble)
                return
        case.faults.clear()
        for held in concerned:
            if held.visit.lease.probe:
                self._report(held.visit.lease, "ok")
        self._decide(case, concerned, Proof.NONE)

    async def _ask(self, case: Case, sign: str, found: Sequence[Control]) -> None:
        if not case.visits:
            return
        host, held, like = self._host(case.host), list(case.held), case.visits[-1].lease
        forms = {each.form for each in held}
        for control in [each for each in found if (200, each.checksum) not in forms] or found:
            self._extra_requests += 1
            doubted = [visit.page.public_url for visit in case.visits[:3]]
            logger.debug(
                "Fetching the control %s: %s lack %s", control.page.public_url, doubted, sign
            )
            if (answer := await controls.fetch(self.worker, control.page, like)) is None:
                self._return_all(case)  # the lane has been paused meanwhile
                return
            given = signs.of(answer, self._watches_fields(like))
            is_the_notice = controls.form_of(answer) in forms
            looks_whole = control.looks_whole(answer) and not is_the_notice
            is_lenient = sign == ANY or not self.config.LAYOUT_ALARM
            if self._shows_the_doubted_text(answer, held):
                given, looks_whole = set(), False
            if control.is_unchanged(answer) or (sign in given and not is_the_notice):
                self._clear(case, held, given | {sign}, answer.lease)
                return
            if looks_whole and is_lenient:
                self._clear(case, held, {sign}, answer.lease)
                return
            is_unusable = isinstance(answer.error, Disallowed) or (answer.cut and not control.size)
            if is_unusable or answer.outcome.status in (301, 308):
                host.controls.drop(control)
                return
            if answer.trouble:
                break
        assert answer
        await self._condemn(case, sign, answer, looks_whole)

    def _shows_the_doubted_text(self, answer: Visit, held: Sequence[Held]) -> bool:
        """Whether a control gave an item, but only the notice that held pages gave too."""
        texts = {
            getattr(item, "fingerprint", None)
            for each in held
            if each.withheld and each.visit.page.url != answer.page.url
            for item in each.visit.items
        }
        return any(getattr(item, "fingerprint", None) in texts - {None} for item in answer.items)

    def _clear(self, case: Case, held: Sequence[Held], given: set[str], lease: Lease) -> None:
        """A control has found the host well."""
        host = self._host(case.host)
        counts = Counter((sign, each.form[0]) for each in held for sign in each.lacks & given)
        counts[ANY, None] += len(case.faults)
        for key, count in counts.items():
            if count >= (streak := host.streaks.get(key, STREAK)):
                host.streaks[key] = min(MAX_STREAK, 4 * max(streak, min(count, LONG_STREAK)))
        if any(visit.lease.watched for visit in case.visits):
            self._report(lease, "ok")
        host.layout_tries, case.faults = 0, []
        self._confirm(case, held, given)

    async def _condemn(self, case: Case, sign: str, answer: Visit, looks_whole: bool) -> None:
        """The controls are bad too."""
        host, outcome = self._host(case.host), answer.outcome
        reason = outcome.reason or "pages give nothing"
        trouble = answer.trouble or Trouble("fault", reason)
        kind: Kind = "block" if trouble.kind == "block" else "fault"
        if trouble.kind == "route":
            kind = "route"
        elif looks_whole and self._watches_fields(answer.lease):
            kind, host.layout_tries = "layout", host.layout_tries + 1
            if answer.items or host.layout_tries >= LAYOUT_TRIES:
                pages = [visit.response for visit in (answer, *case.visits) if visit.response]
                home, name = self.config.ALBUMCRAWL_HOME, self.policy.name
                error = await asyncio.to_thread(alarm, home, name, sign, outcome.reason, pages)
                host.layout_tries = 0
                self._return_all(case)
                raise error
        self._outage(case, answer, answer.lease.at, kind, trouble)
