"""How albumcrawl's costs grow with pages, hosts and workers."""

import itertools
import statistics
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import psutil
from scrapy.settings import Settings

from albumcrawl.config import Config
from albumcrawl.engine.frontier import connection
from albumcrawl.engine.frontier.frontier import CHUNK, Frontier
from albumcrawl.engine.frontier.lease import Ack
from albumcrawl.engine.frontier.member import Member, Pace
from albumcrawl.engine.page import Page, State
from albumcrawl.engine.storage.ledger import Ledger, Outcome
from albumcrawl.engine.storage.store import Store
from albumcrawl.utils.batches import chunks
from benchmarks.bench import ALBUMCRAWL, cpu_seconds, spread, table
from tests.harness import ROOT, wait_for
from tests.test_workers import hold_until_live
from tests.web import blogs
from tests.web.douban import Douban, url


def long_crawl(bench, size):
    """The practice web does the same work for every page, so its CPU shows the machine's speed."""
    rows = []
    for count in (size.long_albums // 10, size.long_albums, size.long_albums // 10):
        with bench.trial() as (project, web):
            Douban(web, count, full_size=True, compressed=True)
            start = time.process_time()
            cost = bench.measure(project, web, ALBUMCRAWL, count)
            web_ms = 1000 * (time.process_time() - start) / count
            stats = project.db.command("dbstats")
            files = Path(project.env["ALBUMCRAWL_HOME"]).rglob("*.gz")
            sizes = stats["dataSize"] + stats["indexSize"], sum(f.stat().st_size for f in files)
        times = (f"{ms:.2f}" for ms in (cost.cpu_ms, cost.stores_ms, web_ms))
        rows.append(
            [f"{count:,}", *times, f"{cost.peak_mb:.0f}", *(f"{n / count:,.0f}" for n in sizes)]
        )
    header = ["Albums", "CPU ms a page", "of which stores", "The web's CPU ms", "Peak MB"]
    table([*header, "MongoDB bytes an album", "Archive bytes an album"], rows)


def _frontier(project, **config):
    server = connection.connect(Settings(), project.env["REDIS_URL"])
    frontier = Frontier(server, Config(HOST_RATE=0, **config), "benchmark")
    member = Member(frontier, Pace())
    frontier.set_ready(member.join("continue").pass_id)
    return frontier, member


def _pages(numbers, hosts):
    for n in numbers:
        host = f"music{n % hosts}.douban.com"
        yield Page(
            url(n).replace("music.douban.com", host),
            None,
            url(n // 10).replace("music.douban.com", host),
        )


def frontier(bench, size):
    rows = []
    for count, hosts in ((1000, 10), (size.urls, size.urls // 100)):
        with bench.trial() as (project, _):
            queue, member = _frontier(project)
            queue.mark_seen([bytes(12)])  # loads the script, which takes memory too
            empty = project.redis.info("memory")["used_memory"]
            for chunk in chunks(_pages(range(count), hosts), CHUNK):
                queue.add(chunk)
            seen = project.redis.memory_usage(f"{queue.prefix}seen", samples=0)
            pending = project.redis.info("memory")["used_memory"] - empty - seen
            alone, busy = (_redis_microseconds(project, queue, member, n) for n in (1, 16))
        rows.append(
            [
                f"{count:,} on {hosts:,}",
                f"{alone:.0f}",
                f"{busy:.0f}",
                f"{pending / count:.0f}",
                f"{seen / count:.0f}",
            ]
        )
    table(
        [
            "URLs on hosts",
            "Redis µs a page, one at a time",
            "16 at a time",
            "Bytes a pending URL",
            "Bytes a seen URL",
        ],
        rows,
    )


def _redis_microseconds(project, queue, member, at_once):
    """For a page with one new link and nine seen ones, as in a crawl that has run for a while."""
    start, pages = _script_microseconds(project), 0
    while pages < 1000:
        leases = member.take(at_once, {}, 16).leases
        pages += len(leases)
        new = [replace(lease.page, url=f"{lease.page.url}{lease.id}") for lease in leases]
        queue.add([*new, *[lease.page for lease in leases] * 9])
        member.settle([Ack(lease, fruitful=True) for lease in leases], [])
    return (_script_microseconds(project) - start) / pages


def _script_microseconds(project):
    return project.redis.info("commandstats")["cmdstat_evalsha"]["usec"]


def bloom(bench, size):
    with bench.trial() as (project, _):
        queue, _ = _frontier(project, FRONTIER_BLOOM_CAPACITY=size.urls)
        rows, offered, queued = [], 0, 0
        for share in (1, 2):
            queued += sum(
                queue.add(chunk)[0]
                for chunk in chunks(_pages(range(offered, share * size.urls), 1), CHUNK)
            )
            offered = share * size.urls
            memory = sum(map(project.redis.strlen, project.redis.keys("*:bloom:*")))
            rows.append(
                [f"{offered:,}", f"{1 - queued / offered:.3%}", f"{memory / size.urls:.1f}"]
            )
    table([f"URLs, capacity {size.urls:,}", "Skipped wrongly", "Bytes a URL of capacity"], rows)


def workers(bench, size):
    rates = {}
    for count in (1, 4):
        with bench.trial() as (project, web):
            Douban(web, size.albums, full_size=True, compressed=True).delay = size.latency
            hold_until_live(project, web, count)
            for run in [bench.start(project, ALBUMCRAWL) for _ in range(count)]:
                run.finish(seconds=600)
            hits = web.fetched()[1:]
            rates[count] = len(hits) / (hits[-1].at - hits[0].at)
    table(
        ["Workers", "Pages a second", "Against one"],
        [[n, f"{r:.0f}", f"{r / rates[1]:.2f}×"] for n, r in rates.items()],
    )


def pace(bench, size):
    rows = []
    for rate, folder in itertools.product(size.rates, [ROOT, *bench.older]):
        with bench.trial(folder) as (project, web):
            Douban(web, 10_000, full_size=True, compressed=True)
            project.env["HOST_RATE"] = rate
            process = psutil.Process(bench.start(project, ALBUMCRAWL).pid)
            wait_for(lambda: len(web.hits) > 2)
            before = cpu_seconds(process)
            time.sleep(size.pace_seconds)
            busy = (cpu_seconds(process) - before) / size.pace_seconds
            hits = web.hits[2:]
            hits = hits[: len(hits) - 1 | 1]  # whole pairs of gaps
        rows.append(
            [
                bench.name_of(folder),
                rate,
                f"{(len(hits) - 1) / (hits[-1].at - hits[0].at) / rate:.1%}",
                f"{busy:.1%}",
            ]
        )
    table(["Version", "HOST_RATE", "Share reached", "Worker's share of a core"], rows)


def domains(bench, size):
    """A twentieth of the domains do not exist, and a twentieth answer slowly."""
    rows = []
    for count, folder in [
        *((n, ROOT) for n in size.domains),
        *((size.domains[0], old) for old in bench.older),
    ]:
        names = [f"blog{n}.test" for n in range(count)]
        figures = _discover(bench, size, folder, names, set(names[::20]), set(names[1::20]))
        rows.append([bench.name_of(folder), *figures])
    table(
        ["Version", "Domains", "Feeds", "Requests", "Seconds", "Worker's CPU seconds", "Peak MB"],
        rows,
    )


def _discover(bench, size, folder, names, dead, slow):
    with bench.trial(folder) as (project, web):
        for name in set(names) - set(dead):
            blogs.wordpress(web, name, tags=["music"])
        web.faults.append(lambda hit: hit.host in slow and time.sleep(size.slow_seconds))
        file = Path(project.env["ALBUMCRAWL_HOME"], "domains.txt")
        file.write_text("\n".join(names))
        project.env["HOST_RATE"] = size.domain_rate
        module = ["scrapy.cmdline", "crawl", "rss_discovery", "-a", f"domains={file}"]
        start = time.monotonic()
        cost = bench.measure(project, web, module, pages=1, first="")
        counts = len(names), project.count("feeds"), len(web.hits)
        figures = *counts, time.monotonic() - start, cost.crawler_ms / 1000, cost.peak_mb
        return [f"{figure:,.0f}" for figure in figures]


def start_up(bench, size):
    """Seconds from the command to its first request."""
    seconds = {"A bare Scrapy project": [], "albumcrawl": []}
    with bench.trial() as (project, web):
        Douban(web, 1000)
        bare = Path(project.env["ALBUMCRAWL_HOME"], "bare")
        project.cwd = bare.parent
        project.run("startproject", "bare")
        project.cwd = bare
        project.run("genspider", "douban_albums", url(0))
        for turn in range(3 * size.repeats + 1):
            for times, folder, options in zip(
                seconds.values(), (bare, ROOT), ([], ["-a", "limit=1"]), strict=True
            ):
                project.cwd, start = folder, time.monotonic()
                web.hits.clear()
                project.run("crawl", "douban_albums", *options)
                times += [web.hits[0].at - start] if turn else []  # the first fills caches
    least = statistics.median(seconds["A bare Scrapy project"])
    table(
        ["Project", "Seconds to the first request", "Against bare"],
        [[name, spread(t), f"{statistics.median(t) / least:.2f}×"] for name, t in seconds.items()],
    )


def status(bench, size):
    with bench.trial() as (project, web):
        Douban(web, 10)
        project.crawl("douban_albums", limit=1)
        store = Store(project.env["MONGO_URI"], "benchmark")
        ledger, now = Ledger(store, "douban_albums", "douban_albums"), datetime.now(UTC)
        for chunk in chunks(_pages(range(size.urls), 1), 10_000):
            outcomes = (
                Outcome(State.DONE if n % 100 else State.FAILED, items=1) for n in itertools.count()
            )
            ledger.write([ledger.row(page, next(outcomes), now) for page in chunk])
        start = time.monotonic()
        done = project.status()["done"]
    table(
        ["Pages done", "Seconds for `scrapy status`"],
        [[f"{done:,}", f"{time.monotonic() - start:.1f}"]],
    )
