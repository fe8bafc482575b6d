"""A sick host holds up no other, is named, and loses no page."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from albumcrawl.engine import servers
from tests.harness import wait_for
from tests.test_keeping_up import alerts, messages
from tests.test_wrong_answers import spell
from tests.web import HANG_UP, Reply, blogs, news
from tests.web.blogs import Blog, post
from tests.web.douban import Douban, url

HOME = "https://a.test/"
COLUMNS = ["首页", "简介", "新闻", "通知", "下载", "招生", "联系"]
MENU = blogs.rows({f"/{n}/": name for n, name in enumerate(COLUMNS)})


def blog(web, host="a.test", posts=range(20)):
    site = Blog(web, host, posts)
    site.show_rows()
    return site


def test_rows_that_lead_to_a_busy_page_with_the_sites_menu_are_asked_again(project, web):
    blog(web)
    spell(
        web,
        Reply(f"<title>提示</title>{MENU}<p>系统繁忙</p>"),
        after=6,
        seconds=0.4,
        part="/posts/",
    )
    project.crawl("site", start=HOME, depth=1, HOST_RATE=20, RETRY_DELAY=1)
    assert project.count("articles") == 20


def test_an_article_or_a_part_that_failed_is_asked_for_after_its_link_has_gone(project, web):
    site = blog(web, posts=range(4))
    first, second = (news.article_page(post(2)[0], "".join(post(n)[1])) for n in (2, 8))
    web.page(site.url(1), status=500)
    web.page(site.url(2), first + '<a href="/posts/2/2/">下一页</a>')
    web.page(f"{HOME}posts/2/2/", status=500)
    project.crawl("site", start=HOME)
    assert (project.count("articles"), project.count("articles", is_partial=True)) == (3, 1)
    site.posts = [3]
    site.show_rows()
    del web.pages[site.url(1)]
    web.page(f"{HOME}posts/2/2/", second)
    project.crawl("site", start=HOME)
    assert (project.count("articles"), project.count("articles", is_partial=True)) == (4, 0)


def test_a_page_that_stays_missing_is_asked_for_on_three_later_passes_only(project, web):
    site = blog(web, posts=range(2))
    web.page(site.url(0), status=404)
    project.crawl("site", start=HOME)
    site.posts = [1]
    site.show_rows()
    run = project.start_crawl("site", start=HOME, REPEAT_EVERY="0.1s")
    wait_for(lambda: project.count("runs", reason="finished") > 7)
    run.terminate()
    run.finish()
    assert len(web.fetched(site.url(0))) == 2 * 4


def test_an_endless_crawl_asks_again_an_hour_later_and_three_times_at_most(project, web):
    Douban(web, 5)
    web.page(url(4), status=404)
    fetches = []
    for hours in (0, 0, 2, 2, 2, 2):
        earlier = datetime.now(UTC) - timedelta(hours=hours)
        project.db.pages.update_many({}, {"$set": {"last_seen": earlier}})
        project.crawl("douban_albums", start=url(0))
        fetches.append(len(web.fetched(url(4))))
    assert fetches == [2, 2, 4, 6, 8, 8]


def test_one_answer_blanks_no_stored_field_and_two_do(project, web):
    site = Douban(web, 3)  # too few for any field to be usual
    project.crawl("douban_albums", start=url(0))
    site.changes = {n: {"barcode": None} for n in (1, 2)}
    web.hits.clear()
    web.faults.append(lambda hit: len(web.fetched(url(1))) > 1 and site.changes.pop(1, 0) and None)
    project.crawl("douban_albums", refresh=0, follow=False)
    assert [album["url"] for album in project.db.albums.find({"barcode": None})] == [url(2)]


def test_one_refusal_in_a_paged_list_does_not_end_it(project, web):
    news.Baidu(web).counts = {"火灾": 60}
    refusals = {f"pn={start}": Reply(status=403) for start in (10, 20, 40)}
    web.faults.append(lambda hit: refusals.pop(hit.url.rpartition("&")[2], None))
    project.crawl("keyword_search", site="baidu_news", keywords="火灾", pages=6, ROBOTSTXT_OBEY=0)
    assert (project.count("articles"), refusals) == (60, {})


@pytest.mark.parametrize("death", [HANG_UP, Reply(delay=8)], ids=["hangs up", "never answers"])
def test_a_watch_reads_its_other_sites_on_time_and_names_the_dead_one(
    project, web, tmp_path, death
):
    dying, _ = blog(web, posts=range(2)), blog(web, "b.test", range(10, 12))
    settings = {"REPEAT_EVERY": "0.5s", "ALERT_URL": alerts(web)}
    options = "-s", "DOWNLOAD_TIMEOUT=2"
    run = project.start_crawl("site", *options, start="a.test,b.test", **settings)
    wait_for(lambda: project.count("articles") == 4)
    web.faults.append(lambda hit: hit.host == "a.test" and death)
    wait_for(lambda: messages(web))
    assert "a.test" in messages(web)[0]["message"]
    passes = len(web.fetched("b.test"))
    wait_for(lambda: len(web.fetched("b.test")) >= passes + 3)
    status = project.status(status=1)
    assert [each["host"] for each in status["sick_hosts"]] == ["a.test"]
    assert (status["failed"], status["sources"][0]["is_silent"]) == (0, True)
    project.run("report", tmp_path / "report.html")
    assert "<h3>Sick hosts</h3>" in (tmp_path / "report.html").read_text()
    dying.posts = range(3)
    dying.show_rows()
    web.faults.clear()
    wait_for(lambda: project.count("articles") == 5 and messages(web)[-1]["type"] == "success")
    wait_for(lambda: not project.count("crawls", **{"sick_hosts.host": "a.test"}))
    run.terminate()
    run.finish()


def test_runs_that_give_up_on_a_dead_site_each_read_the_other_again(project, web):
    blog(web, posts=range(2))
    other = blog(web, "b.test", range(10, 12))
    project.crawl("site", start="a.test,b.test")
    web.faults.append(lambda hit: hit.host == "a.test" and HANG_UP)
    for count in (3, 4):
        other.posts = range(10, 10 + count)
        other.show_rows()
        run = project.crawl("site", start="a.test,b.test", status=1, BACKOFF_MAX_TRIES=2)
        assert "a.test is not giving its pages" in run.err.splitlines()[-1]
        assert project.count("articles", url={"$regex": "b.test"}) == count
    assert project.status(status=1)["pending"] == 1


def test_a_sick_hosts_pages_do_not_keep_others_out_of_a_capped_queue(project, web):
    blog(web), blog(web, "b.test", range(100, 120))
    web.faults.append(lambda hit: "a.test/posts" in hit.url and Reply(status=429))
    run = project.start_crawl("site", start="a.test,b.test", FRONTIER_MAX_PENDING=5)
    wait_for(lambda: project.count("articles") == 20)
    web.faults.clear()
    run.finish()
    assert project.count("articles") == 40


def test_a_start_page_that_keeps_its_menu_and_loses_its_list_falls_silent(project, web):
    blog(web, posts=range(3))
    web.page(HOME, MENU + web.pages[HOME].body)
    project.crawl("site", start=HOME, depth=1)
    web.page(HOME, MENU)
    for is_silent in (False, False, True):
        project.crawl("site", start=HOME, depth=1)
        assert project.status(status=int(is_silent))["sources"][0]["is_silent"] is is_silent


def test_a_refusal_after_a_kill_before_the_first_write_is_waited_out(project, web):
    blog(web)
    web.faults.append(lambda hit: "/posts/" in hit.url and project.runs[-1].kill())
    project.start_crawl("site", start=HOME).wait()
    for name in ("pages", "articles", "sources"):  # whatever it had time to write
        project.db[name].drop()
    web.faults[:] = [lambda hit: Reply(status=403)]
    run = project.start_crawl("site", start=HOME)
    wait_for(lambda: "try 4 of 30" in run.err)
    web.faults.clear()
    run.finish()
    assert (project.count("articles"), project.count("pages", state="failed")) == (20, 0)


def test_redis_going_away_during_a_spell_of_wrong_answers_loses_nothing(project, web, servers_home):
    blog(web, posts=range(60))
    web.faults.append(lambda hit: len(web.fetched()) > 20 and Reply(status=404))
    run = project.start_crawl("site", start=HOME, HOST_RATE=40)
    wait_for(lambda: len(web.fetched()) > 22)
    servers.stop("redis", servers_home)
    try:
        wait_for(lambda: "Waiting for it" in run.err)
        web.faults.clear()
    finally:
        servers.start("redis", servers_home)
    run.finish()
    assert project.count("articles") == 60


@pytest.mark.parametrize("key", ["author_name", "api_token"])
def test_a_capped_queue_loses_no_page_whatever_its_meta(project, web, tmp_path, key):
    blogs.site(web, HOME[:-1], {f"/{n}": "x" for n in range(30)} | {"/": "x"})
    code = f"""
    import scrapy

    class Own(scrapy.Spider):
        name, start_urls = "own", ["{HOME}"]

        def parse(self, response):
            yield from response.follow_all(map(str, range(30)), self.leaf, meta={{"{key}": "s3c"}})

        def leaf(self, response):
            yield {{"url": response.url}}
    """
    project.crawl("own", *project.add_spider(tmp_path, code), FRONTIER_MAX_PENDING=5)
    assert project.count("own") == 30
    assert project.count("pages", request={"$regex": "s3c"}) == 30 * (key == "author_name")


def test_a_lone_start_page_over_the_size_limit_exits_1_with_the_cause(project, web):
    web.page(HOME, "<html><body>" + "<p>很长的一页</p>" * 300_000)
    assert "too large" in project.crawl("site", start=HOME, status=1).err.splitlines()[-1]


def test_a_long_crawl_delay_is_obeyed_and_told_once(project, web):
    blog(web)
    web.page(f"{HOME}robots.txt", "User-agent: *\nCrawl-delay: 120")
    run = project.start_crawl("site", start=HOME, HOST_RATE=50)
    wait_for(lambda: "120 s between requests" in run.err)
    time.sleep(1)
    run.terminate()
    assert run.finish().err.count("Crawl-delay") == 1
    assert not web.fetched()


def test_tokens_are_hidden_and_escapes_are_shown_as_text(project, web, tmp_path):
    feed = f"{HOME}feed?token=s3cret&n=1"
    web.page(feed, blogs.rss_of([{"title": "x", "link": f"{HOME}1"}]))
    web.page(f"{HOME}1", news.article_page("标题\x1b[2J很长"))
    web.page(f"{HOME}gone?key=s3cret", status=404)
    run = project.crawl("rss_articles", feeds=f"{feed},{HOME}gone?key=s3cret")
    project.db.runs.update_many({}, {"$set": {"arguments.note": "a\x1b[2Jb"}})
    project.run("report", tmp_path / "report.html")
    status, as_json = project.run("status").out, project.run("status", "--json").out
    found = project.run("search", "火灾").out
    for text in (run.text, status, as_json, found, (tmp_path / "report.html").read_text()):
        assert text
        assert "s3cret" not in text
        assert "\x1b" not in text
    assert f"{HOME}feed?token=…&n=1" in {
        s["source"] for s in json.loads(as_json)["crawls"][0]["sources"]
    }
