"""`scrapy crawl keyword_search`."""

import json
from datetime import UTC, datetime
from urllib.parse import parse_qs, quote

from tests.test_articles import expected_values, saved_pages, shared
from tests.test_identities import everything_stored
from tests.test_keywords import CROSSED
from tests.web import Reply, redirect
from tests.web.news import Baidu, ly, peoples_daily, results_page


def search(project, **arguments):
    return project.crawl("keyword_search", site="baidu_news", ROBOTSTXT_OBEY=False, **arguments)


def test_baidus_robots_txt_stops_the_crawl_by_default(project, web):
    Baidu(web)
    [line] = project.crawl(
        "keyword_search", site="baidu_news", keywords="火灾", status=1
    ).text.splitlines()
    assert "ROBOTSTXT_OBEY" in line
    assert not web.fetched()


def test_crossed_keywords_page_to_the_end_and_later_runs_fetch_only_what_is_new(
    project, web, tmp_path
):
    Baidu(web).counts = {"江苏  爆炸": 0, "C++": 26}
    (tmp_path / "k.yaml").write_text(CROSSED)
    run = search(project, keywords=tmp_path / "k.yaml")
    query = f"word={quote('浙江')}++{quote('火灾')}&"
    assert {hit.url.rpartition("=")[2] for hit in web.fetched(query)} == {"0", "10", "20", "30"}
    assert project.count("search_results") == 5 * 25
    result = project.db.search_results.find_one({"keywords": ["浙江", "火灾"], "title": "报道24"})
    assert (result["page"], result["position"], result["summary"]) == (3, 5, "摘要")
    assert result["published"] == datetime(2026, 1, 4, 1, 27, tzinfo=UTC)
    assert len(web.fetched("example.cn")) == 25
    assert (
        project.count("articles", keywords={"$all": ["浙江", "江苏", "火灾", "坍塌", "爆炸"]}) == 25
    )
    assert "No results for: 江苏++爆炸\n" in run.err
    assert "List pages: 21 succeeded, 0 failed" in run.err
    assert "Detail pages: 25 succeeded" in run.err
    assert "more pages" not in run.err

    for _ in range(2):
        web.hits.clear()
        assert "more pages" not in search(project, keywords="C++", pages=3).err
        assert len(web.fetched("word=C%2B%2B")) == 3
    assert not web.fetched("example.cn")
    assert project.count("articles", keywords="C++") == 26
    assert "more pages for: C++" in search(project, keywords="C++", pages=2).err


def test_a_verification_page_is_a_block_and_redirectors_are_resolved(project, web):
    Baidu(web)
    rows = [(f"报道{n}", f"http://www.baidu.com/link?url={n}", "") for n in range(2)]
    answers = [
        Reply("<title>百度安全验证</title>"),
        redirect("https://wappass.baidu.com/static/captcha/"),
    ]
    web.faults.append(
        lambda hit: "/s?" in hit.url and (answers.pop() if answers else Reply(results_page(rows)))
    )
    web.page(rows[0][1], redirect("https://news.example.cn/0.html"))
    web.page(
        rows[1][1], '<script>window.location.replace("https://news.example.cn/1.html")</script>'
    )
    run = search(project, keywords="火灾,坍塌")
    assert "refusing requests" in run.err
    assert "No results" not in run.err
    expected = [f"https://news.example.cn/{n}.html" for n in range(2)]
    assert (
        project.db.search_results.distinct("url") == project.db.articles.distinct("url") == expected
    )
    assert project.count("search_results") == 4


