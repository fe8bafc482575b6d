"""Keeping up: only what is new, each story once, search, repeated passes and alerts."""

import json
from datetime import UTC, datetime, timedelta

from albumcrawl.spiders.common.reprints import Text
from tests.harness import free_port, wait_for
from tests.web import Reply, blogs, news
from tests.web.blogs import Blog, post

HOME = "https://a.test/"


def test_a_later_pass_of_site_fetches_only_new_articles_unless_refreshed(project, web):
    site = Blog(web, "a.test", range(8))
    site.show_rows()
    project.crawl("site", start=HOME)
    site.posts = range(10)
    site.show_rows()
    web.hits.clear()
    project.db.articles.update_many({}, {"$set": {"first_seen": datetime(2020, 1, 1, tzinfo=UTC)}})
    assert "4 new, 0 changed" in project.crawl("site", start=HOME).err  # two are entries
    assert sorted(hit.url for hit in web.fetched()) == [HOME, site.url(8), site.url(9)]
    assert len(project.run("export", "articles", "-", "--since", "24h").out.splitlines()) == 2
    project.db.articles.update_one({}, {"$set": {"title": "older"}})
    assert "0 new, 1 changed, 19 unchanged" in project.crawl("site", start=HOME, refresh=0).err


def test_match_keeps_articles_with_a_word_and_follows_such_links_first(project, web, tmp_path):
    Blog(web, "a.test", range(9))
    web.page(f"{HOME}late", news.article_page("CATL 发布新电池"))
    others = blogs.links(*(f"/posts/{n}/" for n in range(9)))
    web.page(HOME, f'{others}<a href="/late">CATL 发布新电池</a>')
    (tmp_path / "starts.csv").write_text("\ufeff我的网站\r\n\r\n网址\r\na.test\r\n")
    project.crawl("site", starts=tmp_path / "starts.csv", match="catl", HOST_RATE=20)
    assert project.db.articles.distinct("url") == [web.fetched()[1].url] == [f"{HOME}late"]


def test_reprints_share_a_story_across_sites_and_search_shows_it_once(project, web):
    title, paragraphs = post(1)
    text = "</p><p>".join([*paragraphs, "宁德时代表示，电池产能将继续增长。"])
    web.page(HOME, news.article_page(title, text))
    web.page(
        "https://b.test/", news.article_page("重磅消息", f"转载如下，供参考。{text}欢迎转发。")
    )
    web.page("https://c.test/", news.article_page(title, "</p><p>".join(post(2)[1]) + "宁德时代。"))
    for start in ("a.test,c.test", "b.test"):
        project.crawl("site", start=start)
    story = {article["_id"]: article["story"] for article in project.db.articles.find()}
    assert story["a.test"] == story["b.test"] != story["c.test"]
    lines = project.run("search", "宁德时代").out.splitlines()
    assert len(lines) == 2
    assert all("【宁德时代】" in line for line in lines)
    assert len(project.run("search", "宁德时代", "电池产能", "--json").out.splitlines()) == 2


def test_long_texts_that_only_open_alike_are_no_reprints():
    opening, one, other = (
        "".join(line for n in numbers for line in post(n)[1])
        for numbers in (range(30), range(100, 200), range(200, 300))
    )
    text = Text("标题", opening + one)
    assert Text("转载", f"转载如下。{opening}{one}").is_reprint_of(text)
    assert not Text("标题", opening + other[::-1]).is_reprint_of(text)


def test_search_is_exact_with_and_without_its_index(project, web):
    now = datetime.now(UTC)
    words = ["宁德时代", "宁德，时代", "C++ 与 ＡＩ", "a.b"]
    project.db.articles.insert_many(
        {
            "_id": f"a.test/{n}",
            "url": f"{HOME}{n}",
            "title": "标题",
            "text": f"开头{words[n % 4]}结尾",
            "first_seen": now - timedelta(hours=n),
        }
        for n in range(1100)
    )

    def found(*arguments):
        lines = project.run("search", *arguments, "--json").out.splitlines()
        return [int(json.loads(line)["url"].removeprefix(HOME)) for line in lines]

    assert found("德时") == list(range(0, 1100, 4))
    assert project.count("search_blocks") == 1
    assert found("德时") == list(range(0, 1100, 4))
    assert found("c++", "ai", "--since", "12h") == [2, 6, 10]
    assert found("a.b", "宁") == found(".*") == []
    web.page(f"{HOME}1", news.article_page("标题", "".join(post(5)[1]) + "独一无二。"))
    project.db.articles.update_one({"_id": "a.test/1"}, {"$set": {"parts": [], "is_partial": True}})
    project.crawl("site", start=f"{HOME}1")
    assert found("独一无二") == [1]


