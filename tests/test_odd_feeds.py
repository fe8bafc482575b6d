"""Feeds whose links, dates, texts or servers mislead."""

import itertools
import json
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from albumcrawl.parsers import feeds
from albumcrawl.spiders.common.reprints import Text
from tests.harness import shared
from tests.web import Reply, blogs, news
from tests.web.press import Post, Press


def read(project, web, *sites):
    web.hits.clear()
    project.crawl("rss_articles", feeds=",".join(site.feed for site in sites))
    return sorted(hit.url.partition("?")[0] for hit in web.fetched("/news/"))


def test_links_that_change_give_one_article_and_an_edit_is_fetched_once(project, web):
    site, serial = Press(web, "a.test"), itertools.count()
    site.publish(signed := Post(0), wrapped := Post(1), plain := Post(2), summed := Post(3))

    def fetched():
        signed.entry["link"] = f"{site.url(0)}?sig={next(serial)}"
        link = f"https://bing.test/click?tid={next(serial)}&url={quote(site.url(1), safe='')}&c=1"
        wrapped.entry = {"guid": "", "link": link}
        return read(project, web, site)

    assert fetched() == list(map(site.url, range(4)))
    assert fetched() == []
    signed.words = plain.words = summed.words = "更正"
    signed.entry["updated"] = plain.entry["updated"] = datetime.now(UTC).isoformat()
    summed.entry["description"] = "已经更正"
    assert fetched() == list(map(site.url, (0, 2, 3)))
    assert fetched() == []
    assert project.count("entries") == project.count("articles") == 4
    assert project.count("articles", text={"$regex": "更正"}, revisions={"$size": 1}) == 3


def test_flashes_teasers_and_a_date_in_2049(project, web):
    site, wire = Press(web, "a.test"), Press(web, "b.test")
    whole, future = Post(0), Post(1, at=datetime(2049, 1, 1, tzinfo=UTC).timestamp())
    whole.entry["description"] = "".join(f"<p>{line}</p>" for line in whole.paragraphs)
    site.publish(whole, future)
    web.page(
        site.url(0), news.article_page(whole.title, "".join(whole.paragraphs[:2]) + "登录后阅读。")
    )

    def flash(number, link):
        entry = {
            "guid": "",
            "title": "",
            "link": link,
            "description": f"第{number}条快讯：市场开盘。",
        }
        return Post(number, at=time.time() + number, entry=entry)

    wire.publish(flash(1, wire.list), flash(2, wire.list), flash(3, ""), flash(4, ""))
    read(project, web, site, wire)
    wire.publish(flash(5, wire.list))
    wire.posts[1].entry["description"] += "更正。"
    assert read(project, web, site, wire) == []
    flashes = list(project.db.articles.find({"source": "b.test"}).sort("published"))
    assert [each["text"][:3] for each in flashes] == [f"第{n}条" for n in range(1, 6)]
    assert [len(each["revisions"]) for each in flashes] == [1, 0, 0, 0, 0]
    assert set(project.db.entries.distinct("target")) == set(project.db.articles.distinct("_id"))
    article = project.db.articles.find_one({"url": site.url(0)})
    assert (article["text"].splitlines(), article["is_partial"]) == (whole.paragraphs, False)
    tomorrow = {"$gt": datetime.now(UTC) + timedelta(days=1)}
    assert project.count("entries", published=tomorrow) == 0
    assert project.count("articles", published=tomorrow) == 0


def test_a_server_that_answers_304_to_any_condition_is_asked_without_one_once_a_day(project, web):
    site = Press(web, "a.test")
    site.publish(Post(0))
    web.faults.append(lambda hit: "if-none-match" in hit.headers and Reply(status=304))
    read(project, web, site)
    site.publish(Post(1))
    assert read(project, web, site) == []
    project.db.copies.update_many({}, {"$set": {"at": datetime.now(UTC) - timedelta(hours=25)}})
    assert read(project, web, site) == [site.url(1)]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_feed_that_declares_gb2312(encoding):
    text = blogs.rss_of([{"title": blogs.post(1)[0]}]).replace("?>", ' encoding="gb2312"?>')
    [entry] = feeds.parse(text.encode(encoding), "", "https://a.test/").entries
    assert entry.title == blogs.post(1)[0]


def test_a_json_feed_with_a_bare_version():
    feed = {"version": "1", "title": "x", "items": [{"id": 1, "url": "/1"}]}
    assert feeds.parse(json.dumps(feed).encode(), "", "https://a.test/").entry_count == 1
    assert not feeds.parse(b'{"version": "1", "items": []}', "", "https://a.test/")


def test_bings_real_feed():
    body = shared("pages/more/bing-news-2021.xml").read_bytes()
    [entry] = feeds.parse(body, "", "https://www.bing.com/news/search").entries
    assert entry.url.startswith("https://www.dailymail.co.uk/sport/football/article-9554407/")


@pytest.mark.parametrize(
    "form", ["供应商名称：{}\n中标金额：{}万元", "供应商名称 中标（成交）金额\n{} {}（元）"]
)
def test_award_notices_with_one_boilerplate_are_two_stories_and_a_reprint_is_one(form):
    rest = "".join(f"{n}、{line}电话0571-8800{n}。" for n, line in enumerate(blogs.post(1)[1] * 2))

    def notice(winner, amount, footer=""):
        return Text("中标公告", f"{form.format(winner, amount)}\n{rest}{footer}")

    first = notice("青溪建设有限公司", "128.5", "订阅本报，每年只要99元。")
    assert not first.is_reprint_of(notice("白沙路桥有限公司", "96.3"))
    assert first.is_reprint_of(notice("青溪建设有限公司", "128.50", "会员价格：199元"))
