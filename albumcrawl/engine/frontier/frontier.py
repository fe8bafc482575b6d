"""One crawl's keys in Redis. Every call blocks, and raises `Unavailable` while Redis is away."""

import itertools
import json
import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from albumcrawl.config import Config
from albumcrawl.engine.frontier import machine
from albumcrawl.engine.frontier.connection import Server, reaching_redis, run
from albumcrawl.engine.frontier.lease import Pause
from albumcrawl.engine.page import Page, host_of
from albumcrawl.items import digest
from albumcrawl.links import URGENT
from albumcrawl.utils import urls
from albumcrawl.utils.batches import chunks

ROBOTS_SECONDS = 24 * 3600
LOCK_SECONDS = 10
#: Pages a script call. Redis serves nobody else meanwhile.
CHUNK = 1000
#: A Redis command for sets, the name of a note, and the command's values.
NoteStep = tuple[str, str, Sequence[str]]


class Overview(NamedTuple):
    pending: int
    leased: int
    #: Each live worker's pages a second.
    workers: dict[str, float]
    pauses: list[Pause]
    #: False before the first run, and after Redis has lost the frontier.
    ready: bool
    #: How many more records the live workers may store.
    quota: float

    @property
    def seconds_left(self) -> float | None:
        """For the pages that are known now, or until the workers reach their limits."""
        rate = sum(self.workers.values())
        return min(self.pending + self.leased, self.quota) / rate if rate else None


