"""What the report shows, section by section."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from importlib import resources

from albumcrawl.engine.storage.sources import health
from albumcrawl.output.report.figures import SAMPLE, Figures
from albumcrawl.output.report.plots import bars, card, table, text, timeline
from albumcrawl.spider import Document

TOP, MAX_SOURCES = 12, 200


def render(figures: Figures, spiders: Mapping[str, Iterable[str]], watched: list[Document]) -> str:
    """`spiders` has the cards of the sections that spiders add, by their titles.

    `watched` is the health of the sources that are no crawl's seeds.
    """
    totals = figures.totals()
    sections = {
        "Crawls": _crawls(figures, watched),
        **spiders,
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
    style = (resources.files(__package__) / "style.css").read_text("utf-8")
    return f"""<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>albumcrawl: {text(figures.database)}</title><style>{style}</style>
<h1>albumcrawl report</h1>
<p class="note">Database {text(figures.database)}, {now}</p>
<ul class="totals">{counts}</ul>{body or empty}</html>
"""


def _crawls(figures: Figures, watched: list[Document]) -> Iterator[str]:
    for spider, steps in figures.progress().items():
        blocks = sum(count for _, _, count in steps)
        note = f"Red marks: {blocks:,} refused requests." if blocks else "No request was refused."
        yield card(f"Pages over time: {spider}", timeline(steps), note)
    if states := figures.tally("pages", "state", TOP):
        yield card("Pages by outcome", bars(states))
        failures = figures.tally("pages", "reason", TOP, {"state": "failed"})
        yield card("Failures", bars(failures) or "<p>No page has failed.</p>")
    crawls = figures.store.find("crawls", {"sick_hosts.0": {"$exists": True}})
    sick = [(h["host"], h["reason"], crawl["_id"]) for crawl in crawls for h in crawl["sick_hosts"]]
    note = "Their pages stay pending."
    yield card("Sick hosts", table(["Host", "Trouble", "Crawl"], sick[:MAX_SOURCES]), note, True)
    sources = [*watched, *health(figures.store, {})]
    rows = [
        (
            source["source"],
            "silent" if source["is_silent"] else "failing" if source["is_failing"] else "ok",
            _when(source["last_new_item"]),
            f"{_when(source['last_error_at'])} {source['last_error'] or ''}",
        )
        for source in sources[:MAX_SOURCES]
    ]
    note = f"The first {MAX_SOURCES} of {len(sources):,}." if len(sources) > MAX_SOURCES else ""
    yield card(
        "Sources", table(["Source", "State", "Last new item", "Last error"], rows), note, True
    )


def _when(instant: datetime | None) -> str:
    return f"{instant.astimezone():%Y-%m-%d %H:%M}" if instant else ""


def _coverage(figures: Figures, totals: dict[str, int]) -> Iterator[str]:
    for collection, count in totals.items():
        note = f"A sample of {SAMPLE:,} records." if count > SAMPLE else ""
        yield card(collection, bars(figures.coverage(collection), "{:.0%}".format), note)
