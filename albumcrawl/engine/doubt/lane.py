"""The state machine that doubts the bad news of one lane: one host, through one proxy.

There is one rule. A bad answer is held until the host has since given good news, and then it
counts. Bad news is final once it has counted twice, with a delay between the two answers.
If no good news comes, a control is fetched. If two controls are bad, the lane pauses, and the
held pages are pending again. A missed guess ends at once, but the latest is remembered in the same
way, so that an outage among guesses is noticed.
"""

from collections.abc import Collection
from dataclasses import dataclass

from albumcrawl.engine.doubt.answers import (
    GOOD,
    Accept,
    Alarm,
    Answer,
    AskAgain,
    BadNews,
    Control,
    FetchControl,
    GuessAgain,
    Pause,
    Resume,
    Step,
)
from albumcrawl.engine.doubt.controls import Controls

#: So many bad answers with no good one call for a control at once.
STREAK = 4
#: However short the delay, good news gets so many seconds to come by itself.
MIN_WAIT = 1
#: So many controls must be bad for a pause.
WITNESSES = 2
#: A page whose bad news keeps changing gets this many more answers, and the last one is final.
EXTRA_ANSWERS = 2
#: Controls that look whole but give nothing may be a notice. After so many pauses, they are not.
MISREADINGS = 3


@dataclass(slots=True, eq=False)
class Held:
    answer: Answer
    bad: BadNews
    since: float
    #: The usual signs that it lacks, and that no later page has given yet.
    lacks: frozenset[str]

    @property
    def is_pending(self) -> bool:
        """Whether its page waits for a verdict. A missed guess has had one."""
        return self.bad.times > 0


@dataclass(slots=True)
class Check:
    """The controls that are being fetched for a held page. The first is in flight."""

    subject: Held
    controls: list[tuple[Control, str]]
    has_failed: bool = False


