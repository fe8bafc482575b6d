"""The layout alarm: the crawl stops, and keeps samples of the pages that it no longer reads."""

from collections.abc import Sequence
from datetime import UTC, datetime

from scrapy.crawler import Crawler

from albumcrawl.config import Config
from albumcrawl.engine.doubt.answers import Answer
from albumcrawl.errors import Fatal

SAMPLES = 3


def ring_alarm(crawler: Crawler, config: Config, sign: str, answers: Sequence[Answer]) -> Fatal:
    """Save the first of these pages, and return the error that names what they lack."""
    name = f"{crawler.spidercls.name}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    (folder := config.ALBUMCRAWL_HOME / "samples" / name).mkdir(parents=True, exist_ok=True)
    pages = [each.ticket.response for each in answers if each.ticket.response][:SAMPLES]
    samples = {f"{number}.html": page for number, page in enumerate(pages, 1)}
    for name, page in samples.items():
        (folder / name).write_bytes(page.body)
    (folder / "urls.tsv").write_text("".join(f"{n}\t{page.url}\n" for n, page in samples.items()))

    group, _, field = sign.partition("/")
    if why := answers[0].ticket.outcome.reason:
        what = f"pages have stopped parsing ({why})"
    elif answers[0].has_items:
        what = f"the field '{field}' has vanished from {group}"
    else:
        what = "pages that gave rows give none"
    return Fatal(
        f"The site's layout has changed: {what}. Those pages are still pending. "
        f"Samples are in {folder}. Mend the spider, or set LAYOUT_ALARM=false.",
        "layout_changed",
    )
