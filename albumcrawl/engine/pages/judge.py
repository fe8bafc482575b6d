"""Runs the lanes of `doubt`: it tells them each answer, and carries out their steps."""

import asyncio
import time
from collections.abc import Collection, Iterable

from albumcrawl.engine.doubt import answers
from albumcrawl.engine.doubt.answers import Accept, Answer, AskAgain, Control, Step
from albumcrawl.engine.doubt.expectations import Expectations
from albumcrawl.engine.doubt.lane import Lane
from albumcrawl.engine.pages.alarm import LayoutAlarm
from albumcrawl.engine.pages.controls import ControlFetcher, KnownControls
from albumcrawl.engine.pages.health import Health
from albumcrawl.engine.pages.news import Fields, NewsReader
from albumcrawl.engine.pages.visit import Visit
from albumcrawl.engine.process.lifetime import Lifetime

Verdict = Accept | AskAgain
#: A host and a proxy.
LaneKey = tuple[str, str]


class Judge:
    def __init__(
        self,
        reader: NewsReader,
        usual: Expectations,
        controls: KnownControls,
        fetcher: ControlFetcher,
        health: Health,
        alarm: LayoutAlarm,
        lifetime: Lifetime,
        delay: float,
    ) -> None:
        self._reader, self._usual, self._controls, self._fetcher = reader, usual, controls, fetcher
        self._health, self._alarm, self._lifetime, self._delay = health, alarm, lifetime, delay
        #: Only the lanes that have doubts.
        self._lanes: dict[LaneKey, Lane] = {}
        self._waiting: dict[Answer, tuple[asyncio.Future[Verdict], Fields]] = {}

    @property
    def doubted_hosts(self) -> set[str]:
        return {host for host, _ in self._lanes}

    @property
    def hosts_on_hold(self) -> set[str]:
        """No more of their pages are wanted until a doubt is settled."""
        return {host for (host, _), lane in self._lanes.items() if lane.wants_quiet}

    async def hear(self, visit: Visit) -> asyncio.Future[Verdict]:
        """Take a page's answer. Its verdict is ready at once, unless it is bad news."""
        page = visit.page
        if visit.trouble:
            await self._health.recall(visit.lease)
        answer, fields = self._reader.read(visit)
        if answer.bad and self._controls.are_wanted(page.host, answer):
            for control, signs in await self._lifetime.call_store(self._controls.from_ledger, page):
                self._controls.of(page.host).add(control, signs)
        if answer.gave:
            self._health.note_page(visit.lease, is_good=answer.bad is None)
        if answer.gave and page.is_repeatable:
            self._controls.of(page.host).add(Control(page.url, answer.size, page), answer.gave)
        verdict: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self._waiting[answer] = verdict, fields
        key = page.host, visit.proxy
        if key not in self._lanes:
            watches = self._reader.watches_layout(page.host)
            self._lanes[key] = Lane(self._controls.of(page.host), self._delay, watches)
        self._carry_out(key, self._lanes[key].hear(answer, time.monotonic()))
        return verdict

    def review(self, dry: Collection[str], busy: Collection[str]) -> None:
        """Let time pass. No page is coming from the `dry` hosts, and `busy` ones have some out."""
        now = time.monotonic()
        for (host, proxy), lane in list(self._lanes.items()):
            is_quiet = host not in busy
            self._carry_out((host, proxy), lane.review(now, is_quiet and host in dry, is_quiet))

    def release_all(self) -> None:
        """Make all pages in doubt pending again, since the run is over."""
        for key, lane in list(self._lanes.items()):
            self._carry_out(key, lane.release())

    def _carry_out(self, key: LaneKey, steps: Iterable[Step]) -> None:
        for step in steps:
            match step:
                case Accept() | AskAgain():
                    self._give_verdict(step)
                case answers.FetchControl(control, like):
                    self._lifetime.spawn(self._check(key, control, like.ticket))
                case answers.Pause(cause):
                    self._health.pause(cause.ticket)
                case answers.Resume(cause):
                    self._health.resume(cause.ticket.lease)
                case answers.Alarm(sign, samples):
                    self._lifetime.fail(self._alarm.ring(sign, [each.ticket for each in samples]))
        if not self._lanes[key].has_doubts:
            del self._lanes[key]

    def _give_verdict(self, verdict: Verdict) -> None:
        future, fields = self._waiting.pop(verdict.answer)
        page = verdict.answer.ticket.page
        if isinstance(verdict, Accept):
            for group, signs in fields.items():
                self._usual.learn(group, signs, page if page.is_repeatable else None)
        future.set_result(verdict)

    async def _check(self, key: LaneKey, control: Control, like: Visit) -> None:
        lane = self._lanes[key]
        visit = await self._fetcher.fetch(control.ticket, like.lease)
        if visit is None or self._lifetime.is_run_ending:
            self._carry_out(key, lane.drop_check())
        elif visit.trouble and visit.trouble.kind == "route":
            self._health.pause(visit)
            self._carry_out(key, lane.drop_check())
        else:
            answer, _ = self._reader.read(visit)
            self._carry_out(key, lane.hear_control(answer, time.monotonic()))
