"""One worker's dealings with a frontier: join, take, report, settle, leave."""

import itertools
import json
import math
import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from albumcrawl.engine.frontier import bloom, machine
from albumcrawl.engine.frontier.connection import reaching_redis
from albumcrawl.engine.frontier.frontier import ROBOTS_SECONDS, Frontier
from albumcrawl.engine.frontier.lease import (
    Ack,
    Batch,
    Lease,
    Outlook,
    Pause,
    Report,
    Return,
    SickHost,
)
from albumcrawl.engine.frontier.proxies import ProxyPool
from albumcrawl.engine.page import Page

#: A host that is not the crawl's own gets so many tries, and so long a Retry-After.
OTHER_HOST_TRIES, OTHER_HOST_SECONDS = 3, 300
#: The fields of a `Batch` that are in the script's reply as they are.
_AS_SENT = ("pending", "leased", "workers", "pass_id", "dry", "cookies")


class Pace(NamedTuple):
    """Seconds between requests to one host through one proxy."""

    gap: float = 0
    #: Hosts that have gaps of their own.
    gaps: Mapping[str, float] = {}
    #: Gaps vary by this share.
    jitter: float = 0.4
    obeys_crawl_delay: bool = True
    #: How long a probe may take before another is sent.
    probe_seconds: float = 30
    #: Whether each page of a host that was given up still gets its own requests.
    asks_anyway: bool = False

    @property
    def all_gaps(self) -> list[float]:
        return [self.gap, *self.gaps.values()]


class Joined(NamedTuple):
    others: int
    pending: int
    pass_id: str
    #: The seen set is new, and has yet to be filled.
    blank: bool
    #: The pass is open to workers.
    is_ready: bool
    #: Workers that were found dead.
    died: Sequence[str]
    #: When this worker joined and when the pass began, in milliseconds on Redis's clock.
    now: int
    began: int