def alerts(web):
    web.page("http://hook.test/s3cret", "ok")
    return "json://hook.test/s3cret"


def messages(web):
    return [json.loads(hit.body) for hit in web.fetched("hook.test")]


def test_two_repeating_workers_share_each_pass_and_tell_of_a_silent_source_once(project, web):
    site, other = Blog(web, "a.test", range(2)), Blog(web, "b.test", [7])
    settings = {
        "feeds": f"{site.feed},{other.feed}",
        "REPEAT_EVERY": "1s",
        "ALERT_URL": alerts(web),
    }
    runs = [project.start_crawl("rss_articles", "-L", "DEBUG", **settings) for _ in range(2)]
    wait_for(lambda: project.count("articles") == 3)
    web.page(other.feed, blogs.rss("empty", ()))
    wait_for(lambda: messages(web))
    source = project.status(status=1)["sources"][0]
    assert (source["source"], source["is_silent"]) == (other.feed, True)
    assert source["last_new_item"] < source["last_error_at"]
    del web.pages[other.feed]
    site.posts = range(3)
    wait_for(lambda: len(messages(web)) > 1 and project.count("articles") == 4)
    for run in runs:
        run.terminate()
    assert [
        line for run in runs for line in run.finish().text.splitlines() if "s3cret" in line
    ] == []
    assert [(m["type"], other.feed in m["message"]) for m in messages(web)] == [
        ("failure", True),
        ("success", True),
    ]
    polls = [hit.at for hit in web.fetched(site.feed)]
    assert len(polls) <= polls[-1] - polls[0] + 3
    assert len(web.fetched("a.test/posts/")) == 3


def test_a_failed_pass_does_not_end_a_repeating_worker_and_is_told_once(project, web):
    Blog(web, "a.test").show_rows()
    web.faults.append(lambda hit: hit.host == "a.test" and hit.path == "/" and Reply(status=404))
    run = project.start_crawl("site", start=HOME, REPEAT_EVERY="0.5s", ALERT_URL=alerts(web))
    wait_for(lambda: project.count("runs", error={"$ne": None}) >= 4)
    web.faults.clear()
    wait_for(lambda: project.count("articles") == 3 and len(messages(web)) > 1)
    run.terminate()
    run.finish()
    assert [message["type"] for message in messages(web)] == ["failure", "success"]


def test_a_dead_worker_and_a_lasting_block_are_each_told_once(project, web):
    Blog(web, "a.test", range(20)).show_rows()
    settings = {"start": HOME, "ALERT_URL": alerts(web), "BACKOFF_MAX_TRIES": 4}
    web.faults.append(lambda hit: "/posts/" in hit.url and Reply(status=429))
    for _ in range(2):
        project.crawl("site", status=1, **settings)
    web.faults.clear()
    run = project.start_crawl("site", **settings, HOST_RATE=5)
    wait_for(lambda: len(messages(web)) == 2)
    run.kill()
    run.wait()
    project.crawl("site", **settings)
    texts = [message["message"] for message in messages(web)]
    assert len(texts) == 4, texts
    assert all(
        w in t for w, t in zip(["429", "recovered", "died", "recovered"], texts, strict=True)
    )


def test_a_dead_alert_service_holds_nothing_up_and_a_bad_url_is_refused(project, web):
    web.sites["a.test"] = lambda hit: None
    dead = f"json://127.0.0.1:{free_port()}/s3cret"
    run = project.crawl("site", "-L", "DEBUG", start=HOME, ALERT_URL=dead, status=1)
    assert "could not be sent" in run.err
    assert "s3cret" not in run.text
    assert "s3cret" not in project.crawl("site", start=HOME, ALERT_URL="s3cret", status=2).text
