"""`scrapy crawl douban_albums` when nothing goes wrong."""

import itertools
import json
import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tests.harness import wait_for
from tests.web import Reply, redirect
from tests.web.douban import FIRST_ID, HOST, Douban, number_of, url


def order_of(web):
    return [number_of(hit.url) for hit in web.fetched("/subject/")]


def test_limit_stores_exactly_so_many_and_the_next_run_goes_on(project, web, tmp_path):
    Douban(web, 60, compressed=True)
    file = tmp_path / "albums.jsonl"
    first = project.crawl("douban_albums", "-O", file, limit=20)
    assert project.count("albums") == len(web.fetched()) == 20
    assert "Stored 20 albums" in first.text
    assert "Run the same command" in first.text
    assert len(first.text.splitlines()) < 7
    assert "练习唱片" in file.read_text()

    refused = project.crawl("douban_albums", "-O", file, status=2)
    assert "-o" in refused.err
    assert len(file.read_text().splitlines()) == 20

    project.crawl("douban_albums")
    assert sorted(order_of(web)) == list(range(60))
    assert project.count("albums") == project.count("pages", state="done", items=1) == 60
    assert [run["reason"] for run in project.db.runs.find().sort("start")] == ["limit", "finished"]
    requests = len(web.hits)
    assert "Nothing to do" in project.crawl("douban_albums").text
    assert len(web.hits) == requests

    for query, sort in [({"genres": "民谣"}, None), ({"release_year": 2000}, None), ({}, "rating")]:
        cursor = project.db.albums.find(query)
        assert "IXSCAN" in str((cursor.sort(sort, -1) if sort else cursor).explain())


@pytest.mark.parametrize(
    ("order", "expected"),
    [("bfs", [0, 1, 2, 3, 4, 5]), ("dfs", [0, 1, 3, 5, 2, 4]), ("best", [0, 1, 2, 4, 3, 5])],
)
def test_order(project, web, order, expected):
    links = {0: [1, 2], 1: [3], 2: [4], 3: [5], 4: [], 5: []}
    ratings = {0: 8, 1: 5, 2: 9.5}
    site = Douban(web, 6)
    site.changes = {n: {"recommended": links[n], "rating": ratings.get(n, 6)} for n in links}
    project.crawl("douban_albums", "-s", "CONCURRENT_REQUESTS=1", start=url(0), order=order)
    assert order_of(web) == expected


def test_a_default_start_that_leads_nowhere_goes_on_from_the_charts(project, web):
    Douban(web, 45).changes = {n: {"recommended": []} for n in range(45)}
    project.crawl("douban_albums")
    assert project.count("albums") == 45
    assert len(web.fetched("/top250")) == 3


def test_seeds_from_a_spreadsheet_and_other_versions(project, web, tmp_path):
    site = Douban(web, 9)
    site.changes = {n: {"recommended": []} for n in range(9)}
    site.changes[1]["other_versions"] = [8]
    seeds = tmp_path / "seeds.csv"
    seeds.write_text(f"我的专辑\r\n\r\n序号;ID;年份\r\n1;{FIRST_ID + 1};2004\r\n", "gb18030")
    pasted = f"m.douban.com/music/subject/{FIRST_ID + 3}/?from=x"
    project.crawl("douban_albums", seeds=seeds, start=f"{FIRST_ID + 2}，{pasted}")
    assert sorted(order_of(web)) == [1, 2, 3, 8]


def test_missing_merged_and_unknown_pages_store_no_wrong_record(project, web):
    Douban(web, 30).changes[0] = {"recommended": list(range(30))}
    web.page(url(3), status=404)
    web.page(url(4), "<title>页面不存在</title>")
    web.page(url(5), status=204)
    web.page(url(6), redirect(url(20), 301))
    web.page(url(7), "<h1>新版豆瓣</h1>")
    web.page(url(8), redirect("https://movie.douban.com/subject/1/"))
    web.page(url(9), redirect(url(9)))
    web.page(url(10), b"not gzip", headers={"Content-Encoding": "gzip"})
    project.crawl("douban_albums", start=url(0))
    states = {number_of(row["url"]): row["state"] for row in project.db.pages.find()}
    assert [states[n] for n in range(3, 11)] == [
        *["missing"] * 3, "done", "failed", "skipped", "failed", "failed",
    ]  # fmt: skip
    assert sorted(int(key) - FIRST_ID for key in project.db.albums.distinct("douban_id")) == [
        0, 1, 2, *range(11, 30),
    ]  # fmt: skip
    assert len(web.fetched(url(3))) <= 2


