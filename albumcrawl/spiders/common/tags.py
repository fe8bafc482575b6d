"""Gives articles and listings the keywords and categories of every list that led to them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from albumcrawl.items import Record, is_empty
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common.items import Mention

MAX_HOPS = 20  # redirects may run in a circle


def spread(
    records: Records,
    stored: Mapping[str, Sequence[Document]],
    mention: type[Mention],
    *details: type[Record],
) -> None:
    """It is worked out from what is stored, so the order in which pages arrive does not matter."""
    keys = {entry["target"] for entry in stored.get(mention.collection, ())}
    keys |= {record["_id"] for kind in details for record in stored.get(kind.collection, ())}
    keys |= {row["leads_to"] for row in stored.get("pages", ()) if row.get("leads_to")}
    if not keys:
        return
    hops = _redirects(records, keys)
    wanted = {"target": {"$in": list(keys | hops.keys() | set(hops.values()))}}
    grouped = {"target": "$target", **{name: f"${field}" for name, field in mention.tags.items()}}
    tags: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    stages = {"$match": wanted}, {"$group": {"_id": grouped}}
    for group in records.aggregate(mention.collection, *stages):
        target = group["_id"].pop("target")
        for _ in range(MAX_HOPS):
            target = hops.get(target, target)
        for name, value in group["_id"].items():
            if not is_empty(value):
                tags[target][name] += value if isinstance(value, list) else [value]
    changes = [
        ({"_id": key}, {"$addToSet": {name: {"$each": values} for name, values in found.items()}})
        for key, found in tags.items()
    ]
    for kind in details:
        records.update(kind.collection, changes)


def _redirects(records: Records, keys: set[str]) -> dict[str, str]:
    """All recorded redirects that lead from or to `keys`, however many hops away."""
    hops: dict[str, str] = {}
    known: set[str] = set()
    while new := list((keys | hops.keys() | set(hops.values())) - known):
        known.update(new)
        query = {"$or": [{"once": {"$in": new}}, {"leads_to": {"$in": new}}]}
        for row in records.find("pages", query, ["once", "leads_to"]):
            if row["leads_to"] not in (None, row["once"]):
                hops[row["once"]] = row["leads_to"]
    return hops
