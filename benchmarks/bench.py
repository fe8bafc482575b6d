"""Starts crawlers on the practice web and measures them."""

import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from albumcrawl.engine import servers as services
from tests.harness import QUICK, ROOT, Project, Run, wait_for
from tests.web import Web
from tests.web.douban import url

STOCK = "Scrapy + scrapy-redis"
ALBUMCRAWL = [
    "scrapy.cmdline",
    "crawl",
    "douban_albums",
    "-a",
    f"start={url(0)}",
    "-a",
    "limit=1000000",
]


class Cost(NamedTuple):
    """From the first album's request to the process's end, so without start-up."""

    crawler_ms: float
    stores_ms: float
    pages_a_second: float
    peak_mb: float

    @property
    def cpu_ms(self):
        return self.crawler_ms + self.stores_ms


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def spread(values, digits=2):
    """The median, then the least and the greatest."""
    middle, low, high = (f"{f(values):,.{digits}f}" for f in (statistics.median, min, max))
    return middle if low == high else f"{middle} ({low}–{high})"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print("\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines), "\n", flush=True)


class Bench:
    """A pair of private servers in a temporary home."""

    def __init__(self, against=None):
        #: A revision in git, and then the folder that holds it. It is measured beside today's.
        self._against, self.older = against, []

    def name_of(self, folder):
        return "albumcrawl" if folder == ROOT else f"albumcrawl at {self._against}"

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self.home = Path(self._folder.name)
        if self._against:
            archive = self.home / "older.tar"
            subprocess.run(["git", "archive", "-o", archive, self._against], cwd=ROOT, check=True)
            shutil.unpack_archive(archive, self.home / "older")
            self.older = [self.home / "older"]
        self.env = {
            s.setting: services.start(name, self.home) for name, s in services.SERVERS.items()
        }
        self._servers = [services.running(name, self.home) for name in services.SERVERS]
        return self

    def __exit__(self, *_):
        for name in services.SERVERS:
            services.stop(name, self.home)
        self._folder.cleanup()

    @contextmanager
    def trial(self, folder=ROOT):
        """An empty web and empty stores. All settings are the defaults, but pacing is off."""
        with Web() as web, tempfile.TemporaryDirectory() as home:
            own = {"MONGO_DATABASE": "benchmark", "ALBUMCRAWL_HOME": home, "START_URL": url(0)}
            project = Project(self.env | web.env | own | dict.fromkeys(QUICK) | {"HOST_RATE": 0})
            project.cwd = folder
            project.redis.flushall()
            project.db.client.drop_database("benchmark")
            try:
                yield project, web
            finally:
                project.close()

    @staticmethod
    def start(project, module):
        env = {name: str(value) for name, value in project.env.items() if value is not None}
        project.runs.append(Run([sys.executable, "-m", *module], env, project.cwd))
        return project.runs[-1]

    def contest(self, entrants, repeats, trial):
        """`entrants` are (folder, module) by name. They take turns, so a slow spell hits all."""
        costs = {name: [] for name in entrants}
        for _, (name, (folder, module)) in itertools.product(range(repeats), entrants.items()):
            with self.trial(folder) as (project, web):
                costs[name].append(trial(project, web, module))
        stock = statistics.median(cost.cpu_ms for cost in costs[STOCK])
        rows = [
            [
                name,
                spread([cost.cpu_ms for cost in runs]),
                f"{statistics.median(cost.stores_ms for cost in runs):.2f}",
                f"{stock / statistics.median(cost.cpu_ms for cost in runs):.1f}×",
                spread([cost.pages_a_second for cost in runs], 0),
                spread([cost.peak_mb for cost in runs], 0),
            ]
            for name, runs in costs.items()
        ]
        header = ["Crawler", "CPU ms a page", "of which stores", "Against stock", "Pages a second"]
        table([*header, "Peak MB"], rows)

    def versions(self, module):
        return {self.name_of(folder): (folder, module) for folder in [ROOT, *self.older]}

    def measure(self, project, web, module, pages, first="/subject/"):
        run = self.start(project, module)
        process = psutil.Process(run.pid)
        wait_for(lambda: web.fetched(first) or run.poll() is not None or "Traceback" in run.err)
        assert web.fetched(first), run.err
        began = web.fetched(first)[0].at
        before = cpu_seconds(process), sum(map(cpu_seconds, self._servers))
        peak = 0
        # The kernel's own peak would include this process's memory at the fork.
        while not os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        after = cpu_seconds(process), sum(map(cpu_seconds, self._servers))
        assert run.wait() == 0, run.text[-2000:]
        crawler, stores = (
            1000 * (end - start) / pages for start, end in zip(before, after, strict=True)
        )
        return Cost(crawler, stores, pages / (web.hits[-1].at - began), peak / 10**6)
