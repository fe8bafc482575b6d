"""The albums' part of the report."""

from collections.abc import Iterator

from albumcrawl.output.report.figures import Figures
from albumcrawl.output.report.plots import Link, bars, card, histogram, table
from albumcrawl.spider import Document, Records

TOP = 12


def cards(figures: Figures) -> Iterator[str]:
    for title, field, step in (("Ratings", "rating", 0.1), ("Release years", "release_year", 1)):
        counts = figures.tally("albums", field, 300, {field: {"$type": "number"}})
        yield card(title, histogram(counts, step))
    yield card("Genres", bars(figures.tally("albums", "genres", TOP)))
    rows = [
        (
            Link(a.get("title"), a.get("url")),
            a.get("performers"),
            a["rating"],
            a["rating_count"],
            f"{a['weighted']:.2f}",
        )
        for a in _best_albums(figures.store, 10)
    ]
    note = "Weighted: each rating is drawn towards the mean, as if by the median number of raters."
    header = ["Album", "Performers", "Rating", "Raters", "Weighted"]
    yield card("Best albums", table(header, rows), note, wide=True)
    rows = [
        (
            Link(a.get("title"), a.get("url")),
            a["was"],
            a["rating"],
            f"{a['moved']:+.1f}",
            a["raters"],
        )
        for a in _moved_most(figures.store, 10)
    ]
    header, note = ["Album", "Was", "Now", "Change", "Raters"], "Since each was first rated here."
    yield card("Ratings that moved most", table(header, rows), note, wide=True)


def _moved_most(records: Records, most: int) -> list[Document]:
    rated = {"$filter": {"input": "$history.rating", "cond": {"$isNumber": "$$this"}}}
    shown = {"title": 1, "url": 1, "rating": 1, "raters": "$rating_count", "was": {"$first": rated}}
    return records.aggregate(
        "albums",
        {"$match": {"rating": {"$type": "number"}, "history.1": {"$exists": True}}},
        {"$project": shown},
        {"$set": {"moved": {"$subtract": ["$rating", "$was"]}}},
        {"$set": {"distance": {"$round": [{"$abs": "$moved"}, 2]}}},
        {"$match": {"distance": {"$gt": 0}}},
        {"$sort": {"distance": -1, "raters": -1}},
        {"$limit": most},
    )


def _best_albums(records: Records, most: int) -> list[Document]:
    """By a rating that is drawn towards the mean, as if by the median number of raters."""
    rated = {"rating": {"$type": "number"}, "rating_count": {"$type": "number"}}
    if not (count := records.count("albums", rated)):
        return []
    match = {"$match": rated}
    [whole] = records.aggregate(
        "albums", match, {"$group": {"_id": 0, "mean": {"$avg": "$rating"}}}
    )
    [median] = records.aggregate(
        "albums", match, {"$project": {"rating_count": 1}}, {"$sort": {"rating_count": 1}},
        {"$skip": count // 2}, {"$limit": 1},
    )  # fmt: skip
    prior = max(median["rating_count"], 25)
    points = {"$add": [{"$multiply": ["$rating", "$rating_count"]}, whole["mean"] * prior]}
    shown = dict.fromkeys(["title", "url", "performers", "rating", "rating_count"], 1)
    weighted = {"weighted": {"$divide": [points, {"$add": ["$rating_count", prior]}]}}
    return records.aggregate(
        "albums",
        match,
        {"$project": shown | weighted},
        {"$sort": {"weighted": -1}},
        {"$limit": most},
    )