class Lane:
    """Answers and the time go in, and steps for the caller come out.

    Every answer that goes in comes out exactly once, in an `Accept` or an `AskAgain`.
    """

    def __init__(self, controls: Controls, delay: float, watches_layout: bool = False) -> None:
        self._controls, self._delay, self._watches_layout = controls, delay, watches_layout
        self._held: list[Held] = []
        self._check: Check | None = None

    @property
    def has_doubts(self) -> bool:
        return bool(self._held or self._check)

    @property
    def wants_quiet(self) -> bool:
        """Whether no more pages should be asked for until the doubt is settled."""
        return self._check is not None or self._has_streak

    @property
    def _has_streak(self) -> bool:
        return sum(held.is_pending for held in self._held) >= STREAK

    def hear(self, answer: Answer, now: float) -> list[Step]:
        """Take the answer of a page."""
        if answer.is_block:
            return [AskAgain(answer), *self._pause(answer)]
        steps: list[Step] = []
        if GOOD in answer.gave:
            steps += self._vouch(answer, now)
        if answer.bad:
            held = Held(answer, answer.bad, now, answer.bad.lacks)
            if held.is_pending:
                self._held.append(held)
                return steps
            self._held = [*(each for each in self._held if each.is_pending), held]
        if answer.is_probe and answer.gave:
            steps.append(Resume(answer))
        return [*steps, Accept(answer)]

    def review(self, now: float, is_dry: bool, is_quiet: bool) -> list[Step]:
        """Call it as time passes. It asks for a control when one is due.

        `is_quiet` says that no page of the host is in flight, and `is_dry` that none is coming.
        """
        if self._check or not self._held:
            return []
        oldest = self._held[0]
        is_urgent = self._has_streak or any(held.answer.is_probe for held in self._held)
        if not (is_urgent or is_dry or now - oldest.since >= max(self._delay, MIN_WAIT)):
            return []
        if controls := self._controls_for(oldest):
            self._check = Check(oldest, controls[:WITNESSES])
            return [FetchControl(controls[0][0], oldest.answer)]
        if not is_quiet:
            return []  # a page in flight may yet be good
        return self._decide_without_control(now, is_dry, is_urgent)

    def hear_control(self, answer: Answer, now: float) -> list[Step]:
        """Take the answer of the control that was asked for."""
        assert self._check
        check, self._check = self._check, None
        control, sign = check.controls.pop(0)
        if sign in answer.gave:
            control.failures, control.is_gone = 0, False
            return self._find_well(check, answer, now)
        control.failures, control.is_gone = control.failures + 1, answer.is_gone
        if check.controls and not answer.is_block:
            self._check = Check(check.subject, check.controls, has_failed=True)
            return [FetchControl(check.controls[0][0], check.subject.answer)]
        if self._has_another_layout(control, answer):
            samples = answer, *(held.answer for held in self._held)
            return [*self.release(), Alarm(sign, samples)]
        return self._pause(answer)

    def release(self) -> list[Step]:
        """Make all held pages pending again, as if they had not answered."""
        held, self._held = self._held, []
        steps: list[Step] = [AskAgain(each.answer) for each in held if each.is_pending]
        return steps if len(steps) == len(held) else [*steps, GuessAgain()]

    def drop_check(self) -> list[Step]:
        """The control could not be fetched, as the lane was paused or the run is over."""
        self._check = None
        return self.release()

    def _controls_for(self, held: Held) -> list[tuple[Control, str]]:
        """The controls, less a page that is alone in doubt: it cannot vouch for itself."""
        doubted = {each.answer.url for each in self._held}
        found = self._controls.choose(held.answer, held.lacks)
        return [(control, sign) for control, sign in found if doubted != {control.url}]

    def _vouch(self, good: Answer, now: float) -> list[Step]:
        """Count the held answers that came before this good one, if it gave what they lack."""
        self._controls.misreadings = 0
        vouched = []
        for held in self._held:
            if held.since > good.asked:
                continue
            if held.lacks:
                held.lacks -= good.gave
                is_vouched_for = not held.lacks
            else:
                kind = held.answer.kind_sign
                is_vouched_for = kind in good.gave or kind not in self._controls
            if is_vouched_for:
                vouched.append(held)
        return self._count(vouched, now, is_vouched_for=True)

    def _find_well(self, check: Check, control: Answer, now: float) -> list[Step]:
        """A control was good."""
        steps: list[Step] = [Resume(control)]
        if check.has_failed:  # an outage may have ended between the two controls
            return steps + self.release()
        steps += self._vouch(control, now)
        alike = [  # a control of another kind was the best to be had for these
            held
            for held in self._held
            if held.answer.kind == check.subject.answer.kind
            and held.since <= control.asked
            and not (held.lacks or check.subject.bad.lacks)
        ]
        return steps + self._count(alike, now, is_vouched_for=True)

    def _decide_without_control(self, now: float, is_dry: bool, is_urgent: bool) -> list[Step]:
        """Errors pause the lane, if there is reason to wait. Other bad news counts as it is."""
        alone = [held for held in self._held if not self._controls_for(held)]
        errors = [held for held in alone if held.bad.is_error]
        if errors and (is_urgent or (is_dry and errors[-1].answer.is_awaited)):
            return self._pause(errors[-1].answer)
        if not is_dry:  # the next pages will show whose fault the errors are
            alone = [held for held in alone if not held.bad.is_error]
        steps: list[Step] = [Resume(held.answer) for held in alone if held.answer.is_probe]
        return steps + self._count(alone, now, is_vouched_for=False)

    def _count(self, counted: Collection[Held], now: float, is_vouched_for: bool) -> list[Step]:
        """Let these answers count: each is final, or its page is asked again."""
        if counted:
            self._held = [held for held in self._held if held not in counted]
        steps: list[Step] = []
        for held in (each for each in counted if each.is_pending):
            if _is_final(held.answer, held.bad):
                steps.append(Accept(held.answer, is_vouched_for))
            else:
                due = held.since + self._delay * (held.answer.counted + 1)
                steps.append(AskAgain(held.answer, max(0, due - now), counts=True))
        return steps

    def _has_another_layout(self, control: Control, answer: Answer) -> bool:
        """Whether a bad control is its own page still, and not a notice in its place."""
        is_a_copy = any(
            held.answer.checksum == answer.checksum and held.answer.url != answer.url
            for held in self._held
        )
        if not self._watches_layout or is_a_copy or answer.size <= control.size / 2:
            return False
        self._controls.misreadings += 1
        return answer.has_items or self._controls.misreadings >= MISREADINGS

    def _pause(self, cause: Answer) -> list[Step]:
        return [*self.release(), Pause(cause)]


def without_doubt(answer: Answer, delay: float) -> Accept | AskAgain:
    """The verdict where a host has been given up, and nothing is waited for any more."""
    if answer.bad and not _is_final(answer, answer.bad):
        return AskAgain(answer, delay, counts=True)
    return Accept(answer, is_vouched_for=False)


def _is_final(answer: Answer, bad: BadNews) -> bool:
    answers = answer.counted + 1
    if bad.times == 1 or bad.said == answer.said_before:
        return answers >= bad.times
    return answers >= bad.times + EXTRA_ANSWERS
