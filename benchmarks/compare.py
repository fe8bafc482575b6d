"""albumcrawl beside three other crawlers."""

import time

from benchmarks.bench import ALBUMCRAWL, STOCK, spread, table
from tests import spells
from tests.harness import ROOT, wait_for
from tests.web import Reply
from tests.web.douban import Douban

CRAWLERS = {
    "albumcrawl": ALBUMCRAWL,
    STOCK: ["benchmarks.rivals.stock"],
    "Crawlee ParselCrawler": ["benchmarks.rivals.crawlee_parsel"],
    "aiohttp + selectolax": ["benchmarks.rivals.bare"],
}
OWN_FIELDS = dict.fromkeys(
    ["first_seen", "last_seen", "history", "_id", "lists", "cover_path"], False
)


def speed(bench, size, rivals=tuple(CRAWLERS)[1:], compressed=True):
    entrants = bench.versions(ALBUMCRAWL) | {name: (ROOT, CRAWLERS[name]) for name in rivals}
    bench.contest(entrants, size.repeats, _albums(bench, size, compressed))


def _albums(bench, size, compressed=True):
    """A trial, which checks that every crawler stores the same albums."""
    first = []

    def trial(project, web, module):
        Douban(web, size.albums, full_size=True, compressed=compressed)
        cost = bench.measure(project, web, module, size.albums)
        stored = sorted(project.db.albums.find({}, OWN_FIELDS), key=lambda a: a["douban_id"])
        first.append(first[0] if first else stored)
        assert len(stored) == size.albums and stored == first[0], f"{module} stored other albums"
        return cost

    return trial


def uncompressed(bench, size):
    speed(bench, size, [STOCK], compressed=False)


def addon(bench, size):
    """One plain parsel spider, with the add-on and on stock scrapy-redis."""
    entrants = {
        "With the add-on": (ROOT, [*CRAWLERS[STOCK], "addon"]),
        STOCK: (ROOT, CRAWLERS[STOCK]),
    }
    bench.contest(entrants, size.repeats, _albums(bench, size))


def losses(bench, size):
    rows = [
        [
            name,
            *(
                spread([_lost(bench, size, module, fault) for _ in range(size.fault_repeats)], 0)
                for fault in (_kill, _block)
            ),
        ]
        for name, module in CRAWLERS.items()
    ]
    table(
        ["Crawler", "Pages lost to `kill -9`", f"Pages lost to a {size.block_seconds} s block"],
        rows,
    )


def _lost(bench, size, module, fault):
    """Albums that are missing after a fault a third of the way in, and a second run."""
    with bench.trial() as (project, web):
        Douban(web, size.fault_albums, full_size=True, compressed=True)
        project.env["BACKOFF_STEP"] = size.backoff_step
        run = bench.start(project, module)
        wait_for(lambda: len(web.hits) > size.fault_albums / 3)
        fault(run, web, size)
        run.wait()
        web.faults.clear()
        bench.start(project, module).wait()
        return size.fault_albums - project.count("albums")


def _kill(run, web, size):
    run.kill()


def _block(run, web, size):
    end = time.monotonic() + size.block_seconds
    web.faults.append(lambda hit: hit.at < end and Reply(status=403))


def soak(bench, size):
    """Each spider through seeded spells of wrong answers, against its own fault-free run."""
    rows = []
    for spider in spells.SPIDERS:
        with bench.trial() as (project, web):
            expected, healthy = spells.crawl(project, web, spider), web.fetched()
        wrong = 0
        for seed in range(size.soaks):
            with bench.trial() as (project, web):
                wrong += bool(
                    spells.differences(expected, spells.crawl(project, web, spider, seed))
                )
        extra = len(healthy) / len({(hit.url, hit.body) for hit in healthy}) - 1
        rows.append([spider, len(expected), size.soaks, wrong, f"{extra:.1%}"])
    table(["Spider", "Records", "Soaks", "With other records", "Extra requests when healthy"], rows)
