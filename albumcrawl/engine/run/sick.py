"""Decides how long a pass waits once only the pages of sick hosts are left."""

from collections.abc import Sequence
from functools import partial

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.frontier.lease import Batch, SickHost
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.sites import Sites
from albumcrawl.engine.run import messages


class SickHosts:
    def __init__(self, crawl: Crawl, sites: Sites, lifetime: Lifetime) -> None:
        self._crawl, self._sites, self._lifetime = crawl, sites, lifetime
        self._recorded: dict[str, str] | None = None

    async def review(self, batch: Batch) -> None:
        """Record the sick hosts, and end the run if it has waited for them long enough.

        A worker that repeats waits until its next pass is due. Any other waits until the hosts
        have used up their tries. Either way, their pages stay pending.
        """
        lifetime, config, sick = self._lifetime, self._crawl.config, batch.sick
        await self._record(sick)
        if not sick:
            return
        if lifetime.repeats:
            if batch.age >= config.REPEAT_EVERY:
                lifetime.end_run("finished")
        elif all(each.is_halted for each in sick):
            if {host for _, host in self._sites.sources.values()} - {each.host for each in sick}:
                # The other sources are done, and the next run should read them again.
                await lifetime.call_store(self._crawl.frontier.close_pass)
            lifetime.fail(messages.halted(sick, lifetime.run, config))

    async def _record(self, sick: Sequence[SickHost]) -> None:
        """Keep them in MongoDB, for `status` and the report."""
        if (reasons := {each.host: each.reason for each in sick}) != self._recorded:
            rows = [{"host": host, "reason": reason} for host, reason in reasons.items()]
            await self._lifetime.call_store(partial(self._crawl.record.update, sick_hosts=rows))
            self._recorded = reasons
