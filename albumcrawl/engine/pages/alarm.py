"""The layout alarm: the crawl stops, and keeps samples of the pages that it no longer reads."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from albumcrawl.engine.pages.visit import Visit
from albumcrawl.errors import Fatal

SAMPLES = 3


class LayoutAlarm:
    def __init__(self, home: Path, spider: str) -> None:
        self._home, self._spider = home, spider

    def ring(self, sign: str, visits: Sequence[Visit]) -> Fatal:
        """Save the first of these pages, and return the error that names what they lack."""
        folder = self._home / "samples" / f"{self._spider}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
        folder.mkdir(parents=True, exist_ok=True)
        pages = [visit.response for visit in visits if visit.response][:SAMPLES]
        samples = {f"{number}.html": page for number, page in enumerate(pages, 1)}
        for name, page in samples.items():
            (folder / name).write_bytes(page.body)
        lines = (f"{name}\t{page.url}\n" for name, page in samples.items())
        (folder / "urls.tsv").write_text("".join(lines))

        group, _, field = sign.partition("/")
        if why := visits[0].outcome.reason:
            what = f"pages have stopped parsing ({why})"
        elif visits[0].output.items:
            what = f"the field '{field}' has vanished from {group}"
        else:
            what = "pages that gave rows give none"
        return Fatal(
            f"The site's layout has changed: {what}. Those pages are still pending. "
            f"Samples are in {folder}. Mend the spider, or set LAYOUT_ALARM=false.",
            "layout_changed",
        )
