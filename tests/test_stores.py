"""MongoDB and Redis restart, fill up, and lose everything."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from albumcrawl.engine import servers as services
from albumcrawl.engine.storage import records
from albumcrawl.engine.storage.store import Store
from albumcrawl.spiders.douban_albums.items import Album
from tests.harness import wait_for
from tests.test_backoff import assert_whole
from tests.web.douban import HOST, Douban, url

COUNT = 300


@pytest.fixture
def running(project, web):
    """A crawl that is a fifth done."""
    Douban(web, COUNT).delay = 0.1
    run = project.start_crawl("douban_albums", start=url(0), FRONTIER_LEASE_SECONDS=3)
    wait_for(lambda: len(web.hits) > COUNT / 5 and project.count("pages"))
    return run


@pytest.mark.parametrize("name", ["redis", "mongodb"])
def test_a_store_that_crashes_is_waited_for(project, servers_home, running, name):
    services.running(name, servers_home).kill()
    try:
        wait_for(lambda: "Waiting for it" in running.err)
    finally:
        services.start(name, servers_home)
    running.finish()
    assert_whole(project, COUNT)


def test_workers_stop_fetching_while_mongodb_is_down_and_can_be_stopped(project, web, servers_home):
    Douban(web, 3000)
    run = project.start_crawl("douban_albums", start=url(0), limit=900)
    wait_for(lambda: len(web.hits) > 30)
    services.running("mongodb", servers_home).kill()
    try:
        wait_for(lambda: "Waiting for it" in run.err)
        time.sleep(1)
        assert len(web.hits) < 800
        run.terminate()
        run.finish()
    finally:
        services.start("mongodb", servers_home)


def test_redis_wiped_in_the_middle_of_a_crawl(project, running):
    project.redis.flushall()
    assert "Rebuilding" in running.finish().err
    assert_whole(project, COUNT)


def test_redis_wiped_between_runs(project, web):
    Douban(web, 100).changes = {n: {"recommended": []} for n in range(100)}
    project.crawl("douban_albums", start=f"https://{HOST}/top250", limit=30)
    project.redis.flushall()
    project.crawl("douban_albums", start=url(0))
    assert project.count("albums") == len(web.fetched("/subject/")) == 100


def test_a_database_dropped_between_runs_starts_afresh(project, web):
    Douban(web, 10)
    project.crawl("douban_albums", start=url(0))
    keys = project.redis.dbsize()
    project.db.client.drop_database(project.db.name)
    project.crawl("douban_albums", start=url(0))
    assert_whole(project, 10)
    assert project.redis.dbsize() == keys


def test_redis_out_of_memory(project, running):
    project.redis.config_set("maxmemory", 1)
    try:
        wait_for(lambda: "out of memory" in running.err)
    finally:
        project.redis.config_set("maxmemory", 0)
    running.finish()
    assert_whole(project, COUNT)


def test_the_database_dropped_in_the_middle_of_a_crawl(project, running):
    wait_for(lambda: project.count("pages") > 20)
    project.db.client.drop_database(project.db.name)
    running.finish()
    assert_whole(project, COUNT)
    assert "genres_1" in project.db.albums.index_information()


def test_one_item_that_mongodb_refuses_fails_alone(project, web):
    Douban(web, 30)
    project.db.create_collection("albums", validator={"url": {"$ne": url(7)}})
    project.crawl("douban_albums", start=url(0))
    assert project.count("albums") == 29
    assert "refused" in project.db.pages.find_one({"url": url(7), "state": "failed"})["reason"]


def write(number, seen, **fields):
    album = Album(**{"url": url(number), "douban_id": str(number), "title": "x"} | fields)
    return records.Write("albums", album.key, album.document(), seen, album, confirmed=True)


def test_racing_writers_store_one_record_and_the_newest_copy_wins(project):
    store, now = Store(project.env["MONGO_URI"], project.db.name), datetime.now(UTC)

    def save(age):
        seen = now - timedelta(seconds=age)
        return records.save(store, [write(n, seen, rating=9 - age) for n in range(100)], now)

    with ThreadPoolExecutor(4) as pool:
        assert {r.fate for some in pool.map(save, [2, 0, 3, 1]) for r in some} <= records.STORED
    assert project.count("albums") == project.count("albums", rating=9) == 100


def test_values_that_bson_cannot_hold_cost_only_their_own_item(project):
    store, now = Store(project.env["MONGO_URI"], project.db.name), datetime.now(UTC)
    batch = [write(0, now), write(1, now, rating_count=2**70), write(2, now, title="\ud800")]
    results = records.save(store, [*batch, write(3, now, title="$title")], now)
    assert [result.fate for result in results] == ["new", "refused", "refused", "new"]
    assert sorted(project.db.albums.distinct("title")) == ["$title", "x"]


def test_an_evicting_redis_is_refused(project):
    project.redis.config_set("maxmemory-policy", "allkeys-lru")
    try:
        assert "noeviction" in project.crawl("douban_albums", status=1).err
    finally:
        project.redis.config_set("maxmemory-policy", "noeviction")


@pytest.mark.parametrize(("name", "scheme"), [("MONGO_URI", "mongodb"), ("REDIS_URL", "redis")])
def test_an_unreachable_server_is_an_error_and_no_reason_to_fall_back(project, web, name, scheme):
    web.proxy.stop()
    address = f"{scheme}://me:secret@127.0.0.1:{web.proxy.port}"
    [line] = project.crawl("douban_albums", status=1, **{name: address}).text.splitlines()
    assert name in line
    assert "secret" not in line
    assert not project.env["ALBUMCRAWL_HOME"].exists()


def test_private_servers_are_shared_survive_a_crash_and_open_no_port(project, web, tmp_path):
    home = tmp_path / ("一个很长的 Home " * 6)
    project.env |= {"MONGO_URI": None, "REDIS_URL": None, "ALBUMCRAWL_HOME": home}
    Douban(web, 20)
    try:
        for run in [project.start_crawl("douban_albums", limit=5) for _ in range(2)]:
            run.finish()
        for name in services.SERVERS:
            assert not services.running(name, home).net_connections("inet")
            services.running(name, home).kill()
        [uri] = project.run("services", "uri").out.splitlines()
        with Store(uri, "unused").db.client as client:
            assert client.get_default_database().albums.count_documents({}) == 10
        assert "running" in project.run("services", "start").out
        assert "Stored 10 albums" in project.crawl("douban_albums").err
        assert "stopped" in project.run("services", "stop").out
        assert not any(services.running(name, home) for name in services.SERVERS)
    finally:
        for name in services.SERVERS:
            services.stop(name, home)


def test_the_first_crawl_installs_its_server_and_goes_on(project, web, tmp_path):
    site = web.proxy.url  # asked directly, so that the installer can use the real network
    web.page(f"{site}/", "<title>x</title>")
    project.env |= dict.fromkeys([*web.env, "REDIS_URL"]) | {"XDG_CACHE_HOME": tmp_path}
    project.env |= {name: os.environ[name] for name in web.env if name in os.environ}
    project.env["no_proxy"] = "127.0.0.1"
    try:
        assert "Installing redis" in project.crawl("site", start=site).err
    finally:
        services.stop("redis", project.env["ALBUMCRAWL_HOME"])
    assert web.fetched()
