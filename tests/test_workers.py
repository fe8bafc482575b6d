"""Several workers, and workers that die."""

import itertools
import signal
import time
from collections import Counter

from tests.harness import wait_for
from tests.test_backoff import assert_whole, block
from tests.web import Reply
from tests.web.douban import Douban, url


def start_workers(project, count, **arguments):
    return [project.start_crawl("douban_albums", start=url(0), **arguments) for _ in range(count)]


def hold_until_live(project, web, count):
    """Keep the first album waiting until so many workers have joined."""

    def live():
        return sum(map(project.redis.zcard, project.redis.keys("*:workers")))

    def hold(hit):
        if web.fetched() == [hit]:
            wait_for(lambda: live() >= count)

    web.faults.append(hold)


def test_five_kills_lose_no_album(project, web):
    Douban(web, 2000)
    for kill in range(1, 6):
        [run] = start_workers(project, 1)
        wait_for(lambda: len(web.hits) > 330 * kill)  # noqa: B023
        run.kill()
        run.wait()
    assert project.status(status=1)["state"] == "died"
    project.crawl("douban_albums", start=url(0))
    assert_whole(project, 2000)


def test_workers_share_the_work_and_the_rate_and_fetch_nothing_twice(project, web):
    Douban(web, 150)
    hold_until_live(project, web, 3)
    for run in start_workers(project, 3, HOST_RATE=40):
        run.finish()
    assert_whole(project, 150)
    assert len(web.fetched()) == 150
    hits = web.fetched()[1:]
    assert hits[-1].at - hits[0].at > 0.9 * len(hits) / 40
    assert min(run["stats"]["stored/albums"] for run in project.db.runs.find()) > 20


def test_a_block_seen_by_one_worker_pauses_all(project, web):
    Douban(web, 25)
    hold_until_live(project, web, 2)
    block(web, Reply(status=429), after=10, seconds=0.01)
    for run in start_workers(project, 2, HOST_RATE=10, BACKOFF_STEP=2):
        run.finish()
    assert max(b.at - a.at for a, b in itertools.pairwise(web.fetched()[5:])) > 1.5
    assert_whole(project, 25)


def test_a_dead_workers_pages_return_when_its_lease_runs_out(project, web):
    Douban(web, 60).delay = 0.1
    hold_until_live(project, web, 2)
    victim, survivor = start_workers(project, 2, FRONTIER_LEASE_SECONDS=2, HOST_RATE=30)
    wait_for(lambda: len(web.hits) > 6)
    victim.kill()
    survivor.finish()
    assert_whole(project, 60)


def test_all_workers_killed_at_once(project, web):
    Douban(web, 300).delay = 0.1
    hold_until_live(project, web, 2)
    workers = start_workers(project, 2)
    wait_for(lambda: len(web.hits) > 100)
    for run in workers:
        run.kill()
    project.crawl("douban_albums", start=url(0))
    assert_whole(project, 300)


def test_a_slow_live_worker_keeps_its_pages(project, web):
    Douban(web, 60)
    hold_until_live(project, web, 2)
    web.faults.append(lambda hit: hit.url == url(59) and time.sleep(4))
    for run in start_workers(project, 2, FRONTIER_LEASE_SECONDS=2):
        run.finish()
    assert len(web.fetched()) == project.count("albums") == 60


def test_a_worker_frozen_past_its_lease_does_no_harm_when_thawed(project, web):
    site = Douban(web, 80)
    site.delay = 0.2
    [frozen] = start_workers(project, 1, FRONTIER_LEASE_SECONDS=1)
    wait_for(lambda: len(web.hits) > 20)
    frozen.send_signal(signal.SIGSTOP)
    time.sleep(0.3)
    site.delay, site.changes = 0, {n: {"publisher": "新唱片"} for n in range(80)}
    project.crawl("douban_albums", start=url(0), FRONTIER_LEASE_SECONDS=1)
    newer = project.count("albums", publisher="新唱片")
    frozen.send_signal(signal.SIGCONT)
    frozen.finish()
    assert_whole(project, 80)
    assert project.count("albums", publisher="新唱片") == newer


def test_a_page_that_kills_its_workers_fails_and_its_neighbours_do_not(project, web):
    Douban(web, 30).changes[0] = {"recommended": list(range(30))}
    wait_for(lambda: project.crawl("douban_albums", start=url(0), limit=1))
    web.faults.append(lambda hit: project.runs[-1].kill() if hit.url == url(3) else time.sleep(0.1))
    for _ in range(8):
        if start_workers(project, 1)[0].wait() == 0:
            break
    assert project.count("albums") == 29
    assert [row["url"] for row in project.db.pages.find({"state": "failed"})] == [url(3)]


def test_a_waiting_worker_takes_pushed_urls(project, web):
    Douban(web, 5).changes = {n: {"recommended": []} for n in range(5)}
    [run] = start_workers(project, 1, FRONTIER_WAIT=True)
    wait_for(lambda: project.count("albums") == 1)
    project.redis.lpush("douban_albums:start_urls", url(1), "nonsense", f'{{"url": "{url(2)}"}}')
    wait_for(lambda: project.count("albums") == 3)
    assert project.status()["state"] == "running"
    assert "running" in project.run("reset", "douban_albums", "--yes", status=1).err
    run.terminate()
    assert "nonsense" in run.finish().err


def test_a_capped_queue_and_a_bloom_filter_still_reach_every_album(project, web):
    Douban(web, 200)
    full = []
    web.faults.append(lambda hit: full.append(project.count("pages", state="skipped")))
    project.crawl(
        "douban_albums", start=url(0), FRONTIER_MAX_PENDING=10, FRONTIER_BLOOM_CAPACITY=100_000
    )
    assert any(full)
    assert_whole(project, 200)
    assert set(Counter(hit.url for hit in web.fetched()).values()) == {1}
    assert project.redis.keys("*:bloom:*")
    assert not project.redis.keys("*:seen")
