"""Blocks, broken pages and a dead network cost time, not pages."""

import itertools
import time

import pytest

from tests.harness import wait_for
from tests.web import HANG_UP, Reply, redirect, server
from tests.web.douban import HOST, Douban, list_page, url


def block(web, reply, after, seconds):
    """Answer albums with `reply` for a while, once `after` have been served."""
    began = []

    def fault(hit):
        if "/subject/" in hit.url and len(web.fetched()) > after:
            began.append(hit.at)
            return reply if hit.at < began[0] + seconds else None
        return None

    web.faults.append(fault)


def assert_whole(project, count):
    assert project.count("albums") == project.count("pages", state="done") == count
    assert project.count("pages") == count


@pytest.mark.parametrize(
    "reply",
    [
        Reply(status=418),
        redirect("https://sec.douban.com/b?r=x"),
        Reply("检测到有异常请求从你的 IP 发出"),
        Reply(status=503),
        HANG_UP,
    ],
    ids=["418", "redirect", "words", "503", "hang-up"],
)
def test_all_albums_arrive_once_a_block_or_an_outage_lifts(project, web, reply):
    Douban(web, 100)
    block(web, reply, after=40, seconds=1.5)
    assert "Pausing" in project.crawl("douban_albums", start=url(0)).err
    assert_whole(project, 100)
    assert len(web.fetched()) < 100 + 75  # those in flight, twice for a hang-up; then single probes
    assert not web.fetched("sec.douban.com")


def test_a_block_that_outlasts_every_try_exits_1_and_the_next_run_resumes(project, web):
    Douban(web, 30)
    block(web, Reply(status=403), after=1, seconds=1000)
    settings = {"BACKOFF_MAX_TRIES": 4, "BACKOFF_STEP": 0.3, "HOST_RATE": 10}
    run = project.crawl("douban_albums", start=url(0), status=1, **settings)
    assert "blocked" in run.err.splitlines()[-1]
    refused = [hit.at for hit in web.hits if hit.status == 403]
    gaps = [later - earlier for earlier, later in itertools.pairwise(refused)]
    assert all(gap >= 0.3 * tries - 0.05 for tries, gap in enumerate(sorted(gaps)[-3:], 1))
    status = project.status(status=1)
    assert (status["state"], status["failed"], status["done"]) == ("failed", 0, 1)
    web.faults.clear()
    project.crawl("douban_albums", start=url(0))
    assert_whole(project, 30)


def test_retry_after_is_honoured_and_the_rate_drops_after_a_block(project, web):
    Douban(web, 20)
    block(web, Reply(status=429, headers={"Retry-After": "2"}), after=5, seconds=0.01)
    project.crawl("douban_albums", start=url(0), HOST_RATE=20)
    refused = next(hit.at for hit in web.hits if hit.status == 429)
    after = [hit.at for hit in web.hits if hit.at > refused + 0.5]
    assert after[0] - refused >= 2
    assert (after[-1] - after[0]) / (len(after) - 1) > 1.5 / 20
    assert_whole(project, 20)


def test_single_bad_pages_fail_alone_and_can_be_retried(project, web):
    Douban(web, 40).changes[0] = {"recommended": list(range(40))}
    web.page(url(5), status=403)
    for number in (6, 7, 8):
        web.page(url(number), status=500)
    web.page(url(9), HANG_UP)
    project.crawl("douban_albums", start=url(0), BACKOFF_MAX_TRIES=4)
    assert project.count("albums") == 35
    reasons = {"HTTP 500": 3, "HTTP 403": 1, "the connection failed": 1}
    assert project.status()["failed_by_reason"] == reasons

    web.pages.clear()
    assert "No failed" in project.run("retry", "douban_albums", "--host", "example.com").out
    assert "3 pages" in project.run("retry", "douban_albums", "--reason", "500").out
    assert "2 pages" in project.run("retry", "douban_albums", "--host", HOST).out
    project.crawl("douban_albums", start=url(0))
    assert_whole(project, 40)


def test_a_timeout_or_5xx_is_retried_three_times_further_and_further_apart(project, web):
    Douban(web, 4).changes[0] = {"recommended": [1, 2, 3]}
    web.page(url(1), status=503)
    slow = [Reply(delay=5)]
    web.faults.append(lambda hit: hit.url == url(2) and slow and slow.pop())
    project.crawl("douban_albums", "-s", "DOWNLOAD_TIMEOUT=2", start=url(0), RETRY_DELAY=0.3)
    times = [hit.at for hit in web.fetched(url(1))]
    assert len(times) == 4
    for tries, (earlier, later) in enumerate(itertools.pairwise(times), 1):
        assert later - earlier >= tries * 0.3
    assert project.count("albums") == 3


def test_a_list_with_a_next_link_and_no_rows_is_throttling(project, web):
    Douban(web, 45).changes = {n: {"recommended": []} for n in range(45)}
    empty = [Reply(list_page([], "/tag/x?start=40"))] * 2
    web.faults.append(lambda hit: "start=20" in hit.url and empty and empty.pop())
    project.crawl("douban_albums", start=f"https://{HOST}/tag/x")
    assert project.count("albums") == 45


def test_robots_txt_is_read_again_after_it_failed_to_load(project, web):
    Douban(web, 3)
    errors = [HANG_UP, Reply(status=503)]
    web.faults.append(lambda hit: hit.path == "/robots.txt" and errors and errors.pop())
    web.page(f"https://{HOST}/robots.txt", "User-agent: *\nDisallow: /")
    run = project.crawl("douban_albums", start=url(0), status=1)
    assert "ROBOTSTXT_OBEY" in run.err
    assert not web.fetched()


def test_with_no_network_the_crawl_says_so_and_the_next_run_works(project, web):
    Douban(web, 5)
    web.proxy.stop()
    run = project.crawl("douban_albums", start=url(0), FIRST_ANSWER_SECONDS=1, status=1)
    assert "No answer" in run.err
    web.proxy.start()
    project.crawl("douban_albums", start=url(0), BACKOFF_STEP=1000)
    assert_whole(project, 5)


def test_a_network_that_goes_down_later_is_waited_out(project, web):
    Douban(web, 150).delay = 0.05
    run = project.start_crawl("douban_albums", start=url(0))
    wait_for(lambda: len(web.hits) > 30)
    web.proxy.stop()
    wait_for(lambda: "The network is down" in run.err)
    time.sleep(1)
    web.proxy.start()
    run.finish()
    assert_whole(project, 150)


@pytest.mark.parametrize("flaw", ["issuer", "name"])
def test_a_bad_certificate_is_refused(project, web, monkeypatch, flaw):
    Douban(web, 3)
    if flaw == "issuer":
        project.env["SSL_CERT_FILE"] = None
    else:
        another = server._tls("another.test")
        monkeypatch.setattr(server, "_tls", lambda host: another)
    run = project.crawl("douban_albums", FIRST_ANSWER_SECONDS=2, status=1)
    assert "certificate" in run.err
    assert not web.hits
