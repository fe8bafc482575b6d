"""What the report shows, section by section."""

from collections.abc import Iterator
from datetime import datetime
from importlib import resources

from albumcrawl.report.plots import Link, bars, card, histogram, table, text, timeline
from albumcrawl.storage.figures import SAMPLE, Figures

TOP = 12


def render(figures: Figures) -> str:
    totals = figures.totals()
    sections = {
        "Crawls": _crawls(figures),
        "Albums": _albums(figures),
        "News, searches and feeds": _others(figures),
        "Field coverage": _coverage(figures, totals),
    }
    cards = {title: "".join(parts) for title, parts in sections.items()}
    body = "".join(
        f"<h2>{title}</h2><section>{html}</section>" for title, html in cards.items() if html
    )
    counts = "".join(
        f"<li><b>{count:,}</b> {name.replace('_', ' ')}" for name, count in totals.items()
    )
    empty = "<p>Nothing has been crawled into this database yet.</p>"
    now = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
    style = (resources.files("albumcrawl.report") / "style.css").read_text("utf-8")
    return f"""<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>albumcrawl: {text(figures.database)}</title><style>{style}</style>
<h1>albumcrawl report</h1>
<p class="note">Database {text(figures.database)}, {now}</p>
<ul class="totals">{counts}</ul>{body or empty}</html>
"""


def _crawls(figures: Figures) -> Iterator[str]:
    for spider, steps in figures.progress().items():
        blocks = sum(count for _, _, count in steps)
        note = f"Red marks: {blocks:,} refused requests." if blocks else "No request was refused."
        yield card(f"Pages over time: {spider}", timeline(steps), note)
    if states := figures.tally("pages", "state", TOP):
        yield card("Pages by outcome", bars(states))
        failures = figures.tally("pages", "reason", TOP, {"state": "failed"})
        yield card("Failures", bars(failures) or "<p>No page has failed.</p>")


def _albums(figures: Figures) -> Iterator[str]:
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
        for a in figures.best_albums(10)
    ]
    note = "Weighted: each rating is drawn towards the mean, as if by the median number of raters."
    header = ["Album", "Performers", "Rating", "Raters", "Weighted"]
    yield card("Best albums", table(header, rows), note, wide=True)


def _others(figures: Figures) -> Iterator[str]:
    rows = [
        (
            Link(s.get("title"), s.get("url")),
            *map(s.get, ("category", "rank", "count", "count_kind")),
        )
        for s in figures.top_stories(TOP)
    ]
    header = ["Story", "Category", "Rank", "Count", "Of"]
    yield card("Top stories", table(header, rows), "From the latest snapshot.", wide=True)
    yield card("Results per keyword", bars(figures.tally("search_results", "keywords", 2 * TOP)))
    yield card("Feeds per domain", bars(figures.tally("feeds", "domain", 2 * TOP)))


def _coverage(figures: Figures, totals: dict[str, int]) -> Iterator[str]:
    for collection, count in totals.items():
        note = f"A sample of {SAMPLE:,} records." if count > SAMPLE else ""
        yield card(collection, bars(figures.coverage(collection), "{:.0%}".format), note)
