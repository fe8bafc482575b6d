"""Fetches a control for each case that is due one, and acts on its answer."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from albumcrawl.engine.doubt import controls, signs
from albumcrawl.engine.doubt.alarm import alarm
from albumcrawl.engine.doubt.cases import STREAK, Case, Cases, Held
from albumcrawl.engine.doubt.controls import Control
from albumcrawl.engine.doubt.signs import ANY
from albumcrawl.engine.frontier.lease import Kind, Lease
from albumcrawl.engine.storage.ledger import Proof
from albumcrawl.engine.visit import Trouble, Visit
from albumcrawl.errors import Disallowed

logger = logging.getLogger(__name__)
#: A `STREAK` of failed pages calls for a control, and this many of sparse or guessed ones. Each
#: control that finds the host well makes that four times as many, up to a limit.
LONG_STREAK, MAX_STREAK = 10, 200
#: Bad news waits no longer than this for good news.
MAX_WAIT_SECONDS = 120
#: Tries for a site whose pages look whole but differ.
LAYOUT_TRIES = 3


class Review:
    def __init__(self, cases: Cases) -> None:
        self.cases, self.expectations, self.holdings = cases, cases.expectations, cases.holdings
        self.worker, self.config, self.policy = cases.worker, cases.config, cases.policy

    @property
    def awaited_hosts(self) -> set[str]:
        return {case.host for case in self.cases.open.values()}

    @property
    def checked_hosts(self) -> set[str]:
        """No more of their pages are wanted until the control has answered."""
        return {case.host for case in self.cases.open.values() if case.is_being_checked}

    def run(self, dry: Collection[str], held_up: Collection[str]) -> None:
        """Fetch controls where they are due.

        No page is coming from the `dry` hosts, nor from the `held_up` ones until held pages end.
        """
        for key, case in list(self.cases.open.items()):
            if case.is_being_checked or (case.host in held_up and self.cases.let_guesses_go(case)):
                continue
            is_dry = case.host in dry or case.host in held_up
            if not (case.held or case.faults):
                del self.cases.open[key]
            elif (is_dry or _may_be_due(case)) and (sign := next(self._due(case, is_dry), None)):
                case.is_being_checked = True
                self.worker.spawn(self._check(case, sign, is_dry))

    def _due(self, case: Case, is_dry: bool) -> Iterator[str]:
        """The signs for which a control is due."""
        streaks = self.cases.host(case.host).streaks
        if case.faults and (
            len(case.faults) >= streaks.get((ANY, None), STREAK)
            or any(visit.lease.probe for visit in case.faults)
        ):
            kind = f"pages/{case.faults[-1].page.kind}"
            yield kind if self.expectations[kind].filled else ANY
        counts = Counter((sign, held.form[0]) for held in case.held for sign in held.lacks)
        for held in case.held:
            visit, is_old = held.visit, _is_old(held)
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

    def _any_control(self, case: Case) -> list[Control]:
        return self._others(case, self.cases.host(case.host).controls[ANY])

    def _others(self, case: Case, found: Sequence[Control]) -> list[Control]:
        """A lone page is no control for itself."""
        doubted = {visit.page.url for visit in case.visits}
        return [each for each in found if doubted != {each.page.url}]

    async def _find_controls(self, case: Case, sign: str) -> list[Control]:
        known = self.cases.host(case.host).controls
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
                or (trouble.kind == "block" and self.cases.is_own(visit.lease))
            ):
                kind: Kind = "block" if trouble.kind == "block" else "fault"
                self.cases.outage(case, visit, visit.lease.at, kind, trouble)
                return
        case.faults.clear()
        for held in concerned:
            if held.visit.lease.probe:
                self.cases.report(held.visit.lease, "ok")
        self.cases.decide(case, concerned, Proof.NONE)

    async def _ask(self, case: Case, sign: str, found: Sequence[Control]) -> None:
        if not case.visits:
            return
        host, held, like = self.cases.host(case.host), list(case.held), case.visits[-1].lease
        forms = {each.form for each in held}
        for control in [each for each in found if (200, each.checksum) not in forms] or found:
            self.cases.extra_requests += 1
            doubted = [visit.page.public_url for visit in case.visits[:3]]
            logger.debug(
                "Fetching the control %s: %s lack %s", control.page.public_url, doubted, sign
            )
            if (answer := await controls.fetch(self.worker, control.page, like)) is None:
                self.cases.return_all(case)  # the lane has been paused meanwhile
                return
            given = signs.of(answer, self.cases.watches_fields(like))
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
        host = self.cases.host(case.host)
        counts = Counter((sign, each.form[0]) for each in held for sign in each.lacks & given)
        counts[ANY, None] += len(case.faults)
        for key, count in counts.items():
            if count >= (streak := host.streaks.get(key, STREAK)):
                host.streaks[key] = min(MAX_STREAK, 4 * max(streak, min(count, LONG_STREAK)))
        if any(visit.lease.watched for visit in case.visits):
            self.cases.report(lease, "ok")
        host.layout_tries, case.faults = 0, []
        self.cases.confirm(case, held, given)

    async def _condemn(self, case: Case, sign: str, answer: Visit, looks_whole: bool) -> None:
        """The controls are bad too."""
        host, outcome = self.cases.host(case.host), answer.outcome
        reason = outcome.reason or "pages give nothing"
        trouble = answer.trouble or Trouble("fault", reason)
        kind: Kind = "block" if trouble.kind == "block" else "fault"
        if trouble.kind == "route":
            kind = "route"
        elif looks_whole and self.cases.watches_fields(answer.lease):
            kind, host.layout_tries = "layout", host.layout_tries + 1
            if answer.items or host.layout_tries >= LAYOUT_TRIES:
                pages = [visit.response for visit in (answer, *case.visits) if visit.response]
                home, name = self.config.ALBUMCRAWL_HOME, self.policy.name
                error = await asyncio.to_thread(alarm, home, name, sign, outcome.reason, pages)
                host.layout_tries = 0
                self.cases.return_all(case)
                raise error
        self.cases.outage(case, answer, answer.lease.at, kind, trouble)


def _may_be_due(case: Case) -> bool:
    """A quick look, since most cases are one missed guess and each turn goes over them all."""
    if case.faults or len(case.held) > 1:
        return True
    return bool(case.held[0].visit.lease.probe) or _is_old(case.held[0])


def _is_old(held: Held) -> bool:
    return time.monotonic() - held.since > MAX_WAIT_SECONDS
