"""Runs the lanes of `doubt`: it tells them each answer, and carries out their steps."""

import asyncio
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from scrapy.crawler import Crawler

from albumcrawl.config import Config
from albumcrawl.engine.doubt import answers
from albumcrawl.engine.doubt.answers import Accept, Answer, AskAgain, Control, Step
from albumcrawl.engine.doubt.lane import Lane, without_doubt
from albumcrawl.engine.frontier.lease import Kind, Lease, Report
from albumcrawl.engine.pages.alarm import ring_alarm
from albumcrawl.engine.pages.controls import KnownControls
from albumcrawl.engine.pages.holdings import Holdings
from albumcrawl.engine.pages.news import Fields, NewsReader
from albumcrawl.engine.pages.visit import Trouble, Visit
from albumcrawl.engine.process import signals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.sites import Sites

Verdict = Accept | AskAgain
#: A host and a proxy.
LaneKey = tuple[str, str]


@dataclass(eq=False)
class Judge:
    crawler: Crawler
    config: Config
    reader: NewsReader
    controls: KnownControls
    sites: Sites
    holdings: Holdings
    lifetime: Lifetime

    def __post_init__(self) -> None:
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
        answer, fields = self.reader.read(visit)
        await self.controls.learn_from(page, answer)
        if answer.gave and not answer.bad and (visit.lease.watched or not visit.lease.known):
            self._report_recovery(visit.lease)  # Redis hears of it before it gets the page's links
        verdict: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self._waiting[answer] = verdict, fields
        if visit.lease.given_up and not (visit.trouble and visit.trouble.retry_after):
            self._give_verdict(without_doubt(answer, self.config.RETRY_DELAY))
            return verdict
        key = page.host, visit.proxy
        if key not in self._lanes:
            watches = self.reader.watches_layout(page.host)
            self._lanes[key] = Lane(self.controls.of(page.host), self.config.RETRY_DELAY, watches)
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
                    self.lifetime.spawn(self._check(key, control, like.ticket))
                case answers.Pause(cause):
                    self._report_trouble(cause.ticket)
                case answers.GuessAgain():
                    self.holdings.misleading_hosts.add(key[0])
                case answers.Resume(cause):
                    self._report_recovery(cause.ticket.lease)
                case answers.Alarm(sign, samples):
                    self.lifetime.fail(ring_alarm(self.crawler, self.config, sign, samples))
        if not self._lanes[key].has_doubts:
            del self._lanes[key]

    def _give_verdict(self, verdict: Verdict) -> None:
        future, fields = self._waiting.pop(verdict.answer)
        if isinstance(verdict, Accept):
            self.reader.learn(verdict.answer.ticket.page, fields)
        future.set_result(verdict)

    async def _check(self, key: LaneKey, control: Control, like: Visit) -> None:
        lane = self._lanes[key]
        visit = await self.controls.fetch(control.ticket, like.lease)
        if visit is None or self.lifetime.is_run_ending:
            self._carry_out(key, lane.drop_check())
        else:
            answer, _ = self.reader.read(visit)
            self._carry_out(key, lane.hear_control(answer, time.monotonic()))

    def _report_recovery(self, lease: Lease) -> None:
        """Tell the frontier, and so all workers, that this lease's lane works."""
        host = lease.page.host
        self.sites.add_working(host)
        self.holdings.report(Report(host, lease.proxy, lease.at, "ok"))
        if lease.probe:
            self.crawler.signals.send_catch_log(signals.host_recovered, host=host)

    def _report_trouble(self, cause: Visit) -> None:
        """Have the frontier pause this visit's lane, or its way out if that is what failed."""
        lease, own = cause.lease, self.sites.is_own(cause.lease)
        trouble = cause.trouble or Trouble("fault", cause.outcome.reason or "pages give nothing")
        kind: Kind = "fault" if trouble.kind == "cut" else trouble.kind
        tries = self.config.BACKOFF_MAX_TRIES if kind == "route" else self.sites.tries_for(lease)
        where = lease.page.host, lease.proxy, lease.at
        self.holdings.report(Report(*where, kind, trouble.reason, trouble.retry_after, own, tries))
