"""One worker's dealings with a frontier: join, take, report, settle, leave."""

import itertools
import json
import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from albumcrawl.frontier import bloom, machine
from albumcrawl.frontier.connection import reaching_redis
from albumcrawl.frontier.crawl import Frontier
from albumcrawl.frontier.lease import Ack, Batch, Lease, Pause, Report, Return
from albumcrawl.frontier.proxies import ProxyPool
from albumcrawl.page import Page

#: A host other than the spider's own site gets so many tries, and so long a Retry-After.
OTHER_HOST_TRIES, OTHER_HOST_SECONDS = 3, 300


class Joined(NamedTuple):
    others: int
    pending: int
    pass_id: str
    #: False while the pass has yet to be seeded or rebuilt.
    ready: bool


class Member:
    def __init__(
        self,
        frontier: Frontier,
        own_hosts: Collection[str] = (),
        rates: Mapping[str, float] = {},
        probe_seconds: float = 30,
    ) -> None:
        """`rates` are hosts' own default rates. A HOST_RATE that was given overrides them."""
        self.frontier = frontier
        self.config = config = frontier.config
        self.pool = ProxyPool(frontier.server, config.MONGO_DATABASE)
        #: Once true, no page is leased without a proxy, even if the pool is empty.
        self.pooled = False
        self.name = machine.worker_name()
        #: Pages leased under a lower id may have sent links that Redis has since lost.
        self.trusted_from = 0
        self._next_id = 1
        #: Redis keeps the number of our last turn. If it has another, it has forgotten something.
        self._turn = 0
        self._turns = itertools.count(1)
        self._self = {
            "worker": self.name,
            "machine": machine.name(),
            "pool": self.pool.key,
            "lease_ms": round(config.FRONTIER_LEASE_SECONDS * 1000),
        }
        given = "HOST_RATE" in config.model_fields_set
        self._pacing = {
            "gap_ms": config.HOST_RATE and 1000 / config.HOST_RATE,
            "gaps_ms": {} if given else {host: 1000 / rate for host, rate in rates.items()},
            "own": dict.fromkeys(own_hosts, True),
            "patience_ms": 1000 * max(OTHER_HOST_SECONDS, OTHER_HOST_TRIES * config.BACKOFF_STEP),
            "probe_ms": 1000 * probe_seconds,
        }

    def _run(self, script: str, **args: Any) -> Any:
        return self.frontier.run(script, self._self | args)

    def join(self, rerun: str, starting: bool = True) -> Joined:
        """Sign on. `starting` is false when a running worker finds Redis wiped."""
        config = self.config
        size = bloom.dimensions(config.FRONTIER_BLOOM_CAPACITY, config.FRONTIER_BLOOM_ERROR_RATE)
        args = {"pass": datetime.now(UTC).isoformat(timespec="milliseconds"), "bloom": size}
        dead = self.frontier.dead_workers()
        return Joined(
            **json.loads(self._run("join", **args, dead=dead, rerun=rerun, starting=starting))
        )

    def heartbeat(
        self, held: Collection[int], rate: float = 0, bury: bool = True, leaving: bool = False
    ) -> None:
        self._run("heartbeat", held=list(held), rate=rate, bury=bury, leaving=leaving)

    def take(self, want: int, busy: Mapping[str, int], per_host: int) -> Batch | None:
        """Lease up to `want` pages. None if the pass is not ready, as after a wipe."""
        first_id, self._next_id = self._next_id, self._next_id + want
        turn = next(self._turns)
        reply = json.loads(
            self._run(
                "take",
                **self._pacing,
                want=want,
                next_id=first_id,
                turn=self._turn or False,
                next_turn=turn,
                busy=busy,
                per_host=per_host,
                chance=random.random(),
                pooled=self.pooled,
            )
        )
        if "unready" in reply:
            return None
        self._turn = turn
        if reply["forgot"]:
            self.trusted_from = first_id
        self.pooled = reply["pooled"]
        return Batch(
            [
                Lease(page=Page.loads(lease.pop("entry")), at=reply["now"], **lease)
                for lease in reply["leases"]
            ],
            reply["wait_ms"] / 1000,
            reply["pending"],
            reply["leased"],
            reply["pass_id"],
            json.loads(reply.get("halt", "null")),
        )

    def settle(self, acks: Sequence[Ack], returns: Sequence[Return]) -> bool:
        """End leases. If Redis turns out to have lost data, lower our trust in it instead."""
        backs = [
            {
                "id": back.id,
                "delay_ms": round(back.delay * 1000),
                "entry": back.suspect.dumps() if back.suspect else False,
            }
            for back in returns
        ]
        done = [ack._asdict() for ack in acks]
        if self._run("settle", acks=done, returns=backs, turn=self._turn or False):
            return True
        self.trusted_from, self._turn = self._next_id, 0
        return False

    def report(self, reports: Sequence[Report]) -> tuple[list[Pause], str | None]:
        """Returns the pauses that began and, if no way out has tries left, why."""
        # Plain successes on one lane are all alike, so one stands for them all.
        plain = [r for r in reports if r.kind == "ok" and not r.lease.probe]
        counts = Counter((r.lease.page.host, r.lease.proxy) for r in plain)
        latest = {(r.lease.page.host, r.lease.proxy): r for r in plain}
        encoded = [self._encode(report, counts[lane]) for lane, report in latest.items()]
        encoded += [self._encode(r, 1) for r in reports if r.kind != "ok" or r.lease.probe]
        reply = json.loads(
            self._run(
                "report",
                reports=encoded,
                step_ms=round(self.config.BACKOFF_STEP * 1000),
                max_tries=self.config.BACKOFF_MAX_TRIES,
            )
        )
        return [Pause.of(**pause) for pause in reply["pauses"]], reply.get("stranded")

    def _encode(self, report: Report, count: int) -> dict[str, Any]:
        lease, max_tries = report.lease, self.config.BACKOFF_MAX_TRIES
        if not report.own and report.kind != "route":
            max_tries = min(max_tries, OTHER_HOST_TRIES)
        return {
            "kind": report.kind,
            "reason": report.reason,
            "own": report.own,
            "retry_after_ms": round(report.retry_after * 1000),
            "max_tries": max_tries,
            "count": count,
            "host": lease.page.host,
            "tries": lease.page.extra.get("tries", 0),
            "proxy": lease.proxy,
            "at": lease.at,
            "probe": lease.probe,
            "canary": lease.canary,
        }

    @reaching_redis()
    def failed_alone(self, host: str, proxy: str, at: int) -> bool | None:
        """Whether a probe showed the lane to be well while a request from `at` failed on it.

        False if the lane was paused instead, and None while no probe has answered.
        """
        stored = self.frontier.server.get(f"albumcrawl:lane:{host}|{proxy}")
        lane = json.loads(stored or "null")
        if lane is None or lane["paused_at"] >= at:
            return False
        if lane["cleared_at"] >= at:
            return True
        return None if proxy and proxy in self.pool.urls() else False

    @reaching_redis()
    def pushed(self, key: str) -> list[str]:
        """The first lines of the list `key`. They stay there until `forget_pushed`."""
        return list(self.frontier.server.lrange(key, 0, 99))

    @reaching_redis()
    def forget_pushed(self, key: str, lines: Sequence[str]) -> None:
        for line in lines:
            self.frontier.server.lrem(key, 1, line)
