"""Pages in doubt, by lane, and the ways in which their doubt ends."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from scrapy.utils.datatypes import LocalCache

from albumcrawl.engine import signals
from albumcrawl.engine.doubt.controls import Controls, Form
from albumcrawl.engine.doubt.signs import ANY, Expectations
from albumcrawl.engine.frontier.lease import Kind, Lease, Report
from albumcrawl.engine.frontier.member import OTHER_HOST_TRIES
from albumcrawl.engine.storage.ledger import Proof
from albumcrawl.engine.storage.records import Fate, Result
from albumcrawl.engine.visit import Trouble, Visit

if TYPE_CHECKING:
    from albumcrawl.engine.worker import Worker

#: So many pieces of bad news in a row may be no chance.
STREAK = 3
#: The share of requests that doubt may add at will, while no host has been caught out.
EXTRA_REQUESTS = 0.01
#: The answers that it takes to believe a host that was caught out.
ANSWERS_IF_UNRELIABLE = 3
#: Tries for a site that has never given a page.
FIRST_PAGE_TRIES = 4


@dataclass(eq=False, slots=True)
class Held:
    visit: Visit
    lacks: set[str]
    form: Form
    #: Only a page leased after this one is news from afterwards.
    last_lease_id: int
    #: The write that it would take a second answer to allow.
    withheld: Result | None = None
    since: float = field(default_factory=time.monotonic)
    sign: str = field(init=False)

    def __post_init__(self) -> None:
        self.sign = min(self.lacks)


@dataclass(slots=True)
class Host:
    controls: Controls = field(default_factory=Controls)
    #: True at once, whereas a page is a control, and known to Redis, only once it is stored.
    gave_a_page: bool = False
    #: Streaks that have grown, by sign and status.
    streaks: dict[tuple[str, int | None], int] = field(default_factory=dict)
    #: Pages that worked on a retry.
    recoveries: int = 0
    layout_tries: int = 0
    #: What it answers for a path that it does not have.
    miss_status: int | None = None


@dataclass(eq=False, slots=True)
class Case:
    """What is in doubt on one lane."""

    host: str
    proxy: str
    held: list[Held] = field(default_factory=list)
    #: Pages that met a fault since the last good one. They went back to be retried.
    faults: list[Visit] = field(default_factory=list)
    is_being_checked: bool = False

    @property
    def visits(self) -> list[Visit]:
        return [*self.faults, *(held.visit for held in self.held)]


class Cases:
    """The open cases, and what this worker has learned of their hosts."""

    def __init__(self, worker: "Worker") -> None:
        self.worker, self.config, self.policy = worker, worker.plan.config, worker.plan.policy
        self.holdings, self.expectations = worker.holdings, Expectations(self.policy.watch_layout)
        self.open: dict[tuple[str, str], Case] = {}
        #: Hosts that gave bad news which turned out to be false.
        self.unreliable: set[str] = set()
        self.requests = self.extra_requests = 0
        self._asked_again: set[str] = set()
        self._hosts: LocalCache[str, Host] = LocalCache(1000)
        self._kinds_asked_again: set[Any] = set()
        retries = worker.crawler.settings.getbool("RETRY_ENABLED")
        self._retries = self.config.RETRY_TIMES if retries else 0
        worker.crawler.signals.connect(self._begin_run, signals.run_began)

    def _begin_run(self) -> None:
        self.unreliable.clear()
        self._asked_again.clear()
        for host in self._hosts.values():
            host.recoveries = 0

    def take_caught_out(self) -> set[str]:
        """Unreliable hosts whose earlier bad news has yet to be asked about again."""
        hosts = self.unreliable - self._asked_again
        self._asked_again |= hosts
        return hosts

    def host(self, name: str) -> Host:
        if name in self._hosts:
            self._hosts.move_to_end(name)
        else:
            self._hosts[name] = Host()
        return self._hosts[name]

    def of(self, visit: Visit) -> Case:
        key = visit.page.host, visit.proxy
        return self.open.get(key) or self.open.setdefault(key, Case(*key))

    def is_own(self, lease: Lease) -> bool:
        """Whether the host can hold up or fail the crawl. A named site must have worked first."""
        name = lease.page.host
        if name in self.policy.own_hosts:
            return True
        if not self.worker.seeds.names(name):
            return False
        host = self.host(name)
        return lease.known or host.gave_a_page or bool(host.controls[ANY])

    def watches_fields(self, lease: Lease) -> bool:
        host = lease.page.host
        is_ours = host in self.policy.own_hosts or self.worker.seeds.names(host)
        return is_ours and self.policy.watch_layout and self.config.LAYOUT_ALARM

    def retries_for(self, meta: dict[str, Any]) -> int:
        return 0 if meta.get("dont_retry") else int(meta.get("max_retry_times", self._retries))

    def is_confirmed(self, visit: Visit) -> bool:
        """Whether a page's items may blank fields or replace what they do not resemble."""
        is_unreliable = visit.page.host in self.unreliable
        return visit.page.answers + 1 >= (ANSWERS_IF_UNRELIABLE if is_unreliable else 2)

    # Verdicts.

    def confirm(self, case: Case, held: Sequence[Held], given: Collection[str]) -> None:
        for each in held:
            each.lacks.difference_update(given)
        self.decide(case, [each for each in held if not each.lacks], Proof.ONE_ANSWER)

    def let_guesses_go(self, case: Case) -> bool:
        """End missed guesses with no control, once doubt has cost enough. False if none ended.

        A healthy site misses many. If a later control finds it unwell, they are asked for again.
        """
        extra = self.extra_requests + len(self.open) - 1  # each other case may cost one
        if extra <= EXTRA_REQUESTS * self.requests or case.host in self.unreliable:
            return False
        missed = [h for h in case.held if h.visit.is_a_missed_guess and not h.visit.lease.probe]
        self.decide(case, missed, Proof.NONE)
        return bool(missed)

    def decide(self, case: Case, decided: Sequence[Held], proof: Proof) -> None:
        """End these pages, or ask for them once more."""
        decided = [each for each in decided if each in case.held]
        alike = Counter(each.form for each in decided if not each.visit.page.meta.get("guess"))
        for held in decided:
            case.held.remove(held)
            visit, page = held.visit, held.visit.page
            # Of several that said the very same, one is asked for them all.
            is_sample = alike.pop(held.form, 0) >= STREAK
            if self._needs_another_answer(held, proof, is_sample):
                self.extra_requests += 1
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
        if visit.is_a_missed_guess or (visit.outcome.location and visit.links and not is_sample):
            return False  # that is how guesses and redirects usually go
        if page.meta.get("dont_retry") or not self.retries_for(page.meta):
            return False
        if page.meta.get("guess") and self.host(page.host).miss_status == 404:
            return True  # this is not how the host says that it lacks a path
        kind = visit.outcome.status, type(visit.error)
        is_new_kind = kind not in self._kinds_asked_again
        self._kinds_asked_again.add(kind)
        return is_new_kind or is_sample or self.extra_requests < EXTRA_REQUESTS * self.requests

    def outage(self, case: Case, visit: Visit, at: int, kind: Kind, trouble: Trouble) -> None:
        if case.held or case.faults:
            self.unreliable.add(case.host)
        self.return_all(case)
        self.report(visit.lease, kind, trouble.reason, trouble.retry_after, at)

    def return_all(self, case: Case) -> None:
        for held in case.held:
            page = held.visit.page
            self.holdings.give_back(held.visit, retry=page)
        case.held, case.faults = [], []

    def give_back_all(self) -> None:
        for case in self.open.values():
            self.return_all(case)

    def report(
        self, lease: Lease, kind: Kind, reason: str = "", retry_after: float = 0, at: int = 0
    ) -> None:
        host, tries = lease.page.host, self.config.BACKOFF_MAX_TRIES
        own = kind != "ok" and self.is_own(lease)
        if kind != "route" and not own:
            tries = min(tries, OTHER_HOST_TRIES)
        elif kind != "route" and "BACKOFF_MAX_TRIES" not in self.config.model_fields_set:
            has_worked = lease.known or self.expectations[f"pages/{lease.page.kind}"].filled
            tries = tries if has_worked else FIRST_PAGE_TRIES
        report = Report(host, lease.proxy, at or lease.at, kind, reason, retry_after, own, tries)
        self.holdings.report(report)
