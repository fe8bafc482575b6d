"""Gives an article's reprints one `story`.

`sketches` has each article's MinHash bands, under an index. A worker writes its own before it
looks for others, so of two reprints that are stored at once, at least one finds the other.
A story's name sorts by age, and when two stories prove to be one, the older name wins.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from albumcrawl.items import digest
from albumcrawl.spider import Document, Records
from albumcrawl.spiders.common.reprints import Text, likeness
from albumcrawl.utils.batches import chunks

BATCH = 200
#: A newer article with no story is about to get one from the worker that stored it.
LEFT_OVER_AFTER = timedelta(seconds=30)
#: A band keeps this many articles, so a site's footer or a much copied text costs no more.
MAX_HOLDERS = 4
#: An article is compared in full with this many candidates at most, the likest first.
MAX_COMPARED = 4
#: Sketches that are less alike are of different texts.
MIN_LIKENESS = 0.25


class _Article:
    def __init__(self, document: Document) -> None:
        self.key, self.story = document["_id"], document.get("story")
        self.text = Text(document.get("title") or "", document.get("text") or "")
        seen = document.get("first_seen")
        age = f"{seen:%Y%m%d%H%M%S}" if seen else "0"
        #: The name of the story that starts with it.
        self.own_story = f"{age}-{digest(self.key, self.text.opening[:200])[:12]}"


def assign(records: Records, keys: Sequence[str]) -> None:
    """Set `story` on the stored articles with these `_id`s, and on a batch of any that lack it."""
    for batch in chunks(dict.fromkeys(keys), BATCH):
        _assign(records, _read(records, {"_id": {"$in": batch}}))
    catch_up(records, datetime.now(UTC) - LEFT_OVER_AFTER)


def catch_up(records: Records, before: datetime) -> int:
    """Give stories to one batch of the articles that have none. Returns how many there were."""
    records.ensure_index("articles", ["story"])
    if articles := _read(
        records, {"story": None, "first_seen": {"$not": {"$gt": before}}}, limit=BATCH
    ):
        _assign(records, articles)
    return len(articles)


def _read(records: Records, query: Document, limit: int = 0) -> dict[str, _Article]:
    fields = ["title", "text", "story", "first_seen"]
    found = records.find("articles", query, fields, limit=limit, batch_size=100)
    return {document["_id"]: _Article(document) for document in found}


def _assign(records: Records, articles: dict[str, _Article]) -> None:
    _leave_if_rewritten(records, articles)
    candidates = _candidates(records, articles)
    others = {key for keys in candidates.values() for key in keys} - articles.keys()
    known = articles | (_read(records, {"_id": {"$in": list(others)}}) if others else {})
    groups = {key: {key} for key in known}
    for key, found in candidates.items():
        for other in filter(known.__contains__, found):
            if other not in groups[key] and known[key].text.is_reprint_of(known[other].text):
                small, large = sorted([groups[key], groups[other]], key=len)
                large |= small
                groups.update(dict.fromkeys(small, large))
    distinct = {id(groups[key]): groups[key] for key in articles}.values()
    names = [
        (key, name)
        for group in distinct
        for name in [min(known[key].story or known[key].own_story for key in group)]
        for key in group
        if not known[key].story
    ]
    _rename(records, names)
    _unite(records, [group for group in distinct if len(group) > 1])


def _leave_if_rewritten(records: Records, articles: dict[str, _Article]) -> None:
    """Take an article out of its story if its address now holds another text."""
    if not (keys := [key for key, article in articles.items() if article.story]):
        return
    changes = []
    for old in records.find("sketches", {"_id": {"$in": keys}}, ["sketch"]):
        article = articles[old["_id"]]
        sketch = article.text.sketch
        if sketch != old["sketch"] and likeness(sketch, old["sketch"]) < MIN_LIKENESS:
            article.story = None
            changes.append(({"_id": article.key}, {"$unset": {"story": ""}}))
    records.update("articles", changes)


def _candidates(records: Records, articles: dict[str, _Article]) -> dict[str, list[str]]:
    """Store these articles' sketches, and find for each the articles that may be its reprints."""
    records.ensure_index("sketches", ["bands"])
    own: dict[str, Document] = {
        key: {"sketch": a.text.sketch, "bands": a.text.bands} for key, a in articles.items()
    }
    records.update("sketches", [({"_id": key}, {"$set": own[key]}) for key in own], upsert=True)

    wanted = {band for sketch in own.values() for band in sketch["bands"]}
    holders: defaultdict[int, list[str]] = defaultdict(list)
    sketches, crowded = {}, defaultdict(list)
    found = records.find("sketches", {"bands": {"$in": list(wanted)}})
    for row in sorted(found, key=lambda row: str(row["_id"])):
        sketches[row["_id"]] = row["sketch"]
        for band in wanted.intersection(row["bands"]):
            is_crowded = len(holders[band]) >= MAX_HOLDERS
            if is_crowded:
                crowded[row["_id"]].append(band)
            if not is_crowded or row["_id"] not in own:
                holders[band].append(row["_id"])
    records.update(
        "sketches", [({"_id": key}, {"$pullAll": {"bands": crowded[key]}}) for key in crowded]
    )
    candidates = {}
    for key, mine in own.items():
        met = {other for band in mine["bands"] for other in holders[band]} - {key}
        scores = {
            other: likeness(mine["sketch"], sketches[other]) for other in sorted(met, key=str)
        }
        likest = sorted(scores, key=scores.__getitem__, reverse=True)[:MAX_COMPARED]
        candidates[key] = [other for other in likest if scores[other] >= MIN_LIKENESS]
    return candidates


def _unite(records: Records, groups: list[set[str]]) -> None:
    """Give each group, and all that share a story with a member, the oldest of their names.

    Other workers may be renaming the same stories, so look again until nothing is left to do.
    """
    dropped: list[set[str]] = [set() for _ in groups]
    while groups:
        keys = [key for group in groups for key in group]
        story = dict(_stories(records, {"_id": {"$in": keys}}))
        unsettled = []
        for group, names in zip(groups, dropped, strict=True):
            names.update(story[key] for key in group if key in story)
            if len(names) < 2:
                continue
            oldest = min(names)
            late = dict(_stories(records, {"story": {"$in": list(names - {oldest})}}))
            if late or any(story.get(key, oldest) != oldest for key in group):
                _rename(records, [(key, oldest) for key in late])
                unsettled.append((group | late.keys(), names))
        groups, dropped = [group for group, _ in unsettled], [names for _, names in unsettled]


def _stories(records: Records, query: Document) -> Iterator[tuple[str, str]]:
    found = records.find("articles", query, ["story"])
    return ((article["_id"], article["story"]) for article in found if article.get("story"))


def _rename(records: Records, names: Iterable[tuple[str, str]]) -> None:
    """Set each article's story, unless it has an older one by now."""
    changes = [
        ({"_id": key, "story": {"$not": {"$lte": name}}}, {"$set": {"story": name}})
        for key, name in names
    ]
    records.update("articles", changes)
