"""Each feature through its command, on a small input, a large usual one, and ten times that."""

import random
import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import psutil

from albumcrawl.engine.storage.store import Store
from albumcrawl.spiders.watch import topics
from albumcrawl.utils.batches import chunks
from benchmarks import news
from benchmarks.bench import table
from tests.web import Reply, documents
from tests.web.government import Column
from tests.web.press import Post, Press

ROWS_A_COLUMN, TOPICS = 5000, 100


def _timed(project, *command, until=lambda: False):
    """Its seconds, with its start-up, and the peak MB of it and its child processes."""
    began, run, peak = time.monotonic(), project.start(*command), 0
    process = psutil.Process(run.pid)
    while run.poll() is None and not until():
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.05)
    seconds = time.monotonic() - began
    if run.poll() is None:
        run.terminate()
    run.finish()
    return f"{seconds:.1f} s, {peak / 10**6:.0f} MB"


def _file(project, name):
    return Path(project.env["ALBUMCRAWL_HOME"], name)


def _lists(project, web, count):
    sizes = map(len, chunks(range(count), ROWS_A_COLUMN))
    columns = [Column(web, f"c{n}", size, "script") for n, size in enumerate(sizes)]
    start = f"start={','.join(column.url for column in columns)}"
    cost = _timed(project, "crawl", "site", "-a", start, "-a", "depth=0")
    assert project.count("entries") == count
    yield "`site` on paged lists", "rows", cost


def _attachments(project, web, count):
    """Every other notice has a PDF, and the rest a Word file or a workbook."""
    column = Column(web, count=count, kinds=("with a file", "viewer"))
    lines = [f"{sentence[:36]}。" for sentence in news.sentences()[:200]]

    @cache
    def file(serial, kind):
        own = [f"第{serial}号文件", *lines]
        if kind == "xlsx":
            return documents.xlsx(*enumerate(own))
        return documents.pdf(*own[:38]) if kind == "pdf" else documents.docx(*own)

    def serve(hit):
        named = re.search(r"/files/(\d+)\.(\w+)$", hit.path)
        return named and Reply(file(*named.groups()), content_type="application/octet-stream")

    for notice in column.notices:  # so that making them is not timed
        file(str(notice.serial), notice.file.rpartition(".")[2])
    web.faults.append(serve)
    arguments = "-a", f"start={column.url}", "-a", "depth=1", "-a", "files=true"
    cost = _timed(project, "crawl", "site", *arguments)
    assert project.count("articles", **{"attachments.text": {"$regex": "号文件"}}) == count
    yield "`site` with `files=true`", "notices, each with a file", cost


def _watching(project, web, count):
    """Half are feeds and half lists. Before the round that is timed, a tenth publish."""
    sites = [Press(web, f"site{n}.test", "http") for n in range(count)]
    for n, site in enumerate(sites):
        site.backlog(range(3 * n, 3 * n + 3))
    file = _file(project, "sources.txt")
    file.write_text("\n".join((site.feed, site.list)[n % 2] for n, site in enumerate(sites)))
    yield "`sources import`", "sources", _timed(project, "sources", "import", file)
    watch = "crawl", "watch", "-a", "once=true"
    yield "A first round of `watch`", "sources of 3 posts", _timed(project, *watch)
    for n, site in enumerate(busy := random.Random(0).sample(sites, count // 10 + 1)):
        site.publish(Post(3 * count + n))
    yield "A later round", "sources, of which a tenth changed", _timed(project, *watch)
    assert project.count("articles") == 3 * count + len(busy)
    project.db.watched.update_many({}, {"$set": {"next": (now := datetime.now(UTC))}})
    cost = _timed(
        project, "crawl", "watch", until=lambda: not project.db.watched.find_one({"next": now})
    )
    yield "A round of a watch that stays", "unchanged sources, all due", cost


def _reading(project, web, count):
    """Articles of 25 real sentences. One in ten also has a word that a topic wants."""
    chance, store = random.Random(0), Store(project.env["MONGO_URI"], "benchmark")
    for n in range(TOPICS):
        query = f"青溪{n}号 OR 白沙{n}号 OR 远山{n}号 方案 -招聘启事"
        topics.save(store, topics.checked(f"主题{n}", query, None, None))
    now = datetime.now(UTC)

    def article(n):
        wanted = f"{chance.choice(['青溪', '白沙'])}{chance.randrange(TOPICS)}号方案。" * (
            n % 10 == 0
        )
        made = news.made_up_article(n, chance, wanted * (n % 10 == 0), now)
        return made | {"published": now - timedelta(days=5), "story": f"0-{n}", "parts": []}

    for some in chunks(map(article, range(count)), 2000):
        project.db.articles.insert_many(some)
    cost = _timed(project, "crawl", "watch", "-a", "once=true")
    assert project.count("matches") == -(-count // 10)
    yield f"Matching {TOPICS} topics", "articles", cost
    search = "search", "青溪7号 OR 白沙7号 OR 青溪8号 OR 白沙8号 方案 -招聘启事"
    yield "A first `search`, which indexes", "articles", _timed(project, *search)
    yield "A `search` with three `OR`s", "articles", _timed(project, *search)
    for kind in ("html", "docx"):
        cost = _timed(project, "digest", _file(project, f"week.{kind}"), "--since", "7d")
        yield f"`digest` of those topics, as {kind}", "articles", cost


def _graph(project, web, count):
    chance = random.Random(0)

    def album(n):
        others = [str(chance.randrange(count)) for _ in range(10)]
        fields = {"title": f"专辑{n}", "performers": [f"乐队{n % 999}"], "genres": ["摇滚"]}
        return {"_id": str(n), "rating": n % 100 / 10, "recommended_ids": others, **fields}

    for some in chunks(map(album, range(count)), 10_000):
        project.db.albums.insert_many(some)
    cost = _timed(project, "export", "albums", _file(project, "albums.gexf"))
    yield "`export` as a graph", "albums", cost


#: Each trial, with its large usual input.
TRIALS = {_lists: 5000, _attachments: 300, _watching: 1000, _reading: 10_000, _graph: 50_000}


def features(bench, size):
    rows = {}
    for trial, usual in TRIALS.items():
        for scale in size.scales:
            with bench.trial() as (project, web):
                for what, unit, cost in trial(project, web, round(usual * scale)):
                    rows.setdefault(what, [what, f"{usual:,} {unit}"]).append(cost)
    table(["Command", "Usual input", *(f"{scale:g}×" for scale in size.scales)], rows.values())
