"""Keeps `albums.lists` true, whether an album is stored before or after a list that names it.

`album_lists` holds the lists of each id. Each side writes before it reads the other, so two
workers cannot miss each other.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from albumcrawl.spider import Document, Records
from albumcrawl.spiders.douban_albums.addresses import album_id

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


def is_unread(row: Document) -> bool:
    """Whether a row of `pages` is that of a list's page that we could not get or understand."""
    is_ours = row["callback"] == "parse_list" and "label" in row
    was_read = row["state"] == "done" or (row["state"], row["status"]) == ("skipped", 200)
    return is_ours and not was_read


def summary(records: Records, name: str, finished_pass: str | None) -> Iterator[str]:
    """How much of the list is stored. Only a pass that has finished can show that it is empty."""
    if listed := records.count(COLLECTION, {"lists": name}):
        stored = records.count("albums", {"lists": name})
        yield f"{name}: {stored:,} of its {listed:,} known albums are stored."
    elif finished_pass:
        rows = records.find("pages", {"pass": finished_pass, "label": name})
        if not any(map(is_unread, rows)):
            yield f"{name} lists no album. Check it in a browser."
