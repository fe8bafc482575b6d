"""Articles and feeds: what they cost to crawl, to search and to group into stories."""

import gzip
import itertools
import random
import re
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import psutil

from albumcrawl.engine.storage.store import Store
from albumcrawl.spiders.common import stories as reprints
from albumcrawl.utils.batches import chunks
from benchmarks.articles import corpus
from benchmarks.articles.compare import ours
from benchmarks.bench import STOCK, table
from tests.harness import ROOT
from tests.web import blogs, news
from tests.web.press import ROWS, Press

ARTICLES_A_SITE = 5


@cache
def _samples(count):
    """The labelled articles, or as many made-up ones where those are absent."""
    if real := [s for s in corpus.load(corpus.FOLDER, ["pages"]) if s.text]:
        return real
    posts = ((title, "\n".join(lines)) for title, lines in map(blogs.post, range(count)))
    return [corpus.Sample("", news.article_page(*post), True, post[1], post[0]) for post in posts]


def articles(bench, size):
    count = size.sites * ARTICLES_A_SITE
    # Their own next pages and canonical addresses are on sites that are not played.
    bodies = [gzip.compress(sample.body.encode(), 1) for sample in _samples(count)[:count]]
    starts = [f"https://news{n}.test/" for n in range(size.sites)]
    (file := bench.home / "starts.txt").write_text("\n".join(starts))

    def trial(project, web, module):
        pages = itertools.cycle(bodies)
        for start in starts:
            paths = [f"story/{n}.html" for n in range(100_000, 100_000 + ARTICLES_A_SITE)]
            web.page(start, blogs.links(*paths))
            for path in paths:
                web.page(start + path, next(pages), headers={"Content-Encoding": "gzip"})
        project.env["STARTS"] = file
        cost = bench.measure(project, web, module, count, first="")
        assert project.count("articles") > 0.5 * len(bodies)  # copies of a page may be one record
        return cost

    site = ["scrapy.cmdline", "crawl", "site", "-a", f"start={','.join(starts)}", "-a", "depth=1"]
    stock = {STOCK: (ROOT, ["benchmarks.rivals.stock_articles"])}
    bench.contest(bench.versions(site) | stock, size.repeats, trial)


def feeds(bench, size):
    """A second pass over sources of ten entries that have not changed."""
    rows = []
    for folder in [ROOT, *bench.older]:
        rows += [[bench.name_of(folder), "`rss_articles`", *_second_pass(bench, size, folder)]]
    for kind in ("feed", "list"):
        rows += [["albumcrawl", f"`watch`, {kind}s", *_second_pass(bench, size, ROOT, kind)]]
    header = ["Requests", "Worker's CPU seconds", "The stores'", "Entries written", "Peak MB"]
    table([f"{size.feeds:,} unchanged sources", "Spider", *header], rows)


def _second_pass(bench, size, folder, watched=None):
    with bench.trial(folder) as (project, web):
        sites = [Press(web, f"site{n}.test") for n in range(size.feeds)]
        for n, site in enumerate(sites):
            site.backlog(range(n * ROWS, n * ROWS + ROWS))
            for post in site.posts.values():
                post.entry = {"category": "财经", "description": f"<p>{post.paragraphs[0]}</p>"}
        file = Path(project.env["ALBUMCRAWL_HOME"], "sources.txt")
        file.write_text("\n".join(getattr(site, watched or "feed") for site in sites))
        module = ["scrapy.cmdline", "crawl", "rss_articles", "-a", f"feeds={file}"]
        if watched:
            project.start("sources", "import", file).finish(seconds=1800)
            module = ["scrapy.cmdline", "crawl", "watch", "-a", "once=true"]
        bench.start(project, module).finish(seconds=1800)
        web.hits.clear()
        project.env["HOST_RATE"], began = size.domain_rate, datetime.now(UTC)
        cost = bench.measure(project, web, module, pages=1000, first="")
        written = project.count("entries", last_seen={"$gte": began})
        seconds = f"{cost.crawler_ms:.1f}", f"{cost.stores_ms:.1f}"
        return f"{len(web.hits):,}", *seconds, f"{written:,}", f"{cost.peak_mb:.0f}"


