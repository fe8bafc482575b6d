"""Sends one message to `ALERT_URL` when a trouble begins, and one when it ends.

The `alerts` collection says which troubles are open, so passes and workers do not repeat them.
"""

import asyncio
import logging
import queue
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler

from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.frontier.lease import Pause
from albumcrawl.engine.process import signals
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.sites import Sites
from albumcrawl.engine.storage.ledger import on_hosts
from albumcrawl.engine.storage.sources import SILENT_PASSES
from albumcrawl.errors import Fatal
from albumcrawl.items import digest
from albumcrawl.output import notify
from albumcrawl.spider import sources_reviewed
from albumcrawl.utils import wording

logger = logging.getLogger(__name__)
#: A host's trouble gets a message once it has outlasted this many pauses.
BLOCKED_TRIES = 3
#: How long a process that is ending waits for its last message to go out.
EXIT_SECONDS = 5
MAX_LINES = 20
FAILED, DIED, HOST, SOURCE = "failed", "died", "host ", "source "


def _recovery(host: str) -> dict[str, str]:
    return {HOST + host: f"{host} has recovered: it gives pages again."}


class Alerts:
    """All work is done in one thread of its own, so a dead alert service holds nothing up."""

    def __init__(self, crawler: Crawler, crawl: Crawl, sites: Sites, lifetime: Lifetime) -> None:
        self._crawl, self._sites, self._lifetime, self.crawl_id = crawl, sites, lifetime, crawl.id
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()
        crawler.signals.connect(self._paused, signals.paused)
        crawler.signals.connect(self._answered, signals.host_recovered)
        crawler.signals.connect(self._workers_died, signals.workers_died)
        crawler.signals.connect(self._run_ended, signals.run_ended)
        crawler.signals.connect(self._sources_reviewed, sources_reviewed)
        crawler.signals.connect(self._closed, scrapy_signals.spider_closed)

    @property
    def _marker(self) -> Path:
        """Stands in for the collection when the trouble is that a store cannot be reached."""
        return self._crawl.config.ALBUMCRAWL_HOME / "alerts" / digest(self.crawl_id)

    # What happens.

    def _is_watched(self, host: str) -> bool:
        sites = self._sites
        return sites.is_main(host) or any(host == its for _, its in sites.sources.values())

    def _paused(self, pause: Pause) -> None:
        host = pause.host
        if host and pause.tries >= BLOCKED_TRIES and self._is_watched(host):
            self._later(self._open, {HOST + host: f"{pause}, after {pause.tries} tries."})

    def _answered(self, host: str) -> None:
        if self._is_watched(host):
            self._later(self._close, _recovery(host))

    def _workers_died(self, workers: list[str]) -> None:
        text = f"A worker died: {', '.join(workers)}. Its pages are pending again."
        self._later(self._open, {DIED: text})

    def _run_ended(self) -> None:
        run, hosts = self._lifetime.run, dict(self._sites.sources.values())
        if run.error:
            self._later(self._failed, run.error)
        elif run.reason in ("finished", "limit"):
            over = dict.fromkeys([FAILED, DIED], "The crawl has recovered: a run ended well.")
            self._later(self._close, over)
            self._later(self._review_hosts)
        if run.has_joined:
            self._later(self._review_sources, hosts)

    def _sources_reviewed(self, silent: Mapping[str, str]) -> None:
        self._later(self._review_a_watch, silent)

    async def _closed(self) -> None:
        if (error := self._lifetime.run.error) and not self._crawl.is_connected:
            self._later(self._failed_to_start, error)
        done = threading.Event()
        self._jobs.put(done.set)
        if not await asyncio.to_thread(done.wait, EXIT_SECONDS):
            logger.warning("The alert service in ALERT_URL has not answered.")

    # In the thread.

    def _later(self, job: Callable[..., object], *args: object) -> None:
        self._jobs.put(partial(job, *args))

    def _work(self) -> None:
        while True:
            with suppress(Fatal, OSError):  # a store is away: the trouble will be seen again
                self._jobs.get()()

    def _failed(self, error: Fatal) -> None:
        if not self._crawl.is_connected:
            return
        is_told = any(topic.startswith(HOST) for topic in self._open_topics())
        if not (is_told and error.reason in ("blocked", "no_network")):
            self._open({FAILED: f"The crawl failed: {error}"})

    def _failed_to_start(self, error: Fatal) -> None:
        if not self._marker.exists() and self._send("trouble", [f"The crawl failed: {error}"]):
            self._marker.parent.mkdir(parents=True, exist_ok=True)
            self._marker.touch()

    def _review_hosts(self) -> None:
        """Close the troubles of hosts that gave pages with no probe, as their pause had expired."""
        sick = (self._crawl.record.load() or {}).get("sick_hosts", ())
        hosts = {
            topic.removeprefix(HOST) for topic in self._open_topics() if topic.startswith(HOST)
        }
        for host in hosts - {each["host"] for each in sick}:
            if self._crawl.ledger.first(
                {"pass": self._crawl.ledger.pass_id, "status": 200} | on_hosts(host)
            ):
                self._close(_recovery(host))

    def _review_sources(self, hosts: Mapping[str, str]) -> None:
        told, silent, well = self._open_topics(), {}, {}
        for source in self._crawl.sources.all():
            name, why = source["source"], source["is_failing"] and source["last_error"]
            if not source["is_silent"] and SOURCE + name in told:
                well[SOURCE + name] = f"{name} has recovered: it gives links or entries again."
            elif source["is_silent"] and not told & {FAILED, HOST + hosts.get(name, "")}:
                text = f"{name} has given nothing for {SILENT_PASSES} passes"
                silent[SOURCE + name] = f"{text} ({why})." if why else f"{text}."
        self._open(silent)
        self._close(well)

    def _review_a_watch(self, silent: Mapping[str, str]) -> None:
        """A worker that stays ends no run, so its troubles end here."""
        told = {
            topic.removeprefix(SOURCE) for topic in self._open_topics() if topic.startswith(SOURCE)
        }
        self._open({SOURCE + name: f"{name} is silent ({silent[name]})." for name in silent})
        over = {SOURCE + name: f"{name} is no longer silent." for name in told - silent.keys()}
        self._close(over | dict.fromkeys([FAILED, DIED], "The watch has recovered."))

    def _open_topics(self) -> set[str]:
        query = {"crawl": self.crawl_id, "is_open": True}
        return {alert["topic"] for alert in self._crawl.store.find("alerts", query)}

    def _open(self, troubles: Mapping[str, str]) -> None:
        new = {topic: text for topic, text in troubles.items() if self._set(topic, True)}
        if new and not self._send("trouble", list(new.values())):
            for topic in new:
                self._set(topic, False)

    def _close(self, recoveries: Mapping[str, str]) -> None:
        over = {topic: text for topic, text in recoveries.items() if self._set(topic, False)}
        if FAILED in recoveries and self._marker.exists():
            self._marker.unlink()
            over[FAILED] = recoveries[FAILED]
        if over and not self._send("recovered", list(dict.fromkeys(over.values()))):
            for topic in over:
                self._set(topic, True)

    def _set(self, topic: str, is_open: bool) -> bool:
        """Whether this call changed it. Of several workers, only one does."""
        fields = {"crawl": self.crawl_id, "topic": topic, "is_open": is_open}
        change = {"_id": digest(self.crawl_id, topic)}, {"$set": fields}
        return bool(self._crawl.store.update("alerts", [change], upsert=is_open))

    def _send(self, news: str, lines: list[str]) -> bool:
        title, body = f"{self.crawl_id}: {news}", "\n".join(wording.at_most(lines, MAX_LINES))
        is_sent = notify.send(self._crawl.config.ALERT_URL or "", title, body, news == "recovered")
        if not is_sent:
            logger.warning("An alert could not be sent to ALERT_URL. The next pass tries again.")
        return is_sent
