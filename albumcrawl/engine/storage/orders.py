"""What `scrapy pause` and `scrapy pace` have ordered. It is in MongoDB, so it outlasts Redis."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from albumcrawl.engine.storage.store import Store

PAUSE, PACE = "pause", "pace"


class Orders(NamedTuple):
    #: Since when each of these spiders is paused.
    paused: Mapping[str, datetime]
    #: Requests a second, to each of these hosts and its subdomains.
    rates: Mapping[str, float]


def read(store: Store) -> Orders:
    found: dict[str, dict[str, Any]] = {PAUSE: {}, PACE: {}}
    for each in store.find("options", {"order": {"$in": list(found)}}, sort=[("_id", 1)]):
        found[each["order"]][each["name"]] = each["value"]
    return Orders(found[PAUSE], found[PACE])


def set_paused(store: Store, spider: str, is_paused: bool) -> None:
    _set(store, PAUSE, spider, datetime.now(UTC) if is_paused else None)


def set_rate(store: Store, host: str, rate: float | None) -> None:
    _set(store, PACE, host, rate)


def _set(store: Store, order: str, name: str, value: object) -> None:
    key = {"_id": f"{order} {name}"}
    if value is None:
        store.delete("options", key)
    else:  # `crawl` shows that the collection is ours, even before the first crawl
        fields = {"order": order, "name": name, "value": value, "crawl": None}
        store.update("options", [(key, {"$set": fields})], upsert=True)
