"""Labelled pages: a page a line of `pages/*.jsonl.xz`, and a whole site in each of `sites/`."""

import json
import lzma
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from albumcrawl.errors import Skipped
from albumcrawl.parsers import sniff
from albumcrawl.parsers.articles import anchors
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.utils import urls

FOLDER = Path(__file__).parents[3] / "shared" / "articles"
#: When the pages count as served.
NOW = datetime(2026, 12, 1, tzinfo=UTC)


@dataclass
class Sample:
    url: str
    body: str
    is_article: bool | None
    text: str | None = None
    title: str | None = None
    date: str | None = None
    content_type: str = "text/html"
    #: "pages", "sites" or "made up".
    kind: str = "pages"
    lead: Lead = field(default_factory=Lead)

    @property
    def site(self):
        return urls.registered_domain(urls.hostname(self.url))

    @property
    def is_page(self):
        return sniff.kind(self.body[:40_000].encode()) == "page" and "html" in self.content_type


def load(folder: Path, kinds=("pages", "sites")):
    samples = []
    for kind in kinds:
        for path in sorted(folder.glob(f"{kind}/*.jsonl.xz")):
            with lzma.open(path, "rt", encoding="utf-8") as lines:
                found = [Sample(**json.loads(line), kind=kind) for line in lines]
            if kind == "sites":
                _follow_links(found)
            samples += [sample for sample in found if sample.is_article is not None]
    return samples


def _follow_links(site):
    """Give each page the lead that a crawl from the front page would reach it by."""
    waiting = {urls.canonical(sample.url).rstrip("/"): sample for sample in site}
    queue = [waiting.pop(min(waiting, key=len))]
    for sample in queue:
        try:
            leads = anchors.leads(Page(sample.body, sample.url)) if sample.is_page else {}
        except Skipped:
            continue
        for url, lead in leads.items():
            if reached := waiting.pop(urls.canonical(url).rstrip("/"), None):
                reached.lead = lead
                queue.append(reached)


def folds(samples, count):
    """Each fold's (other pages, own pages). No site is in two folds."""
    sites = sorted({sample.site for sample in samples if sample.kind == "sites"})
    dealt = {site: n % count for n, site in enumerate(sites)}
    homes = [dealt.get(s.site, zlib.crc32(s.site.encode()) % count) for s in samples]
    for fold in range(count):
        yield (
            [sample for sample, home in zip(samples, homes, strict=True) if home != fold],
            [sample for sample, home in zip(samples, homes, strict=True) if home == fold],
        )