def test_baidus_real_pages_through_a_crawl(project, web):
    rows = {row["file"][22:-5]: row for row in saved_pages() if "baidu-news" in row["file"]}
    order = [rows[name] for name in ("p1", "p2", "last-page", "last-page-repeated")]
    pages = [shared(f"pages/{row['file']}").read_bytes() for row in order]
    web.sites["www.baidu.com"] = lambda hit: Reply(pages[int(hit.url.rpartition("=")[2]) // 10])
    search(project, keywords="成都", details=False)
    assert len(web.hits) == 4
    expected = {entry["url"] for row in order for entry in expected_values(row)["entries"]}
    assert set(project.db.search_results.distinct("url")) == expected


def test_city_pairs_from_mongodb_give_listings_that_lists_never_blank(project, web):
    def tours(hit):
        if "/line/" in hit.url:
            return Reply('<h1 class="mainTitle">三亚五日游</h1><b id="PriceHolder">¥1,999起</b>')
        row = '<a href="/line/t1.html"><img></a>' if hit.url.endswith("start=1") else ""
        return Reply(f'<div id="line-lsit">{row}</div>')

    web.sites["gny.ly.com"] = tours
    pair = {"startCityId": "0510", "startCityName": "无锡", "destId": 133.0, "destName": "三亚"}
    project.db.cities.insert_one(pair)
    for _ in range(2):
        project.crawl("keyword_search", site="ly_tours", keywords="mongo:cities")
    [listing] = project.db.listings.find()
    assert (listing["title"], listing["price"]) == ("三亚五日游", 1999)
    assert (listing["keywords"], listing["keyword_ids"]) == (["无锡", "三亚"], ["0510", "133"])
    assert len(web.fetched("/line/")) == 1
    assert len({hit.url for hit in web.fetched(f"src={quote('无锡')}&dest={quote('三亚')}")}) == 2
    assert (
        "no keyword"
        in project.crawl("keyword_search", site="ly_hot", keywords="mongo:x", status=2).err
    )


def test_a_gbk_site_with_a_login(project, web, tmp_path):
    def shop(hit):
        if hit.method == "POST":
            good = parse_qs(hit.body.decode()) == {
                "csrf": ["7"],
                "user": ["me"],
                "pass": ["s3cr&t"],
            }
            return Reply(
                status=302, headers={"Location": "/me", "Set-Cookie": "id=t0ken" if good else None}
            )
        if hit.path == "/login":
            return Reply('<form><input type="hidden" name="csrf" value="7"></form>')
        page = (
            '退出<li><a href="https://other.test/1">茶</a></li>'
            if "cookie" in hit.headers
            else "请登录"
        )
        return Reply(page.encode("gbk"), content_type="text/html; charset=gbk")

    web.sites["shop.test"] = shop
    web.page("https://other.test/1", "<h1>绿茶</h1>")
    file = tmp_path / "shop.yaml"
    file.write_text("""
url: https://shop.test/s?q={query}
charset: GBK
rows: li
fields: {url: "a::attr(href)", title: a}
detail: {name: h1}
login:
  page: https://shop.test/login
  url: https://shop.test/login
  form: {user: me, pass: "${SHOP_PASSWORD}"}
  success: 退出
""")
    arguments = {"site": file, "keywords": "茶"}
    assert "SHOP_PASSWORD" in project.crawl("keyword_search", **arguments, status=2).err
    assert (
        "refused" in project.crawl("keyword_search", **arguments, SHOP_PASSWORD="x", status=1).err
    )
    run = project.crawl("keyword_search", "-L", "DEBUG", **arguments, SHOP_PASSWORD="s3cr&t")
    assert project.count("listings", site="shop", title="茶", name="绿茶") == 1
    assert web.fetched("q=%B2%E8")
    assert "cookie" not in web.fetched("other.test")[0].headers
    for secret in ("s3cr", "t0ken"):
        assert secret not in run.text + everything_stored(project)


def test_peoples_daily_and_a_search_that_is_cut_short(project, web):
    peoples_daily(web, count=20)
    run = project.crawl("keyword_search", site="people_news", keywords="储能", pages=1)
    assert "more pages for: 储能. The limit is 1" in run.err
    assert "List pages: 1 succeeded, 0 failed, 0 skipped" in run.err
    run = project.crawl("keyword_search", site="people_news", keywords="储能", pages=2)
    assert "more pages" not in run.err
    assert [json.loads(hit.body)["page"] for hit in web.fetched("/search")] == [1, 1, 2]
    result = project.db.search_results.find_one({"title": "报道19"})
    assert (result["summary"], result["source"]) == ("有关储能的消息", "练习日报")
    assert result["published"] == datetime(2026, 9, 16, 0, 25, 51, tzinfo=UTC)
    assert project.count("articles", keywords="储能") == 20


def test_ly_hot_reads_its_jsonp(project, web):
    ly(web)
    project.crawl("keyword_search", site="ly_hot", keywords="无锡")
    listings = list(project.db.listings.find().sort("price"))
    assert [(each["title"], each["price"]) for each in listings] == [
        ("无锡1日游", 499.5), ("无锡2日游", 999), ("无锡3日游", 1498.5),
    ]  # fmt: skip
    assert listings[0]["url"] == "https://gny.ly.com/line/t1.html"
    assert listings[0]["picture"] == "https://pic.example.cn/1.jpg"
    assert len(web.fetched()) == 1
