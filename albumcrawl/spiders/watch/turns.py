"""The collection `turns`: work that only one worker may do at a time, on MongoDB's clock."""

from albumcrawl.spider import Document, Records

COLLECTION = "turns"


def _free_in(seconds: float) -> Document:
    return {"free": {"$add": ["$$NOW", round(1000 * seconds)]}}


def take(records: Records, name: str, seconds: float) -> Document | None:
    """Take the turn if it is free, and return its record. If we die, it lasts for `seconds`."""
    key = {"_id": name}
    records.update(COLLECTION, [(key, {"$setOnInsert": {"failures": 0}})], upsert=True)
    is_free = key | {"$expr": {"$lte": ["$free", "$$NOW"]}}
    is_ours = records.update(COLLECTION, [(is_free, [{"$set": _free_in(seconds)}])])
    return next(records.find(COLLECTION, key), None) if is_ours else None


def end(records: Records, name: str, rest: float = 0, failures: int = 0) -> None:
    """End our turn. Nobody gets the next for `rest` seconds."""
    fields = _free_in(rest) | {"failures": failures}
    records.update(COLLECTION, [({"_id": name}, [{"$set": fields}])])