class Frontier:
    """The pages that a crawl has seen and has yet to visit."""

    def __init__(self, server: Server, config: Config, crawl_id: str) -> None:
        self.server: Any = server
        self.config = config
        self._stem = f"albumcrawl:db:{config.MONGO_DATABASE}:crawl:{crawl_id}:"
        #: From MongoDB, so that a dropped or different database finds an empty frontier.
        self.epoch = ""

    @property
    def prefix(self) -> str:
        return f"{self._stem}{self.epoch}:"

    def run(self, script: str, args: dict[str, Any], *rest: bytes | str) -> Any:
        return run(self.server, script, self.prefix, args, *rest)

    def add(self, pages: Sequence[Page], is_capped: bool = True) -> tuple[int, list[Page]]:
        """Queue the unseen pages. Returns how many, and those that a full queue turned away."""
        queued, overflow = 0, []
        for chunk in chunks(pages, CHUNK):
            runs = [
                (len(list(run)), *kind, self._rank(kind[0]))
                for kind, run in itertools.groupby(chunk, _kind)
            ]
            count, *refused = self.run(
                "add",
                {"runs": runs, "cap": self.config.FRONTIER_MAX_PENDING if is_capped else 0},
                b"".join([page.seen_digest for page in chunk]),
                "\n".join([page.dumps() for page in chunk]),
            )
            queued += count
            overflow += [chunk[index] for index in refused]
        return queued, overflow

    def mark_seen(self, digests: Iterable[bytes]) -> None:
        for chunk in chunks(digests, CHUNK):
            runs = [(len(chunk), False, 0, False, False, False, 0)]
            self.run("add", {"runs": runs, "cap": 0}, b"".join(chunk), "")

    def refund(self, pages: Iterable[Page]) -> None:
        """Give their budgets back what was paid for pages that are to be fetched again."""
        if counts := Counter(budget[0] for page in pages for budget in page.budgets):
            self.run("refund", {"pages": counts})

    def _rank(self, host: str) -> int:
        for domain, rank in self.config.HOST_PRIORITIES.items():
            if urls.is_within(host.partition(":")[0], domain):
                return rank
        return 0

    def pending_pages(self) -> Iterator[Page]:
        """All waiting pages. Whole only while no worker takes any."""
        with reaching_redis():
            for key in self.server.scan_iter(f"{self.prefix}queue:*", count=CHUNK):
                for start in range(0, self.server.llen(key), CHUNK):
                    yield from map(Page.loads, self.server.lrange(key, start, start + CHUNK - 1))
            for stored, _ in self.server.zscan_iter(f"{self.prefix}later"):
                yield Page.loads(json.loads(stored)["entry"])

    def leased_pages(self) -> Iterator[Page]:
        with reaching_redis():
            for worker, _ in self.lease_ends():
                for stored in self.server.hvals(f"{self.prefix}leases:{worker}"):
                    yield Page.loads(json.loads(stored)["entry"])

    @reaching_redis()
    def waiting_hosts(self) -> set[str]:
        """The hosts that have pending pages."""
        with self.server.pipeline() as transaction:
            for name in ("due", "ready", "later"):
                transaction.zrange(f"{self.prefix}{name}", 0, -1)
            due, ready, later = transaction.execute()
        return {*due, *ready, *(json.loads(each)["host"] for each in later)}

    def lift_blocks(self, domains: Iterable[str]) -> None:
        """End the pauses of these domains' blocked hosts, as there are new cookies for them."""
        self.run("lift", {"domains": dict.fromkeys(domains, True)})

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Held by one worker of the database at a time. A dead worker's runs out."""
        key = f"albumcrawl:db:{self.config.MONGO_DATABASE}:lock:{name}"
        lock = self.server.lock(key, LOCK_SECONDS, sleep=0.01, raise_on_release_error=False)
        with reaching_redis(), lock:
            yield

    def set_ready(self, pass_id: str) -> bool:
        """Let workers take pages. False if Redis was wiped since the pass `pass_id` began."""
        return bool(self.run("ready", {"pass": pass_id}))

    @reaching_redis()
    def close_pass(self) -> None:
        """Make the next run start a new pass, though pages are pending."""
        self.server.hset(f"{self.prefix}state", "closed", 1)

    @reaching_redis()
    def is_pass_closed(self) -> bool:
        return bool(self.server.hexists(f"{self.prefix}state", "closed"))

    @reaching_redis()
    def set_stateful(self, is_stateful: bool) -> None:
        """Note whether the pass depends on what a spider has in memory."""
        self.server.hset(f"{self.prefix}state", "stateful", int(is_stateful))

    @reaching_redis()
    def is_stateful(self) -> bool:
        return bool(self.server.hget(f"{self.prefix}state", "stateful") == "1")

    @reaching_redis()
    def lease_ends(self) -> list[tuple[str, float]]:
        """When each worker's leases end, unless it renews them."""
        return list(self.server.zrange(f"{self.prefix}workers", 0, -1, withscores=True))

    def numbers(self, claims: Sequence[tuple[str, int, str, str]], pass_id: str) -> list[int]:
        """A number for each item, so that those of a pass that share a name keep apart."""
        short = [(digest(name)[:16], *rest) for name, *rest in claims]
        return list(self.run("numbers", {"claims": short, "pass": pass_id}))

    @reaching_redis()
    def writes(self) -> int:
        """MongoDB's count of this crawl's writes, when a page was last acknowledged."""
        return int(self.server.hget(f"{self.prefix}state", "writes") or 0)

    @reaching_redis()
    def cookies(self) -> dict[str, str]:
        return dict(self.server.hgetall(f"{self.prefix}cookies"))

    @reaching_redis()
    def share_cookies(self, cookies: dict[str, str]) -> int:
        """Returns the number that `Batch.cookies` now has."""
        with self.server.pipeline() as transaction:
            transaction.hset(f"{self.prefix}cookies", mapping=cookies)
            return int(transaction.hincrby(f"{self.prefix}state", "cookies").execute()[1])

    @reaching_redis()
    def robots(self, origin: str) -> str | None:
        """The robots.txt that a worker fetched from `origin` within the last day."""
        fetched, _, text = (self.server.hget(f"{self.prefix}robots", origin) or "0").partition(" ")
        return text if time.time() - float(fetched) < ROBOTS_SECONDS else None

    @reaching_redis()
    def forget_robots(self) -> None:
        """Have each site asked for its robots.txt again."""
        self.server.unlink(f"{self.prefix}robots")

    @reaching_redis()
    def crawl_delays(self) -> dict[str, float]:
        """The seconds that each host's robots.txt asks for between requests."""
        delays = self.server.hgetall(f"{self.prefix}delays")
        return {host: float(milliseconds) / 1000 for host, milliseconds in delays.items()}

    def set_robots(self, origin: str, text: str, delay: float) -> None:
        self.run("robots", {
            "origin": origin, "host": host_of(origin), "delay_ms": round(delay * 1000)
        }, f"{time.time():.0f} {text}")  # fmt: skip

    @reaching_redis()
    def notes(self, steps: Sequence[NoteStep]) -> list[Any]:
        """Do these steps on a spider's notes, and return their results."""
        with self.server.pipeline() as transaction:
            for command, name, values in steps:
                getattr(transaction, command)(f"{self.prefix}notes:{name}", *values)
            if added := {name for command, name, _ in steps if command == "sadd"}:
                transaction.sadd(f"{self.prefix}notes", *added)
            return list(transaction.execute()[: len(steps)])

    @reaching_redis()
    def dead_workers(self) -> list[str]:
        return list(filter(machine.has_died, self.server.zrange(f"{self.prefix}workers", 0, -1)))

    def overview(self) -> Overview:
        """Workers that died on this machine are left out at once, others when their lease ends."""
        found = json.loads(self.run("overview", {"dead": dict.fromkeys(self.dead_workers(), True)}))
        pauses = [Pause.of(**pause, now=found["now"]) for pause in found["pauses"]]
        quota = math.inf if found["quota"] is False else found["quota"]
        counts = found["pending"], found["leased"]
        return Overview(*counts, found["workers"], pauses, found["ready"], quota)

    @reaching_redis()
    def forget_other_epochs(self) -> None:
        """Free the memory of this crawl's frontiers for databases that are gone."""
        for key in self.server.scan_iter(f"{self._stem}*", count=CHUNK):
            if not key.startswith(self.prefix):
                self.server.unlink(key)


def _kind(page: Page) -> tuple[str, int, int, bool, int]:
    priority = max(-URGENT, min(page.priority, URGENT))
    distance = False if page.distance is None else page.distance + 1
    return page.host, priority, page.first and page.behind, page.force, distance