class Member:
    def __init__(self, frontier: Frontier, pace: Pace, own_hosts: Collection[str] = ()) -> None:
        self.frontier = frontier
        self.config = config = frontier.config
        self.pool = ProxyPool(frontier.server, config.MONGO_DATABASE)
        #: Once true, no page is leased without a proxy, even if the pool is empty.
        self.pooled = False
        #: The gaps that `scrapy pace` has set, by domain. They go before those of `pace`.
        self.steered: Mapping[str, float] = {}
        self._steered_before: Mapping[str, float] = {}
        self.name = machine.worker_name()
        #: Pages leased under a lower id may have sent links that Redis has since lost.
        self.trusted_from = 0
        #: How often that trust has been lowered.
        self.doubts = 0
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
        self._pacing = {
            "gap_ms": 1000 * pace.gap,
            "gaps_ms": {host: 1000 * gap for host, gap in pace.gaps.items()},
            "jitter": min(pace.jitter, 1),
            "obeys_delay": pace.obeys_crawl_delay,
            "asks_anyway": pace.asks_anyway,
            "own": dict.fromkeys(own_hosts, True),
            "patience_ms": 1000 * max(OTHER_HOST_SECONDS, OTHER_HOST_TRIES * config.BACKOFF_STEP),
            "probe_ms": 1000 * pace.probe_seconds,
        }

    def _paced(self, steered: Mapping[str, float]) -> dict[str, Any]:
        gaps = {host: round(1000 * gap, 3) for host, gap in steered.items()}
        return self._pacing | {"steered_ms": gaps, "chance": random.random()}

    def _run(self, script: str, **args: Any) -> Any:
        return self.frontier.run(script, self._self | args)

    def join(self, rerun: str, starting: bool = True, after: str | None = None) -> Joined:
        """Sign on at the start, after a wipe, or for the pass that follows the pass `after`."""
        config = self.config
        reply = self._run(
            "join",
            bloom=bloom.dimensions(
                config.FRONTIER_BLOOM_CAPACITY, config.FRONTIER_BLOOM_ERROR_RATE
            ),
            dead=self.frontier.dead_workers(),
            robots_ms=1000 * ROBOTS_SECONDS,
            rerun=rerun,
            starting=starting,
            after=after or False,
            **{"pass": datetime.now(UTC).isoformat(timespec="milliseconds")},
        )
        return Joined(**json.loads(reply))

    def heartbeat(
        self,
        held: Collection[int],
        outlook: Outlook = Outlook(),  # noqa: B008
        reclaim: bool = True,
        leaving: bool = False,
    ) -> list[str]:
        """Keep the leases in `held`, and end our others. Returns the workers found dead."""
        quota = outlook.quota < math.inf and outlook.quota
        facts = {"held": list(held), "rate": outlook.rate, "quota": quota}
        reply = self._run("heartbeat", **facts, reclaim=reclaim, leaving=leaving)
        return list(reply)

    @reaching_redis()
    def renew(self) -> None:
        """Keep our leases, if we still have them. Safe to call from another thread."""
        seconds, _ = self.frontier.server.time()
        until = (seconds + 1 + self.config.FRONTIER_LEASE_SECONDS) * 1000
        self.frontier.server.zadd(f"{self.frontier.prefix}workers", {self.name: until}, xx=True)

    def take(
        self, want: int, busy: Mapping[str, int], per_host: int, awaited: Collection[str] = ()
    ) -> Batch | None:
        """Lease up to `want` pages. None if the pass is not ready, as after a wipe."""
        first_id, self._next_id = self._next_id, self._next_id + want
        turn, steered = next(self._turns), self.steered
        summary, *entries = self._run(
            "take",
            **self._paced(steered),
            has_new_pace=steered != self._steered_before,
            want=want,
            next_id=first_id,
            turn=self._turn or False,
            next_turn=turn,
            busy=busy,
            per_host=per_host,
            awaited=list(awaited),
            pooled=self.pooled,
        )
        reply = json.loads(summary)
        if "unready" in reply:
            return None
        self._turn, self.pooled, self._steered_before = turn, reply["pooled"], steered
        if reply["forgot"]:
            self.trusted_from, self.doubts = first_id, self.doubts + 1
        return Batch(
            leases=[
                Lease(page=Page.loads(entry), at=reply["now"], **terms)
                for terms, entry in zip(reply["leases"], entries, strict=True)
            ],
            wait=reply["wait_ms"] / 1000,
            age=(reply["now"] - reply["began"]) / 1000,
            sick=sorted(SickHost(**host) for host in reply["sick"]),
            **{name: reply[name] for name in _AS_SENT},
        )

    def distrust(self) -> None:
        """Note that Redis may have lost the links of any page that is leased now."""
        self.trusted_from, self.doubts = self._next_id, self.doubts + 1

    def settle(self, acks: Sequence[Ack], returns: Sequence[Return]) -> bool:
        """End leases. If Redis turns out to have lost data, lower our trust in it instead."""
        plain, others = [], []
        for ack in acks:
            lease = ack.lease
            if lease.probe or lease.page.budgets or lease.page.claim or ack.refills:
                others.append({"id": lease.id, "fetched": not lease.state, "refills": ack.refills})
            else:
                plain.append(lease.id)
        if self._run(
            "settle",
            plain=plain,
            acks=others,
            fruitful=list({ack.lease.page.host for ack in acks if ack.fruitful}),
            writes=max((ack.writes for ack in acks), default=0),
            returns=list(map(_encoded, returns)),
            turn=self._turn or False,
        ):
            return True
        self.distrust()
        self._turn = 0
        return False

    def report(self, reports: Sequence[Report]) -> tuple[list[Pause], str | None]:
        """Tell lanes the news. Returns the new pauses and, if no way out has tries left, why."""
        # The successes on one lane are all alike, so the last stands for them all.
        good = {(report.host, report.proxy): report for report in reports if report.kind == "ok"}
        counts = Counter((report.host, report.proxy) for report in reports if report.kind == "ok")
        encoded = [
            report._asdict()
            | {
                "retry_after_ms": round(report.retry_after * 1000),
                "count": counts[report.host, report.proxy],
            }
            for report in [*good.values(), *(each for each in reports if each.kind != "ok")]
        ]
        step_ms, max_tries = round(self.config.BACKOFF_STEP * 1000), self.config.BACKOFF_MAX_TRIES
        reply = json.loads(
            self._run("report", reports=encoded, step_ms=step_ms, max_tries=max_tries)
        )
        return [Pause.of(**pause) for pause in reply["pauses"]], reply.get("stranded")

    def book(self, host: str, proxy: str) -> tuple[int, float]:
        """A turn for a request with no lease: its time on Redis's clock, and the seconds until it.

        If the lane is paused, nothing is booked and the seconds are negative.
        """
        now, wait = self._run("book", **self._paced(self.steered), host=host, proxy=proxy)
        return now + max(0, wait), wait / 1000

    def pushed(self, key: str, most: int) -> list[bytes]:
        """Lines that were pushed to `key`. They are ours until `forget_pushed`, or our death."""
        return list(map(bytes.fromhex, self._run("pushed", key=key, most=most)))

    @reaching_redis()
    def forget_pushed(self, lines_to_keep: Sequence[bytes]) -> None:
        """Empty our inbox. The lines to keep come back at our death, until `forget_kept_lines`."""
        inbox = f"{self.frontier.prefix}inbox:{self.name}"
        if lines_to_keep:
            self.frontier.server.rpush(f"{inbox}:kept", *lines_to_keep)
        self.frontier.server.delete(inbox)

    @reaching_redis()
    def forget_kept_lines(self) -> None:
        self.frontier.server.delete(f"{self.frontier.prefix}inbox:{self.name}:kept")


def _encoded(back: Return) -> dict[str, Any]:
    retry = {"entry": back.retry.dumps(), "host": back.retry.host} if back.retry else {}
    return {"id": back.id, "delay_ms": round(back.delay * 1000), **retry}
