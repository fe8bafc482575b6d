"""`scrapy crawl site` on start pages that are lists."""

import re
from datetime import timedelta

from tests.web import Reply, government
from tests.web.government import HOME, KINDS, Column, framed


def titles(project, collection="articles", **query):
    return set(project.db[collection].distinct("title", query))


def titles_of(notices):
    return {notice.title for notice in notices}


def test_every_row_of_every_page_is_stored_whatever_the_pager(project, web, tmp_path):
    pagers = "link", "query", "folder", "script"
    columns = [Column(web, pager, 22, pager, KINDS, rows=3) for pager in pagers]
    by_form = Column(web, "zbgg", 9, "form", rows=3)
    by_form.pinned = [government.Notice("zbgg", 1, by_form.first_day)]
    web.page(
        f"{HOME}/bszn/", framed("办事指南", '<ul id="rows"></ul><script src="/a.js"></script>')
    )
    start = ",".join([*(each.url for each in [*columns, by_form]), f"{HOME}/bszn/"])
    run = project.crawl("site", "-o", tmp_path / "out.jsonl", start=start, depth=1)
    for column in columns:
        rows = project.db.entries.find({"feed": column.url})
        assert {(row["url"], row["title"]) for row in rows} == {
            (notice.url, notice.title) for notice in column.notices
        }
        assert column.pages_fetched(web) == list(range(8))
        for notice in column.notices:
            article = project.db.articles.find_one({"url": notice.url})
            assert article["title"] == notice.title
            assert (article["published"] + timedelta(hours=8)).date() == notice.day
            has_a_file = "file" in notice.kind or notice.kind == "viewer"
            assert [a["url"] for a in article["attachments"]] == [HOME + notice.file] * has_a_file
            has_text = notice.kind in ("text", "with a file")
            assert article["number"] == (notice.number if has_text else None)
    assert project.count("articles") == 4 * 22 + 4
    assert len(project.db.articles.distinct("story", {"text": ""})) == project.count(
        "articles", text=""
    )
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 4 * 22 + 4
    assert not web.fetched("/files/")
    assert f"{by_form.url} has more pages after page 1" in run.text
    assert f"{HOME}/bszn/ shows no rows" in run.text
    assert run.text.count("render=true") == 2


def test_paging_stops_at_since_at_pages_and_at_nothing_new_but_no_row_is_lost(project, web):
    column = Column(web, count=24, rows=3)
    column.pinned = [column.notices[-1]]

    def crawl(**arguments):
        web.hits.clear()
        return project.crawl("site", start=column.url, **arguments), column.pages_fetched(web)

    assert "only rows that are older than `since`" in crawl(since="1d")[0].text
    assert crawl(since=column.notices[4].day)[1] == [0, 1, 2]
    assert titles(project) == titles(project, "entries") == titles_of(column.notices[:5])
    run, pages = crawl(pages=4)
    assert pages == [0, 1, 2, 3]
    assert "the 4 that `pages` allows" in run.text
    crawl(limit=3)
    project.redis.flushall()  # the backfill is cut short, and even its queue is lost
    crawl()
    assert titles(project) == titles_of(column.notices)
    column.publish(4)
    assert crawl()[1] == [0, 1, 2]
    assert sorted(hit.url for hit in web.fetched("/tzgg/t"))[::-1] == [
        n.url for n in column.notices[:4]
    ]
    assert titles(project) == titles_of(column.notices)


def test_a_pager_that_always_says_next_ends_but_a_page_that_was_down_loses_no_row(project, web):
    down = [2]

    def with_a_bare_pager(hit):
        for column in columns:
            for number in (n for n in range(5) if hit.path == column.page_path(n)):
                if number * 3 >= len(column.notices) or (number in down and column.name == "b"):
                    return Reply(framed("公告", ""), 404 if column.name == "a" else 200)
                pager = f"<div class='page'><a href='{column.page_path(number + 1)}'>下一页</a>"
                return Reply(re.sub("<div class='page'>.*?(?=</div>)", pager, column.page(number)))
        return None

    columns = [Column(web, name, 12, rows=3) for name in "ab"]
    web.faults.append(with_a_bare_pager)
    start = ",".join(column.url for column in columns)
    project.crawl("site", start=start, depth=1)
    assert project.count("articles") == 12 + 6
    down.clear()
    web.hits.clear()
    project.crawl("site", start=start, depth=1)
    assert project.count("articles") == 24
    assert set(columns[0].pages_fetched(web)) == {0}


def test_a_list_is_no_article_and_only_a_named_ones_pager_is_free(project, web):
    other = Column(web, "zcwj", 16, "script", KINDS, rows=4)
    introduction = "".join(f"<p>{each}</p>" for each in other.notices[0].paragraphs)
    section = Column(web, "zt", 4)

    def show(hit):
        if hit.url == section.url:
            rows = "".join(f'<p><a href="{n.path}">{n.title}</a></p>' for n in section.notices)
            return Reply(framed("专题", f"<h1>专题</h1>{introduction}<div>{rows}</div>"))
        return None

    web.faults.append(show)
    web.page(f"{HOME}/", framed("首页", '<a href="/zt/">专题</a>'))
    project.crawl("site", start=HOME, depth=2)
    assert set(other.pages_fetched(web)) == {0, 1}
    section.publish(1)
    project.crawl("site", start=HOME, depth=2)
    stored = set(project.db.articles.distinct("url"))
    assert stored == {notice.url for notice in section.notices + other.notices[:4]}
    assert not project.count("entries")


def test_a_row_vouches_only_for_a_page_with_something_of_its_own(project, web):
    column = Column(web, count=9)
    picture, empty, busy, download, away, again, once_more, *_ = column.notices
    web.page(picture.url, framed("详情", '<p><img src="/upload/a.jpg"></p>'))
    web.page(empty.url, framed(empty.title, f"<h1>{empty.title}</h1><p>时间：{empty.day}</p>"))
    web.page(busy.url, framed("提示", '<img src="/a.png"><p>系统繁忙，请稍后再试。</p>'))
    web.page(download.url, b"\xd0\xcf\x11\xe0" + bytes(5000), content_type="application/msword")
    for notice in (again, once_more):
        web.page(notice.url, framed("详情", '<p><img src="/upload/closed.jpg"></p>'))
    elsewhere = "https://other.example.cn/1.html"
    web.page(column.url, column.page(0).replace(away.path, elsewhere))
    run = project.crawl("site", start=column.url, depth=1)
    assert titles(project) == titles_of([picture, download, *column.notices[7:]])
    stored = project.db.articles.find_one({"url": picture.url})
    assert (stored["text"], stored["images"]) == ("", [f"{HOME}/upload/a.jpg"])
    assert (stored["published"] + timedelta(hours=8)).date() == picture.day
    assert project.count("articles", **{"attachments.url": download.url}) == 1
    assert project.count("entries", url=elsewhere) == 1
    assert "1 row(s) on other sites" in run.text


def test_parse_shows_rows_and_the_next_page_with_no_database(project, web):
    column = Column(web, pager="script", rows=2)
    away = dict.fromkeys(["MONGO_URI", "REDIS_URL"])
    lines = project.run("parse", column.url, **away).out.splitlines()
    assert lines == [
        *(f"{notice.day}  {notice.title}  {notice.url}" for notice in column.notices[:2]),
        f"2 row(s). Next page: {column.url}index_1.html",
    ]
    assert not project.env["ALBUMCRAWL_HOME"].exists()
    [line] = project.crawl("site", start=column.url, since="last week", status=2).text.splitlines()
    assert "'since'" in line
