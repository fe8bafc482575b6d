"""`python -m benchmarks.notices` prints how well labelled lists and notices are read."""

import argparse
import json
import lzma
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

from albumcrawl.errors import PageEnd
from albumcrawl.parsers import articles, lists, times
from albumcrawl.parsers.articles.cues import letters
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.parsers.lists import Listing, Row
from albumcrawl.utils import urls
from benchmarks.articles import corpus, measures
from benchmarks.articles.corpus import NOW, Sample

FOLDER = corpus.FOLDER.with_name("notices")


def load(folder, name):
    with lzma.open(folder / f"{name}.jsonl.xz", "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def ours(body, url):
    return lists.parse(Page(body, url), NOW)


def by_gerapy(body, url):
    from gerapy_auto_extractor import extract_list

    found = [Row(urls.absolute(r["url"], url), r["title"], None) for r in extract_list(body) or ()]
    return Listing(found, None, False, frozenset(), 0)


def _day(at):
    return at and at.date().isoformat()


def _is_the_title(found, label):
    """A label stays cut where its page cuts it, but the page may have the whole elsewhere."""
    is_cut = label.endswith(("...", "…"))
    return letters(found).startswith(letters(label)) if is_cut else letters(found) == letters(label)


def of_lists(folder, read=ours):
    found = wanted = 0
    pairs, reached = [], []
    for page in load(folder, "lists"):
        listing = read(page["body"], page["url"])
        rows = {row.url: row for row in listing.rows} if listing else {}
        found, wanted = found + len(rows), wanted + len(page["rows"])
        pairs += [(rows[label["url"]], label) for label in page["rows"] if label["url"] in rows]
        if page["next"]:
            reached.append(bool(listing) and listing.next == page["next"])
    return {
        "Rows: precision": len(pairs) / found,
        "Rows: recall": len(pairs) / wanted,
        "Rows' titles right": fmean(
            _is_the_title(row.title, label["title"]) for row, label in pairs
        ),
        "Rows' dates right": fmean(_day(row.published) == label["date"] for row, label in pairs),
        "Next page reached": fmean(reached),
    }


def _notice(label, lead):
    page = Page(label["body"], label["url"])
    with suppress(PageEnd):
        return None if lists.parse(page, NOW) else articles.parse(page, NOW, lead)
    return None


def of_notices(folder):
    """All but the first figure are for start pages, which have no row to help them."""
    labels = load(folder, "notices")
    leads = [Lead(each["title"], times.instant(each["date"] or ""), None, True) for each in labels]
    results = [(label, _notice(label, Lead())) for label in labels]
    stored = [(label, found) for label, found in results if found]
    texts = [
        (Sample("", "", True, label["text"]), found) for label, found in results if label["text"]
    ]
    wanted = {(n["url"], file["url"]) for n in labels for file in n["attachments"]}
    files = {(n["url"], file["url"]) for n, found in stored for file in found.attachments}
    numbers = [found.number == n["number"] for n, found in stored if found.number or n["number"]]
    return {
        "Notices refused behind a row": fmean(not found for found in map(_notice, labels, leads)),
        "Notices refused as start pages": 1 - len(stored) / len(labels),
        "Notices' text (F1)": float(measures.f1(texts)),
        "Notices' titles right": fmean(letters(a.title) == letters(n["title"]) for n, a in stored),
        "Notices' dates right": fmean(
            _day(a.published) == n["date"] for n, a in stored if n["date"]
        ),
        "Attachments found": len(files & wanted) / len(wanted),
        "Attachments right": len(files & wanted) / len(files),
        "Numbers right": fmean(numbers),
    }


def milliseconds(read, body, url):
    """The least of three, as the first also pays for imports."""
    clock = [time.process_time()]
    for _ in range(3):
        read(body, url)
        clock.append(time.process_time())
    return 1000 * min(b - a for a, b in pairwise(clock))


def costs(folder, read):
    real = [milliseconds(read, page["body"], page["url"]) for page in load(folder, "lists")]
    return {"CPU ms a list: median": median(real), "CPU ms a list: most": max(real)}


def growth():
    def made_up(count):
        row = (
            '<li><a href="t{0}.html">关于第{0}批项目申报工作的通知</a><span>2025-05-01</span></li>'
        )
        return f"<ul>{''.join(map(row.format, range(count)))}</ul>"

    url = "https://gov.example.cn/tzgg/"
    return {f"CPU ms for {n:,} rows": milliseconds(ours, made_up(n), url) for n in (1000, 10_000)}


def table(folder):
    columns = {"albumcrawl": of_lists(folder) | of_notices(folder) | costs(folder, ours) | growth()}
    try:
        rival = of_lists(folder, by_gerapy) | costs(folder, by_gerapy)
        del rival["Rows' dates right"], rival["Next page reached"]  # it looks for neither
        columns["gerapy-auto-extractor"] = rival
    except ImportError:
        print("gerapy-auto-extractor is not installed. The benchmark group has it.")
    lines = [f"| | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|"]
    for name in columns["albumcrawl"]:
        form = ".1f" if "CPU" in name else ".3f" if "F1" in name else ".1%"
        cells = (format(each[name], form) if name in each else "" for each in columns.values())
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.notices", description=__doc__)
    parser.add_argument("--pages", type=Path, default=FOLDER, help="the labelled pages")
    folder = parser.parse_args().pages
    if not (folder / "lists.jsonl.xz").exists():
        parser.exit(2, f"There are no labelled lists in {folder}.\n")
    print(table(folder))
