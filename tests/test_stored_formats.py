"""What a released version stored opens in this one. The old code is taken from git's history."""

import json
import os
import shutil
import subprocess

import pytest

from tests.fresh import tree
from tests.harness import ROOT, wait_for
from tests.web import blogs, news
from tests.web.douban import Douban, url

FORMATS = {1: "faeef84", 2: "ff3fa9d"}


def use_release(project, tmp_path, commit):
    command = ["git", "archive", "-o", tmp_path / "old.tar", commit]
    if not shutil.which("git") or subprocess.run(command, cwd=ROOT).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("git's history is absent")
    project.cwd = tmp_path / "old"
    shutil.unpack_archive(tmp_path / "old.tar", project.cwd)


@pytest.mark.parametrize("commit", FORMATS.values(), ids=[f"format {n}" for n in FORMATS])
def test_records_frontiers_and_archives_of_an_older_release_open(project, web, tmp_path, commit):
    use_release(project, tmp_path, commit)
    Douban(web, 60)
    news.netease(web)
    blogs.wordpress(web, "a.test")
    killed = project.start_crawl("rss_discovery", domain="a.test", HOST_RATE=5)
    wait_for(lambda: len(web.fetched("a.test")) > 4)
    killed.kill()
    project.crawl("douban_albums", start=url(0), limit=20)
    project.crawl("netease_news", limit=5)
    assert project.count("articles", revisions={"$exists": False}) == 5

    project.cwd = ROOT
    web.hits.clear()
    project.crawl("douban_albums", start=url(0))
    project.crawl("netease_news")
    project.crawl("rss_discovery", domain="a.test")
    assert [project.count(name) for name in ("albums", "articles", "feeds")] == [60, 14, 5]
    assert (len(web.fetched("/subject/")), len(web.fetched("STORY"))) == (40, 9)
    assert len(project.run("search", "消防", "--json").out.splitlines()) == 14
    project.db.albums.drop()
    project.run("reparse", "douban_albums")
    assert project.count("albums") == 60
    project.run("status")
    project.run("report", tmp_path / "report.html")


def test_the_entries_and_the_search_index_of_format_2_are_taken_up(project, web, tmp_path):
    use_release(project, tmp_path, FORMATS[2])
    blog = blogs.Blog(web, "a.test")
    project.crawl("rss_articles", feeds=blog.feed)
    texts = ({"_id": f"{n}", "url": f"{n}", "title": "", "text": "儲能"} for n in range(1100))
    project.db.articles.insert_many(texts)
    assert len(project.run("search", "儲能", "--json").out.splitlines()) == 1100
    [old] = project.db.search_blocks.distinct("_id")

    project.cwd = ROOT
    for _ in range(2):
        assert len(project.run("search", "储能", "--json").out.splitlines()) == 1100
    assert project.db.search_rows.distinct("block") == project.db.search_blocks.distinct("_id")
    assert project.count("search_blocks", _id={"$ne": old}) == 1
    web.hits.clear()
    project.run("sources", "add", blog.feed)
    project.crawl("watch", once=True)
    assert (project.count("entries"), web.fetched("/posts/")) == (3, [])


def test_the_doubts_of_format_2_are_taken_up(project, web, tmp_path):
    """A page that was asked once and waits for its second answer, and one that has a row."""
    use_release(project, tmp_path, FORMATS[2])
    site = blogs.Blog(web, "a.test", range(30))
    site.show_rows()
    for number in (0, 1, 2):
        web.page(site.url(number), status=404)
    project.crawl("site", start="a.test", limit=20, HOST_RATE=50)
    doubted = project.db.pages.distinct("url", {"proof": "one answer"})
    assert doubted
    [queue] = project.redis.keys("*:queue:a.test:*")
    entry = json.loads(project.redis.lindex(queue, 0))
    entry[3] |= {"answers": 1, "lacked": "pages/parse", "tries": 1}
    project.redis.lset(queue, 0, json.dumps(entry))

    project.cwd = ROOT
    web.pages.clear()
    project.crawl("site", start="a.test")
    assert project.count("articles") == 27
    project.crawl("site", start="a.test")
    assert project.count("articles", url={"$in": doubted}) == len(doubted)


def test_a_plain_spiders_collection_of_format_2_stays_ours_and_nothing_doubles(
    project, web, tmp_path
):
    use_release(project, tmp_path, FORMATS[2])
    tree(web, 5)
    code = """
    import scrapy

    class Skipping:
        def process_item(self, item):
            if item.get("n") == 1:
                raise scrapy.exceptions.DropItem("skipped")
            return item

    class Plain(scrapy.Spider):
        name = "plain"
        start_urls = ["https://a.test/0"]
        custom_settings = {"ITEM_PIPELINES": {Skipping: 1}}

        def parse(self, response):
            yield from ({"url": response.url, "n": n} for n in range(3))
            yield from [{"no": "url"}, {"no": "url"}, {"url": response.url + "?alone"}]
            yield from response.follow_all(css="a")
            yield scrapy.FormRequest("https://a.test/1", self.posted, formdata={"by": response.url})

        def posted(self, response):
            yield {"url": response.url, "body": response.request.body.decode()}
    """
    options = project.add_spider(tmp_path, code)
    project.crawl("plain", *options)
    before = list(project.db.plain.find({}, {"last_seen": False}).sort("_id"))
    assert len(before) == 22

    project.cwd = ROOT
    assert "22 unchanged" in project.crawl("plain", *options).err
    assert list(project.db.plain.find({}, {"last_seen": False}).sort("_id")) == before
