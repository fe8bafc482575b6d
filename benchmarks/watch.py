"""A watch through a simulated week, with kills, dead sites and a chat service that fails.

A day lasts a few minutes. At its end the planned looks are moved a day nearer. All other clocks
run at their real speed, with the default settings, so each delay is in real seconds.
"""

import itertools
import random
import re
import time
from collections import Counter, defaultdict
from pathlib import Path

import psutil

from benchmarks.bench import cpu_seconds, table
from tests.web import chat
from tests.web.press import ROWS, Post, Press
from tests.web.server import HANG_UP

READINGS_A_DAY = 2
#: The shares of posts that match a topic, and that another site reprints.
MATCHING, REPRINTED = 0.1, 0.2
#: Of the stories that match, these shares are edited and removed on the day that they came.
EDITED, REMOVED = 0.1, 0.1
OUT_OF_ORDER = 500
OWN = ("copies", "crawls", "lists", "looks", "matches", "owed", "pages", "runs", "turns", "watched")


class Week:
    def __init__(self, bench, project, web, size):
        self.bench, self.project, self.web, self.day = bench, project, web, size.day_seconds
        self.chance, self.numbers = random.Random(0), itertools.count(1)
        sites = [Press(web, f"site{n}.test", "http") for n in range(size.sources)]
        self.urls = {site: (site.feed, site.list)[n % 2] for n, site in enumerate(sites)}
        for site in sites:
            site.backlog([next(self.numbers) for _ in range(ROWS)], "第0号方案")
        self.sick = sites[: size.sources // 20]
        self.healthy, self.topics = sites[len(self.sick) :], range(size.topics)
        self.robots = {
            kind.__name__: kind(web) for kind in (chat.DingTalk, chat.WeCom, chat.Feishu)
        }
        project.env |= {name: robot.url for name, robot in self.robots.items()} | {"HOST_RATE": 2}
        #: When each story that matches was published, and the sites that have it.
        self.wanted, self.fresh, self.changed = {}, [], Counter()
        self.workers, self.kills, self.peak, self.cpu = [], 0, 0, {}

    def set_up(self):
        file = Path(self.project.env["ALBUMCRAWL_HOME"], "sources.txt")
        file.write_text("\n".join(self.urls.values()))
        began, every = time.monotonic(), f"{self.day / READINGS_A_DAY}s"
        self.project.run("sources", "import", file, "--every", every)
        seconds = time.monotonic() - began
        for number, setting in zip(self.topics, itertools.cycle(self.robots)):
            query = f"第{number}号方案 OR 第{number}号规划 -招聘"
            self.project.run("topics", "add", f"主题{number}", query, "--to", setting)
        for number, site in enumerate(self.sick):
            site.outage, site.delay = (HANG_UP, 0) if number % 4 < 2 else (None, 25 + number % 20)
        self.web.hits.clear()
        return seconds

    def start_worker(self):
        run = self.bench.start(self.project, ["scrapy.cmdline", "crawl", "watch"])
        self.workers.append((run, psutil.Process(run.pid)))

    def kill_worker(self):
        run, _ = self.workers.pop(0)
        run.kill()
        run.finish(status=-9)
        self.kills += 1

    def wait(self, seconds, posts=0):
        """Let time pass, with so many posts published in it."""
        end, steps = time.monotonic() + seconds, max(1, round(seconds * 2))
        for step in range(steps):
            for _ in range(posts * (step + 1) // steps - posts * step // steps):
                self.publish()
            for run, process in self.workers:
                assert run.poll() is None, run.text[-2000:]
                self.peak = max(self.peak, process.memory_info().rss)
                self.cpu[run] = cpu_seconds(process)
            time.sleep(max(0, (end - time.monotonic()) / (steps - step)))

    def publish(self):
        chance, number = self.chance, next(self.numbers)
        matches, is_ruled_out = chance.random() < MATCHING, chance.random() < 0.1
        words = f"第{chance.choice(self.topics)}号方案" * matches + "招聘" * is_ruled_out
        sites = chance.sample(self.healthy, 1 + (chance.random() < REPRINTED))
        for site in sites:
            site.publish(Post(number, words))
        if matches and not is_ruled_out:
            self.wanted[number] = time.monotonic()
            self.fresh.append((sites[0], number))

    def live_a_day(self, number):
        """On even days a second worker joins in. On each, one is killed and one service fails."""
        quarter, posts = self.day / 4, len(self.healthy) // 4
        failing = list(self.robots.values())[number % len(self.robots)]
        failing.refuses = lambda text: OUT_OF_ORDER
        self.wait(quarter, posts)
        if number % 2:
            self.start_worker()
        self.wait(quarter, posts)
        failing.refuses = lambda text: 0
        self.kill_worker()
        if not self.workers:
            self.wait(self.day / 40)
            self.start_worker()
        self.wait(2 * quarter, 2 * posts)
        self.change_some()
        a_day_back = {
            name: {"$subtract": [f"${name}", 86_400_000]} for name in ("first_seen", "next")
        }
        self.project.db.looks.update_many({}, [{"$set": a_day_back}])

    def change_some(self):
        """Edit and remove some of the stories whose first look is about to come."""
        planned = {look["_id"] for look in self.project.db.looks.find()}
        for site, number in self.fresh:
            lot, post = self.chance.random(), site.posts[number]
            if site.url(number).removeprefix("http://") in planned and lot < EDITED + REMOVED:
                post.is_gone, post.words = lot < REMOVED, f"{post.words}（已更正）"
                self.changed["gone" if post.is_gone else "revised"] += 1
        self.fresh = []

    def lateness(self, began):
        """For each reading of a healthy source, by how many seconds it was late."""
        every, hits = self.day / READINGS_A_DAY, defaultdict(list)
        for hit in list(self.web.hits):
            hits[hit.url].append(hit.at)
        for site in self.healthy:
            times = [began - every, *hits[self.urls[site]], time.monotonic()]
            yield from (later - earlier - every for earlier, later in itertools.pairwise(times))

    def deliveries(self):
        text = "\n".join(robot.text for robot in self.robots.values())
        return Counter(map(int, re.findall(r"/news/t(\d+)\.html", text)))

    def bookkeeping(self):
        keys = self.project.redis.keys("albumcrawl:db:*")
        size = sum(self.project.redis.memory_usage(key) or 0 for key in keys)
        documents = sum(self.project.count(name) for name in OWN)
        return f"{documents:,} documents; {len(keys):,} keys of {size / 1000:,.0f} KB"


def watch(bench, size):
    with bench.trial() as (project, web):
        week = Week(bench, project, web, size)
        import_seconds, began = week.set_up(), time.monotonic()
        week.start_worker()
        for number in range(size.days):
            week.live_a_day(number)
        week.wait(2 * week.day)
        idle = [week.bookkeeping()]
        week.wait(3 * week.day)
        idle.append(week.bookkeeping())
        late, sent = sorted(week.lateness(began)), week.deliveries()
        found = {name: project.count("articles", **{name: {"$ne": None}}) for name in week.changed}
        robots, right = week.robots.values(), len(sent.keys() & week.wanted)
        refusals = Counter(code == OUT_OF_ORDER for robot in robots for code in robot.refusals)
        rows = {
            "`sources import`, seconds": f"{import_seconds:.0f}",
            "Readings of healthy sources": f"{len(late):,}",
            "Seconds late: median; most": f"{late[len(late) // 2]:.1f}; {late[-1]:.1f}",
            "Articles stored": f"{project.count('articles'):,}",
            "Stories that match; delivered": f"{len(week.wanted)}; {right}",
            "Delivered twice; wrongly": f"{sent.total() - len(sent)}; {len(sent) - right}",
            "Messages taken": sum(len(robot.messages) for robot in robots),
            "Refused: in an outage; for size or rate": f"{refusals[True]}; {refusals[False]}",
            "Kills": week.kills,
            "Edits and removals: made; found": f"{week.changed.total()}; {sum(found.values())}",
            "Removals that wait for a later pass": project.count(
                "pages", state="missing", proof="none"
            ),
            "A worker's peak MB": f"{week.peak / 10**6:.0f}",
            "Workers' CPU seconds": f"{sum(week.cpu.values()):.0f}",
            "The crawler's own data, once idle": idle[0],
            f"The same, {3 * READINGS_A_DAY} idle rounds later": idle[1],
        }
    table([f"{size.sources:,} sources and {size.topics} topics", "Figure"], rows.items())
