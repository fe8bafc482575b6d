"""`scrapy pause`, `resume` and `pace`, and cookies that are saved again while a crawl runs."""

import itertools
import json
import time

import pytest

from albumcrawl.commands import pace
from albumcrawl.errors import BadInput
from tests.harness import wait_for
from tests.web import Reply, redirect
from tests.web.douban import HOST, Douban, url


def is_quiet(web, seconds=1):
    before = len(web.hits)
    time.sleep(seconds)
    return len(web.hits) == before


def test_pause_and_pace_reach_all_workers_and_outlast_them_and_redis(project, web):
    Douban(web, 20_000).delay = 0.3
    web.page(f"https://{HOST}/robots.txt", "User-agent: *\nCrawl-delay: 0.1")
    project.run("pause", "douban_albums")
    runs = [project.start_crawl("douban_albums") for _ in range(2)]
    wait_for(lambda: all("Paused" in run.err for run in runs))
    assert not web.hits
    project.run("resume", "douban_albums")
    wait_for(lambda: len(web.fetched()) > 5)

    project.run("pace", "https://douban.com/", "0.001")
    wait_for(lambda: all("0.001 requests a second" in run.err for run in runs))
    wait_for(lambda: is_quiet(web))
    project.run("pace", HOST, "500")
    web.hits.clear()
    wait_for(lambda: len(web.hits) > 8)
    assert web.hits[8].at - web.hits[0].at > 0.7  # though HOST_RATE is 0
    assert "but its Crawl-delay allows one in 0.1 s" in project.run("status").out

    project.run("pause", "douban_albums")
    wait_for(lambda: all(run.err.count("Paused") == 2 for run in runs) and is_quiet(web))
    for run in runs:
        run.terminate()
        run.finish()
    project.redis.flushall()
    project.run("pace", HOST, "default")
    web.hits.clear()
    run = project.start_crawl("douban_albums")
    wait_for(lambda: "Paused" in run.err)
    status = json.loads(project.run("status", "--json").out)
    assert (status["crawls"][0]["state"], web.hits) == ("paused", [])
    assert [(each["host"], each["rate"]) for each in status["paces"]] == [("douban.com", 0.001)]
    project.run("pace", "douban.com", "default")
    project.run("resume", "douban_albums")
    wait_for(lambda: len(web.fetched()) > 50)


@pytest.mark.parametrize(
    "words", ["a.cn 0", "a.cn -1", "a.cn fast", "a.cn nan", "douban_albums 1", "a.cn"]
)
def test_a_pace_that_cannot_be_meant_is_refused(words):
    with pytest.raises(BadInput):
        pace.Command().execute(words.split(), None)


def test_newly_saved_cookies_end_the_pause_with_no_restart(project, web, tmp_path):
    Douban(web, 30)
    file, passes = (
        tmp_path / "cookies.txt",
        {"dbsawcv1=first": 10, "dbsawcv1=second": 10, "dbsawcv1=third": 99},
    )
    used = {name: itertools.count() for name in passes}

    def challenge(hit):
        cookie = hit.headers.get("cookie")
        if "/subject/" in hit.url and (
            cookie not in passes or next(used[cookie]) >= passes[cookie]
        ):
            return redirect("https://sec.douban.com/c")
        return None

    def save(value):
        file.write_text(f".douban.com\tTRUE\t/\tTRUE\t0\tdbsawcv1\t{value}\n")

    web.faults.append(challenge)
    save("first")
    settings = {"COOKIES_FILE": file, "BACKOFF_STEP": 500, "HOST_RATE": 20}
    run = project.start_crawl("douban_albums", start=url(0), limit=25, **settings)
    wait_for(lambda: f"export them to {file} again" in run.err)
    file.write_text("dbsawcv1=second")
    wait_for(lambda: "stay in use" in run.err)
    save("second")
    wait_for(lambda: run.err.count("Pausing") == 2)
    run.terminate()
    assert "second" not in run.finish().text
    assert project.count("albums") == 20

    save("third")
    web.hits.clear()
    web.faults.insert(0, lambda hit: len(web.hits) > 3 and Reply(status=429))
    run = project.start_crawl("douban_albums", **settings)
    wait_for(lambda: "HTTP 429" in run.err)
    save("fourth")
    wait_for(lambda: "new cookies" in run.err)
    assert is_quiet(web)