def passes(bench, size):
    """One worker repeats a feed that gains an entry every ten passes."""
    rows = []
    with bench.trial() as (project, web):
        site = blogs.Blog(web, "a.test")
        module = ["scrapy.cmdline", "crawl", "rss_articles", "-a", f"feeds={site.feed}"]
        process = psutil.Process(bench.start(project, [*module, "-s", "REPEAT_EVERY=0.05"]).pid)
        for count in (size.passes // 5, size.passes):
            while (made := len(web.fetched(site.feed))) < count:
                assert project.runs[-1].poll() is None, project.runs[-1].err
                site.posts = range(made // 10, made // 10 + 3)
                time.sleep(0.1)
            keys = project.redis.keys()
            held = len(keys), sum(project.redis.memory_usage(key) or 0 for key in keys)
            figures = count, process.memory_info().rss / 10**6, *held, project.count("runs")
            rows.append([f"{figure:,.0f}" for figure in figures])
    table(["Passes", "Worker's MB", "Keys in Redis", "Their bytes", "Documents in `runs`"], rows)


def huge_pages(bench, size):
    rows = []
    ours(corpus.Sample("https://a.test/", news.article_page("标题"), True), None)  # dictionaries
    for name, body in news.HUGE_PAGES.items():
        start = time.process_time()
        found = ours(corpus.Sample("https://a.test/1.html", body, True), None)
        rows.append([name, "read" if found else "refused", f"{time.process_time() - start:.2f}"])
    table(["An article with", "Is", "CPU seconds"], rows)


@cache
def sentences():
    texts = (sample.text for sample in _samples(100) if re.search("[一-鿿]{9}", sample.text))
    return [each[:80] for text in texts for each in text.split("。") if "宁德" not in each]


def made_up_article(number, chance, ending, seen):
    """A record of 25 sentences that are drawn from the labelled articles."""
    text = "。".join(chance.choices(sentences(), k=25)) + ending
    fields = {"title": f"第{number}篇", "text": text, "first_seen": seen}
    return {"_id": f"a.test/{number}", "url": f"https://a.test/{number}", **fields}


def search(bench, size):
    """One article in 2,000 holds the words."""
    chance, now = random.Random(0), datetime.now(UTC)

    def article(n):
        ending = "宁德时代的电池" * (n % 2000 == 0)
        return made_up_article(n, chance, ending, now - timedelta(seconds=n))

    with bench.trial() as (project, _):
        for some in chunks(map(article, range(size.articles)), 2000):
            project.db.articles.insert_many(some)
        rows = []
        for what in ("The first, which also builds the index", "The second", "The third"):
            start = time.monotonic()
            found = (
                project.start("search", "宁德时代", "电池").finish(seconds=1800).out.splitlines()
            )
            rows.append([what, len(found), f"{time.monotonic() - start:.2f}"])
    table([f"Search in {size.articles:,} articles", "Found", "Seconds"], rows)


def _reprint(chance, title, text):
    """With another title, a lead-in and a footer, and perhaps less its first or last paragraph."""
    lines = text.splitlines()
    lines = chance.choice([lines, lines[1:], lines[:-1]]) if len(lines) > 8 else lines
    lead = f"（转载）本报讯 记者{chance.randrange(99)}日从有关方面获悉，以下为报道全文。"
    footer = "免责声明：本文转载自其他媒体，不代表本网观点。如有侵权请联系删除。责任编辑：某某"
    return f"重磅！{title[: len(title) // 2]}", "\n".join([lead, *lines, footer])


def stories(bench, size):
    """Each text has two reprints, and another report, which quotes a quarter of it."""
    chance, originals = random.Random(0), {}
    for sample in _samples(size.sites)[: 4 * size.sites]:
        originals.setdefault(re.sub(r"\W", "", sample.text)[50:150], sample)
    samples, documents = list(originals.values()), []
    for n, sample in enumerate(samples):
        title, text = sample.title or sample.text[:20], sample.text
        own = "".join(chance.sample(text, len(text) * 3 // 4))
        versions = [(title, text), *(_reprint(chance, title, text) for _ in range(2))]
        documents += [{"truth": n, "title": name, "text": body} for name, body in versions]
        documents.append({"truth": -1 - n, "title": title, "text": text[: len(text) // 4] + own})
    chance.shuffle(documents)
    with bench.trial() as (project, _):
        store = Store(project.env["MONGO_URI"], "benchmark")
        for some in chunks(documents, 50):
            reprints.assign(store, project.db.articles.insert_many(some).inserted_ids)
        stored = list(project.db.articles.find({}, ["truth", "story"]))

    def pairs(*names):
        groups = Counter(tuple(map(article.get, names)) for article in stored)
        return sum(count * (count - 1) // 2 for count in groups.values())

    right = pairs("truth", "story")
    row = [len(stored), f"{right / max(1, pairs('story')):.1%}", f"{right / pairs('truth'):.1%}"]
    table(["Articles", "Precision of pairs", "Recall of pairs"], [row])
