"""The loop for a spider that stays: its seeds join the crawl whenever they are due."""

import time

from albumcrawl.engine.frontier.lease import Batch
from albumcrawl.engine.run.loop import Loop

#: How often the spider is asked for the seeds that are due. It gives a backlog again each time,
#: so the wait grows with that.
SEED_SECONDS, SECONDS_A_SEED = 0.5, 0.002
#: A pass ends when its work is done, but lasts so many seconds at least and at most.
SHORTEST_PASS, LONGEST_PASS = 1, 120
#: The wait after a run has failed.
RESTART_SECONDS = 30


class StayingLoop(Loop):
    """One run goes through all passes, and no pass waits for a page: what is left joins the next.

    Passes still empty the seen set, and give hosts and pages that failed another chance.
    """

    async def _run_pass(self) -> None:
        lifetime, last_seeds, has_worked = self.lifetime, 0.0, False
        await self._join(after=None if lifetime.run.is_first else self._pass_id)
        while not lifetime.is_run_ending:
            self.seeds.hand_over()
            batch = await self.turns.take()
            if not batch or batch.pass_id != self._pass_id or self.holdings.has_database_changed:
                has_worked = False
                await self._join()
            elif self._is_over(batch, has_worked):
                has_worked = False
                await lifetime.call_store(self.exchange.look_further, batch.sick, set())
                await self._join(after=self._pass_id)
            else:
                has_worked |= bool(batch.leases)
                wait = max(SEED_SECONDS, SECONDS_A_SEED * self.seeds.count)
                if time.monotonic() >= last_seeds + wait and not self.seeds.are_coming:
                    last_seeds = time.monotonic()
                    await self.seeds.read()
                await self.turns.rest_after(batch)

    def _is_over(self, batch: Batch, has_worked: bool) -> bool:
        is_done = has_worked and batch.age >= SHORTEST_PASS and not self._has_work(batch)
        return is_done or batch.age >= LONGEST_PASS

    def _seconds_to_the_next_pass(self) -> float:
        return RESTART_SECONDS
