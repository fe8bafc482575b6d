"""Feeds and lists that have not changed: they are not read again, and nothing is lost by that."""

import dataclasses

import pytest

from tests.harness import wait_for
from tests.web import Reply, blogs
from tests.web.government import Column, framed
from tests.web.press import Post, Press


def last_writes(project):
    return [sorted(project.db[name].distinct("last_seen")) for name in ("entries", "articles")]


def without_conditions(web, site):
    web.sites["b.test"] = lambda hit: dataclasses.replace(site(hit), headers={})


def test_an_unchanged_source_is_not_written_again_and_stays_healthy(project, web):
    sites = Press(web, "a.test"), Press(web, "b.test")
    without_conditions(web, sites[1])
    for first, site in zip((0, 100), sites, strict=True):
        site.backlog(range(first, first + 12))
    urls = [url for site in sites for url in (site.feed, site.list)]
    project.run("sources", "add", *urls)
    project.crawl("watch", once=True)
    written = last_writes(project)
    for _ in range(3):
        web.hits.clear()
        project.crawl("watch", once=True)
        assert sorted(hit.url for hit in web.hits) == sorted(urls)  # and no robots.txt
    assert last_writes(project) == written
    assert project.count("pages", state="done", reason="unchanged") == 4
    assert project.db.watched.distinct("failures") == [0]
    sites[0].publish(Post(50))
    sites[1].publish(Post(150))
    project.crawl("watch", once=True)
    assert (project.count("entries"), project.count("articles")) == (44, 22)


def test_an_unchanged_feed_is_still_exported_and_is_not_silent(project, web, tmp_path):
    arguments = {"feeds": blogs.Blog(web, "a.test").feed, "details": False}
    for _ in range(4):
        run = project.crawl("rss_articles", **arguments)
    assert "Read 1 of 1 feed(s)." in run.err and project.count("pages", reason="unchanged") == 1
    assert [source["is_silent"] for source in project.status()["sources"]] == [False]
    project.crawl("rss_articles", "-o", out := tmp_path / "out.jsonl", **arguments)
    assert len(out.read_text().splitlines()) == 3


def test_an_unchanged_feed_is_read_again_for_a_new_since(project, web):
    site = Press(web, "a.test")
    site.backlog(range(10))
    site.publish(Post(10))
    project.run("sources", "add", site.feed, "--since", "1d")
    project.crawl("watch", once=True)
    assert project.count("articles") == 1
    project.run("sources", "add", site.feed, "--since", "90d")
    project.crawl("watch", once=True)
    assert project.count("articles") == 10


def test_a_worker_that_dies_before_it_has_queued_a_feeds_links_loses_none(project, web):
    site = Press(web, "a.test")
    site.backlog(range(5))
    site.delay = 2
    run = project.start_crawl("rss_articles", feeds=site.feed)
    wait_for(lambda: web.fetched("/feed.xml"))
    project.redis.client_pause(60_000, all=False)
    try:
        wait_for(lambda: project.count("copies"))
        run.kill()
        run.wait()
    finally:
        project.redis.client_unpause()
    project.redis.flushall()
    site.delay = 0
    project.crawl("rss_articles", feeds=site.feed)
    assert project.count("pages", reason="unchanged") == 1 and project.count("articles") == 5


def test_a_walk_that_was_cut_short_goes_on_though_its_first_page_is_unchanged(project, web):
    site = Press(web, "a.test")
    site.backlog(range(25))
    project.run("sources", "add", site.list, "--since", "90d")
    web.faults.append(lambda hit: "index_" in hit.url and Reply("", delay=30))
    run = project.start_crawl("watch")
    wait_for(lambda: project.count("copies"))
    run.kill()
    run.wait()
    web.faults.clear()
    project.redis.flushall()
    project.crawl("watch", once=True)
    assert project.count("articles") == 25


@pytest.mark.parametrize("depth", [0, 1])
def test_site_leaves_an_unchanged_list_alone_unless_it_grows_at_its_end(project, web, depth):
    column, rising = Column(web, count=8, rows=5), "https://b.test/list/"

    def show(page, numbers):
        rows = "".join(
            f'<li><a href="/p/{n}.html">{blogs.post(n)[0]}</a> 2024-05-{n:02}</li>' for n in numbers
        )
        pager = '<a href="/list/index_1.html">下一页</a>' * (not page)
        web.page(rising + page, framed("列表", f"<ul>{rows}</ul><div>{pager}</div>"))

    show("", range(1, 6))
    for last in (8, 10):
        show("index_1.html", range(6, last))
        project.crawl("site", start=f"{column.url},{rising}", depth=depth)
        assert project.count("entries", feed=rising) == last - 1
    assert project.db.pages.distinct("url", {"reason": "unchanged"}) == [column.url]


def test_robots_txt_is_kept_for_a_day_or_until_a_retry(project, web):
    blog = blogs.Blog(web, "a.test")

    def asked():
        web.hits.clear()
        project.crawl("rss_articles", feeds=blog.feed)
        return sum(hit.path == "/robots.txt" for hit in web.hits)

    web.page("https://a.test/robots.txt", "User-agent: *\nDisallow: /posts/")
    assert (asked(), asked()) == (1, 0)
    [state] = project.redis.keys(f"*{project.db.name}*:state")
    project.redis.hincrby(state, "robots_since", -25 * 3600 * 1000)
    assert asked() == 1
    web.page("https://a.test/robots.txt", "User-agent: *\nDisallow:")
    project.run("retry", "rss_articles", "--reason", "robots.txt")
    assert asked() == 1 and project.count("articles", is_partial=False) == 3
