"""The layout alarm: the crawl stops, and keeps samples of the pages that it no longer reads."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from scrapy.http import Response

from albumcrawl.errors import Fatal

SAMPLES = 3


def alarm(home: Path, spider: str, sign: str, why: str | None, pages: Sequence[Response]) -> Fatal:
    """Save the first of `pages`, and return the error that names what they lack. It blocks."""
    folder = home / "samples" / f"{spider}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    folder.mkdir(parents=True, exist_ok=True)
    samples = {f"{number}.html": page for number, page in enumerate(pages[:SAMPLES], 1)}
    for name, page in samples.items():
        (folder / name).write_bytes(page.body)
    (folder / "urls.tsv").write_text("".join(f"{n}\t{page.url}\n" for n, page in samples.items()))

    group, _, field = sign.partition("/")
    if why:
        what = f"pages have stopped parsing ({why})"
    elif group in ("any", "pages", "rows"):
        what = "pages that gave rows give none"
    else:
        what = f"the field '{field}' has vanished from {group}"
    return Fatal(
        f"The site's layout has changed: {what}. Those pages are still pending. "
        f"Samples are in {folder}. Mend the spider, or set LAYOUT_ALARM=false.",
        "layout_changed",
    )
