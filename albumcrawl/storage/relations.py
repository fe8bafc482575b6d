"""Facts that span records. They are worked out from what is stored, so order does not matter."""

from collections import defaultdict
from collections.abc import Sequence

from pymongo import UpdateOne

from albumcrawl.items import Article, Feed, Listing, Ranking, SearchResult, is_empty
from albumcrawl.storage.records import Write
from albumcrawl.storage.store import Store, reaching_mongodb

#: Which of two feeds with the same content is the original.
_FORMATS = ("atom", "rss", "json")


@reaching_mongodb()
def update(store: Store, writes: Sequence[Write]) -> None:
    touched, contents = set(), set()
    for write in writes:
        if write.rules in (Ranking, SearchResult):
            touched.add(write.fields["target"])
        elif issubclass(write.rules, Article | Listing):
            touched.add(write.key)
        elif write.rules is Feed:
            contents.add((write.key, write.fields["content_id"]))
        elif write.collection == "pages" and write.fields.get("leads_to"):
            touched.add(write.fields["leads_to"])
    if touched:
        _spread_tags(store, touched)
    if contents:
        _mark_duplicates(store, contents)


def _redirects(store: Store, keys: set[str]) -> dict[str, str]:
    """All recorded redirects that lead from or to `keys`, however many hops away."""
    hops: dict[str, str] = {}
    known: set[str] = set()
    while new := list((keys | hops.keys() | set(hops.values())) - known):
        known.update(new)
        query = {"$or": [{"once": {"$in": new}}, {"leads_to": {"$in": new}}]}
        for row in store.find("pages", query, ["once", "leads_to"]):
            if row["leads_to"] not in (None, row["once"]):
                hops[row["once"]] = row["leads_to"]
    return hops


def _spread_tags(store: Store, keys: set[str]) -> None:
    """Give articles and listings the keywords and categories of every list that led to them."""
    hops = _redirects(store, keys)
    tags: defaultdict[str, defaultdict[str, dict[str, None]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for kind in (Ranking, SearchResult):
        groups = store.db[kind.collection].aggregate(
            [
                {"$match": {"target": {"$in": list(keys | hops.keys() | set(hops.values()))}}},
                {
                    "$group": {
                        "_id": {"target": "$target", **{k: f"${v}" for k, v in kind.tags.items()}}
                    }
                },
            ]
        )
        for group in groups:
            target = group["_id"].pop("target")
            for _ in range(20):  # redirects may run in a circle
                target = hops.get(target, target)
            for name, value in group["_id"].items():
                if not is_empty(value):
                    tags[target][name] |= dict.fromkeys(
                        value if isinstance(value, list) else [value]
                    )
    for detail in (Article, Listing):
        updates = [
            UpdateOne({"_id": key}, {"$addToSet": gained})
            for key, found in tags.items()
            if (
                gained := {
                    n: {"$each": list(v)} for n, v in found.items() if n in detail.accumulated
                }
            )
        ]
        if updates:
            store.db[detail.collection].bulk_write(updates, ordered=False)


def _mark_duplicates(store: Store, contents: set[tuple[str, str | None]]) -> None:
    groups = defaultdict(list)
    query = {"content_id": {"$in": [content for _, content in contents if content]}}
    for feed in store.find("feeds", query, ["content_id", "format", "url"]):
        family = next((n for n, name in enumerate(_FORMATS) if feed["format"].startswith(name)), 9)
        groups[feed["content_id"]].append((family, feed["format"], feed["url"], feed["_id"]))
    marks: dict[str, str | None] = {key: None for key, _ in contents}
    for group in groups.values():
        _, original_format, original, _ = min(group)
        marks |= {key: None if kind == original_format else original for _, kind, _, key in group}
    store.db.feeds.bulk_write(
        [UpdateOne({"_id": key}, {"$set": {"duplicate_of": url}}) for key, url in marks.items()]
    )