def test_refresh_revisits_old_albums_and_keeps_their_history(project, web):
    site = Douban(web, 5)
    project.crawl("douban_albums", start=url(0))
    old = datetime.now(UTC) - timedelta(days=40)
    project.db.albums.update_many({"url": {"$in": [url(1), url(2)]}}, {"$set": {"last_seen": old}})
    site.changes[1] = {"rating": 2.5}
    web.hits.clear()
    project.crawl("douban_albums", start=url(0), refresh=30)
    assert sorted(order_of(web)) == [1, 2]
    changed, same = (project.db.albums.find_one({"url": url(n)}) for n in (1, 2))
    before = Douban(web, 5).album(1)["rating"]
    assert [entry["rating"] for entry in changed["history"]] == [before, 2.5]
    assert len(same["history"]) == 1
    assert same["last_seen"] > same["first_seen"] > old


def test_requests_are_paced_unevenly_and_look_like_browsers(project, web):
    Douban(web, 30)
    cookie = Reply(status=404, headers={"Set-Cookie": "bid=1"})
    web.page(f"https://{HOST}/robots.txt", cookie)
    project.crawl("douban_albums", "-s", "HOST_RATE=20", start=url(0), HOST_RATE=1000)
    hits = web.fetched()
    gaps = [b.at - a.at for a, b in itertools.pairwise(hits[1:])]
    assert sum(gaps) > 0.9 * len(gaps) / 20
    assert max(gaps) > 1.3 * min(gaps)
    assert len({hit.headers["user-agent"] for hit in hits}) > 3
    for headers in (hit.headers for hit in hits):
        assert "cookie" not in headers
        assert headers["accept-language"].startswith("zh-CN")
        assert headers["referer"].startswith(f"https://{HOST}/")
        assert ("Chrome/" in headers["user-agent"]) == ("sec-ch-ua" in headers)


def test_a_slow_site_is_still_asked_at_the_full_rate(project, web):
    site = Douban(web, 13)
    site.changes[0] = {"recommended": list(range(13))}
    web.faults.append(
        lambda hit: number_of(hit.url) and not wait_for(lambda: len(web.fetched()) == 13)
    )
    project.crawl("douban_albums", start=url(0), HOST_RATE=50)
    assert project.count("albums") == len(web.fetched()) == 13


def test_robots_txt_and_its_crawl_delay_are_obeyed(project, web):
    Douban(web, 5)
    rules = f"User-agent: *\nCrawl-delay: 0.3\nDisallow: /subject/{FIRST_ID + 4}"
    web.page(f"https://{HOST}/robots.txt", rules, content_type="text/plain")
    project.crawl("douban_albums", start=url(0), HOST_RATE=100)
    assert sorted(order_of(web)) == [0, 1, 2, 3]
    assert web.hits[-1].at - web.hits[0].at >= 4 * 0.3
    assert "robots.txt" in project.db.pages.find_one({"url": url(4), "state": "skipped"})["reason"]


def test_ctrl_c_stops_cleanly_and_a_crawl_opens_no_port(project, web):
    Douban(web, 100).delay = 0.1
    run = project.start_crawl("douban_albums", start=url(0), HOST_RATE=20)
    wait_for(lambda: project.count("albums") > 5)
    assert not [c for c in psutil.Process(run.pid).net_connections() if c.status == "LISTEN"]
    run.send_signal(signal.SIGINT)
    assert "pending" in run.finish().text
    project.crawl("douban_albums", start=url(0))
    assert sorted(order_of(web)) == list(range(100))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("douban_albums -a limt=5", "limt"),
        ("douban_albums -a limit=many", "limit"),
        ("douban_albums -a limit", "NAME=VALUE"),
        ("douban_albums -a start=https://movie.douban.com/subject/1/", "movie.douban.com"),
        ("douban_albums -a seeds=absent.txt", "absent.txt"),
        ("douban_albums -s HOST_RATE=fast", "HOST_RATE"),
        ("douban_albums -s MONGO_URI=mongodb://me:sec@ret@127.0.0.1/", "MONGO_URI"),
        ("douban", "douban_albums"),
    ],
)
def test_bad_usage_is_one_line_and_exit_2(project, words, cause):
    run = project.run("crawl", *words.split(), status=2)
    [line] = run.text.splitlines()
    assert cause in line
    assert "sec@ret" not in line


def test_list_parse_and_shell_need_no_server(project, web, tmp_path):
    Douban(web, 3)
    project.env |= {"MONGO_URI": None, "REDIS_URL": None}
    assert "douban_albums" in project.run("list").out
    file = tmp_path / "parsed.json"
    project.run("parse", "--spider", "douban_albums", "-o", file, url(1))
    assert json.loads(file.read_text())[0]["url"] == url(1)
    assert "200" in project.run("shell", url(1), "-c", "response.status").out
    assert not project.env["ALBUMCRAWL_HOME"].exists()


def test_scrapys_depth_limit_holds_for_links_too(project, web):
    Douban(web, 60)
    project.crawl("douban_albums", "-s", "DEPTH_LIMIT=1", start=url(0))
    first = project.db.albums.find_one({"_id": str(FIRST_ID)})
    linked = {first["_id"], *first["recommended_ids"], *first["other_version_ids"]}
    assert len(linked) > 1
    assert set(project.db.albums.distinct("_id")) == linked
