"""Keeps `albums.lists` true, whether an album is stored before or after a list that names it.

`album_lists` holds the lists of each id. Each side writes before it reads the other, so two
workers cannot miss each other.
"""

from collections.abc import Iterable, Mapping, Sequence

from albumcrawl.spider import Document, Records
from albumcrawl.spiders.douban_albums.parser import album_id

COLLECTION = "album_lists"


def note(records: Records, name: str, ids: Iterable[str]) -> None:
    """The list `name` has these albums."""
    changes = [({"_id": douban_id}, {"$addToSet": {"lists": name}}) for douban_id in ids]
    records.update(COLLECTION, changes, upsert=True)
    records.update("albums", changes)


def catch_up(records: Records, stored: Mapping[str, Sequence[Document]]) -> None:
    """Give new albums the lists that named them, or an id that was merged into them."""
    becomes = {album["_id"]: album["_id"] for album in stored.get("albums", ())}
    for row in stored.get("pages", ()):
        if (target := album_id(row["location"])) and (source := album_id(row["url"])):
            becomes[source] = target
    if not becomes:
        return
    changes = [
        ({"_id": becomes[listed["_id"]]}, {"$addToSet": {"lists": {"$each": listed["lists"]}}})
        for listed in records.find(COLLECTION, {"_id": {"$in": list(becomes)}})
    ]
    records.update(COLLECTION, changes, upsert=True)
    records.update("albums", changes)
