"""`scrapy crawl netease_news`."""

import json

from tests.test_articles import expected_values, saved_pages, serve_saved
from tests.web import news, redirect
from tests.web.news import rank_page, story_page, story_url

RANK = "https://news.163.com/rank/"


def test_each_run_adds_a_snapshot_and_fetches_only_new_articles(project, web):
    news.netease(web)
    web.page(story_url(3), "<title>图集</title><img>")
    web.page(story_url(4), story_page(4).encode("gbk"), content_type="text/html")
    web.page(story_url(5), redirect(story_url(50)))
    project.crawl("netease_news")
    assert (project.count("rankings"), project.count("articles", terms="消防")) == (16, 13)
    assert project.db.articles.find_one({"url": story_url(4)})["title"] == "新闻4"
    assert set(project.db.articles.find_one({"url": story_url(8)})["categories"]) == {
        "新闻",
        "体育",
    }
    top = project.db.rankings.find_one({"category": "体育", "rank": 1})
    assert (top["count"], top["count_kind"], top["period"]) == (9000, "clicks", "24小时点击排行")

    web.page(RANK, rank_page({"新闻": [20], "科技": [8, 5, 3, 21]}))
    web.hits.clear()
    project.redis.flushall()
    project.crawl("netease_news", categories="科技")
    # The one that gave nothing is asked for again.
    assert {hit.url for hit in web.fetched("STORY")} == {story_url(3), story_url(21)}
    assert len(project.db.rankings.distinct("snapshot")) == 2
    for number in (8, 50):
        assert "科技" in project.db.articles.find_one({"url": story_url(number)})["categories"]
    [line] = project.crawl("netease_news", categories="军事", status=2).text.splitlines()
    assert "新闻, 科技" in line
    assert '"ok": true' in project.run("status", "--json").out  # a typing mistake is no alarm


def test_a_blocking_article_host_holds_nothing_up_and_is_tried_on_the_next_pass(project, web):
    news.netease(web)
    web.faults.append(lambda hit: "STORY" in hit.url and news.Reply(status=403))
    project.crawl("netease_news")
    assert (project.count("pages", state="failed"), project.count("articles")) == (14, 0)
    web.faults.clear()
    web.page(RANK, rank_page({"新闻": [0]}))
    project.crawl("netease_news", limit=4)
    assert project.count("articles") == 4
    project.crawl("netease_news")
    assert (project.count("pages", state="failed"), project.count("articles")) == (0, 14)


def test_when_the_ranking_page_redirects_todays_lists_are_read(project, web):
    web.page(RANK, redirect("https://news.163.com/"))
    web.page("https://news.163.com/", "<title>网易新闻</title>")
    assert "no story" in project.crawl("netease_news", articles=False, status=1).err

    row = f'<li><em>1</em><a href="{story_url(1)}">新闻1</a><span>51963</span></li>'
    web.page("https://news.163.com/", f'<div class="mod_hot_rank"><ul>{row}</ul></div>')
    for suffix, number in (("", 2), ("_02", 3)):
        story = {
            "title": "x",
            "docurl": story_url(number),
            "tienum": 7,
            "time": "01/02/2026 08:00:00",
        }
        web.page(
            f"https://news.163.com/special/cm_yaowen20200213{suffix}/",
            f"data_callback({json.dumps([story])})",
        )
    story = {
        "title": "x",
        "url": story_url(1).replace("www.", "m."),
        "ptime": "2026-01-02 08:00:00",
    }
    later = {"title": "x", "url": story_url(2), "publishTime": "2026-01-02 09:00:00"}
    web.page(
        "https://m.163.com/fe/api/hot/news/flow", json.dumps({"data": {"list": [story, later]}})
    )
    project.crawl("netease_news", articles=False)
    rows = {(r["category"], r["rank"], r["count"]) for r in project.db.rankings.find()}
    assert rows == {
        ("热点排行", 1, 51963),
        ("要闻", 1, 7),
        ("要闻", 2, 7),
        ("热闻", 1, None),
        ("热闻", 2, None),
    }
    assert {when.isoformat() for when in project.db.rankings.distinct("published") if when} == {
        "2026-01-02T00:00:00+00:00",
        "2026-01-02T01:00:00+00:00",
    }
    assert len(project.db.rankings.distinct("target")) == 3


def test_the_real_ranking_page_and_home_page(project, web):
    rank, home = (row for row in saved_pages() if row["url"] in (RANK, "https://news.163.com/"))
    serve_saved(web, rank)
    project.crawl("netease_news", articles=False)
    names = ("category", "board", "period", "count_column", "rank", "title", "url", "count")
    expected = [
        table | entry for table in expected_values(rank)["tables"] for entry in table["entries"]
    ]
    stored = list(project.db.rankings.find())
    assert len(stored) == 702
    assert {tuple(map(row.get, names)) for row in stored} == {
        tuple(map(row.get, names)) for row in expected
    }

    project.db.rankings.drop()
    web.page(RANK, redirect(home["url"]))
    serve_saved(web, home)
    project.crawl("netease_news", articles=False)
    shown = dict.fromkeys(("rank", "title", "url", "count"), True) | {"_id": False}
    assert (
        list(project.db.rankings.find({}, shown).sort("rank")) == expected_values(home)["hot_rank"]
    )
