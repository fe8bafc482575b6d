"""Delivers the topics, in threads of its own, so that no service and no crawl holds up another."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache

from albumcrawl.errors import Unavailable
from albumcrawl.output import notify
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.watch import matches, topics
from albumcrawl.spiders.watch.outlet import TURN_SECONDS, Outlet
from albumcrawl.spiders.watch.topics import Topic

logger = logging.getLogger(__name__)
ROUND_SECONDS = 0.5


class Post:
    def __init__(self, records: Records, urls_in: Callable[[str], str]) -> None:
        """`urls_in` gives the value of a setting."""
        self._records, self._urls_in = records, urls_in
        self._services = cache(self._find_services)
        self._is_closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._senders: dict[str, threading.Thread] = {}

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Let the messages that are on their way be recorded. It blocks."""
        self._is_closing.set()
        if self._thread.is_alive():
            self._thread.join()
        for sender in self._senders.values():
            sender.join(TURN_SECONDS)

    def send_all(self) -> None:
        """Send all that is due, but no more to a service that refuses. It blocks."""
        with _going_on():
            all_topics = topics.stored(self._records)
            while all_topics and matches.sift(self._records, all_topics):
                time.sleep(0.02)
            outlets = self._outlets(all_topics)
            while outlets := [each for each in outlets if each.send(False) and each.has_mail()]:
                time.sleep(0.1)
            self._outlets(all_topics)  # to close what has been sent

    def _run(self) -> None:
        is_busy = False
        while not self._is_closing.wait(0.02 if is_busy else ROUND_SECONDS):
            is_busy = False
            with _going_on():
                all_topics = topics.stored(self._records)
                is_busy = bool(all_topics) and matches.sift(self._records, all_topics)
                for outlet in self._outlets(all_topics):
                    self._send_aside(outlet)

    def _send_aside(self, outlet: Outlet) -> None:
        sender = self._senders.get(outlet.service.key)
        if not (sender and sender.is_alive()):
            sender = threading.Thread(target=_going_on()(outlet.send), args=[True], daemon=True)
            self._senders[outlet.service.key] = sender
            sender.start()

    def _outlets(self, all_topics: Sequence[Topic]) -> list[Outlet]:
        """The services that stories wait for. Those that all their services have had are closed."""
        group = {"$group": {"_id": "$topic"}}
        found = self._records.aggregate(matches.COLLECTION, {"$match": matches.WAITING}, group)
        waiting, outlets = {each["_id"] for each in found}, dict[str, Outlet]()
        by_setting: dict[str, list[Topic]] = {}
        for topic in (each for each in all_topics if each.name in waiting):
            by_setting.setdefault(topic.to, []).append(topic)
            for service in self._services(topic.to):
                outlet = outlets.setdefault(service.key, Outlet(self._records, service))
                outlet.topics[topic.name] = topic
        for setting, its_topics in by_setting.items():
            self._close_the_sent(setting, its_topics)
        return list(outlets.values())

    def _close_the_sent(self, setting: str, its_topics: Sequence[Topic]) -> None:
        now = datetime.now(UTC)
        due = matches.due(its_topics, now)
        if keys := [service.key for service in self._services(setting)]:
            done = {"$set": {"sent": now}, "$unset": {"is_waiting": "", "error": ""}}
            self._change(due | {"sent_to": {"$all": keys}}, done)
        else:
            self._change(due | {"error": None}, {"$set": {"error": self._trouble(setting)}})

    def _change(self, query: Document, change: Document) -> None:
        found = self._records.find(matches.COLLECTION, query, ["_id"])
        self._records.update(
            matches.COLLECTION, [(matches.WAITING | each, change) for each in found]
        )

    def _find_services(self, setting: str) -> list[notify.Service]:
        if not (found := notify.services(urls) if (urls := self._urls_in(setting)) else []):
            logger.warning("%s, so this worker cannot send its stories.", self._trouble(setting))
        return found

    def _trouble(self, setting: str) -> str:
        return f"{setting} is no Apprise URL" if self._urls_in(setting) else f"{setting} is not set"


@contextmanager
def _going_on() -> Iterator[None]:
    """All that is to do stays in MongoDB, so after any error the next round tries again."""
    try:
        yield
    except Unavailable:
        pass  # the crawl tells of that
    except Exception:
        logger.exception("Topics could not be sent")
        time.sleep(5)
