"""`python -m benchmarks [--quick] [PART…]` prints each part's table as Markdown."""

import argparse
import resource
from typing import NamedTuple

from benchmarks import compare, features, news, scale, watch
from benchmarks.bench import Bench
from benchmarks.scrapys_tests import GROUPS, scrapys_tests


class Size(NamedTuple):
    repeats: int = 3
    albums: int = 4000
    fault_repeats: int = 3
    fault_albums: int = 600
    block_seconds: float = 5
    backoff_step: float = 30
    long_albums: int = 80_000
    urls: int = 1_000_000
    latency: float = 0.4
    rates: tuple = (0.25, 2, 20)
    pace_seconds: float = 45
    domains: tuple = (1000, 10_000)
    domain_rate: float = 2
    slow_seconds: float = 5
    sites: int = 200
    feeds: int = 1000
    articles: int = 200_000
    soaks: int = 5
    passes: int = 1000
    scrapy_tests: dict = GROUPS
    sources: int = 1000
    topics: int = 100
    days: int = 7
    day_seconds: float = 120
    scales: tuple = (0.01, 1, 10)


#: Only shows that everything runs.
QUICK = Size(1, 30, 1, 30, 0.3, 0.2, 100, 2000, 0.01, (20,), 0.5, (4,), 0, 0.1, 2, 4, 30, 1, 5)
QUICK = QUICK._replace(
    scrapy_tests={"Whole crawls": "signals"},
    sources=8,
    topics=1,
    days=1,
    day_seconds=1,
    scales=(0.01,),
)
PARTS = {
    part.__name__: part
    for part in (
        *(compare.speed, compare.uncompressed, compare.addon, compare.losses, compare.soak),
        *(news.articles, news.huge_pages, news.feeds, news.passes, news.search, news.stories),
        *(scale.long_crawl, scale.frontier, scale.bloom, scale.workers, scale.pace),
        *(scale.domains, scale.start_up, scale.status, scrapys_tests, watch.watch),
        features.features,
    )
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default all")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, meaningless figures")
    parser.add_argument("--against", metavar="REVISION", help="measure this git revision too")
    parser.add_argument("--repeats", type=int, help="runs of each crawler; by default 3")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"unknown part {unknown.pop()!r}")
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 10_240), hard))
    size = QUICK if options.quick else Size()
    size = size._replace(repeats=options.repeats or size.repeats)
    with Bench(options.against) as bench:
        for name in options.parts or PARTS:
            print(f"## {name}\n", flush=True)
            PARTS[name](bench, size)


if __name__ == "__main__":
    main()
