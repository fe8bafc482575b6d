"""albumcrawl beside three other crawlers."""

import statistics
import time
from collections import defaultdict

from benchmarks.bench import ALBUMCRAWL, spread, table
from tests.harness import wait_for
from tests.web import Reply
from tests.web.douban import Douban

CRAWLERS = {
    "albumcrawl": ALBUMCRAWL,
    "Scrapy + scrapy-redis": ["benchmarks.rivals.stock"],
    "Crawlee ParselCrawler": ["benchmarks.rivals.crawlee_parsel"],
    "aiohttp + selectolax": ["benchmarks.rivals.bare"],
}
OWN_FIELDS = dict.fromkeys(["first_seen", "last_seen", "history"], False)


def speed(bench, size, crawlers=tuple(CRAWLERS), compressed=True):
    """The crawlers take turns, so that a slow spell of the machine hits them all."""
    costs, expected = defaultdict(list), None
    for _ in range(size.repeats):
        for name in crawlers:
            with bench.trial() as (project, web):
                Douban(web, size.albums, full_size=True, compressed=compressed)
                costs[name].append(bench.measure(project, web, CRAWLERS[name], size.albums))
                stored = list(project.db.albums.find({}, OWN_FIELDS).sort("_id"))
            expected = expected or stored
            assert len(stored) == size.albums and stored == expected, f"{name} stored other albums"
    stock = statistics.median(cost.cpu_ms for cost in costs["Scrapy + scrapy-redis"])
    table(
        [
            "Crawler",
            "CPU ms a page",
            "of which stores",
            "Against stock",
            "Pages a second",
            "Peak MB",
        ],
        [
            [
                name,
                spread([cost.cpu_ms for cost in runs]),
                f"{statistics.median(cost.stores_ms for cost in runs):.2f}",
                f"{stock / statistics.median(cost.cpu_ms for cost in runs):.1f}×",
                spread([cost.pages_a_second for cost in runs], 0),
                spread([cost.peak_mb for cost in runs], 0),
            ]
            for name, runs in costs.items()
        ],
    )


def uncompressed(bench, size):
    speed(bench, size, list(CRAWLERS)[:2], compressed=False)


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
