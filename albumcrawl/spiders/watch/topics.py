"""The collection `topics`: what to look for, where to send it, and when."""

import os
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from albumcrawl.errors import BadInput
from albumcrawl.spider import Records
from albumcrawl.spiders.common.query import Query, Sieve

COLLECTION, DEFAULT_SETTING = "topics", "ALERT_URL"
MAX_NAME = 40
_parsed = lru_cache(maxsize=2048)(Query.parse)


class Topic(NamedTuple):
    name: str
    typed_query: str
    #: The name of the setting or environment variable that holds the URLs.
    to: str
    #: The time of day, with its offset from UTC, at which its stories go. None for at once.
    at: time | None
    #: Only articles that are stored after this are sent.
    added: datetime

    @property
    def query(self) -> Query:
        return _parsed(self.typed_query)

    def due_until(self, now: datetime) -> datetime:
        """What matched up to this moment is due."""
        if not self.at:
            return now
        today = datetime.combine(now.astimezone(self.at.tzinfo).date(), self.at)
        return today if today <= now else today - timedelta(days=1)


def stored(records: Records) -> list[Topic]:
    """The oldest first."""
    return [
        Topic(
            t["_id"], t["query"], t["to"], t["at"] and time.fromisoformat(t["at"]), t["first_seen"]
        )
        for t in records.find(COLLECTION, sort=[("first_seen", 1), ("_id", 1)])
    ]


def sieve(some: Sequence[Topic]) -> Sieve[Topic]:
    return Sieve({topic: topic.query for topic in some})


def named(records: Records, names: Sequence[str]) -> list[Topic]:
    """Raises `BadInput` if one is unknown."""
    known = {topic.name: topic for topic in stored(records)}
    for name in names:
        if name not in known:
            raise BadInput(f"No topic is named {name!r}. Known: {', '.join(known) or 'none'}.")
    return [known[name] for name in dict.fromkeys(names)]


def checked(name: str, query: str, to: str | None, at: str | None) -> Topic:
    """The topic that the user has typed. Raises `BadInput`."""
    if not 0 < len(name := " ".join(name.split())) <= MAX_NAME or not name.isprintable():
        raise BadInput(f"A topic's name has 1 to {MAX_NAME} printable characters.")
    if to is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", to):
        raise BadInput(
            "--to takes the name of a setting or an environment variable, such as TEAM_URL, "
            "and not the URL itself, which would then be stored."
        )
    Query.parse(query)
    when = None if at is None else _time_of_day(at)
    return Topic(name, query, to or DEFAULT_SETTING, when, datetime.now(UTC))


def _time_of_day(typed: str) -> time:
    """With no offset of its own it has this machine's, since a worker's zone may be another."""
    text = re.sub(r"^\d(?=:)", r"0\g<0>", unicodedata.normalize("NFKC", typed).strip())
    try:
        at = time.fromisoformat(text if re.match(r"\d\d:\d\d", text) else "")
    except ValueError:
        raise BadInput(f"--at takes a time of day such as 08:30, not {typed!r}.") from None
    return at if at.tzinfo else at.replace(tzinfo=datetime.now().astimezone().tzinfo)


def save(records: Records, topic: Topic) -> bool:
    """Store a topic in the place of any with its name. Returns whether it is new."""
    is_new = not records.count(COLLECTION, {"_id": topic.name})
    fields = {"query": topic.typed_query, "to": topic.to, "at": topic.at and topic.at.isoformat()}
    change = {"$set": fields, "$setOnInsert": {"first_seen": topic.added}}
    records.update(COLLECTION, [({"_id": topic.name}, change)], upsert=True)
    return is_new


def urls_in(name: str, settings: BaseSettings) -> str:
    """What a setting or a variable holds. As for our own, `-s` wins over the environment."""
    is_typed = (settings.getpriority(name) or 0) >= SETTINGS_PRIORITIES["cmdline"]
    value = (not is_typed and os.environ.get(name)) or settings.get(name) or ""
    return " ".join(value) if isinstance(value, list | tuple) else str(value)
