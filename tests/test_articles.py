"""The article extractor, and times as sites print them."""

import csv
import json
from datetime import datetime

import pytest

from albumcrawl.errors import Gone, Skipped
from albumcrawl.parsers import articles, times
from albumcrawl.parsers.articles import netease
from albumcrawl.parsers.articles.page import Page
from albumcrawl.utils.challenges import challenge
from tests.harness import shared
from tests.web.news import HUGE_PAGES, TEXT, article_page, story_page

NOW = datetime.fromisoformat("2026-01-05T04:00:00+08:00")
DISCLAIMER = (
    "【免责声明】本文仅代表作者本人观点，与本网无关。" + "本网对文中陈述、观点判断保持中立。" * 12
)


def parse(html):
    return articles.parse(Page(html, "https://example.test/a"), NOW)


def test_a_short_article_beats_a_long_disclaimer_and_its_comments():
    comments = '<div class="comment-list">' + f"<p>{'说得好，支持一下。' * 9}</p>" * 5 + "</div>"
    found = parse(
        article_page("火灾已扑灭").replace("</body>", f"<div><p>{DISCLAIMER}</p></div>{comments}")
    )
    assert (found.title, found.source, found.text) == (
        "火灾已扑灭",
        "练习社",
        TEXT.format("火灾已扑灭"),
    )
    assert found.published.isoformat() == "2024-05-10T06:58:00+08:00"


@pytest.mark.parametrize(
    "markup",
    [
        "{0}<br><br>{1}<br>{2}",
        "<div><p><span>{0}</span></p></div><div><p>{1}</p></div><div><p>{2}</p></div>",
        "<section><section><p>{0}</p><p>{1}</p></section></section><section>{2}</section>",
        "<table><tr><td><p>{0}</p><p>{1}</p><p>{2}</p><p>责任编辑：某</p></td></tr></table>",
    ],
)
def test_every_paragraph_is_kept_in_any_markup(markup):
    lines = [TEXT.format(n) for n in range(3)]
    page = article_page("火灾已扑灭", "BODY").replace("<p>BODY</p>", markup.format(*lines))
    assert parse(page).text.splitlines() == lines


@pytest.mark.parametrize(
    "body",
    [
        "".join(
            f'<li><a href="/{n}">一条新闻的标题，很长的第{n}条</a> 2024-05-10</li>'
            for n in range(20)
        ),
        "".join(f'<h3><a href="/{n}">第{n}条新闻</a></h3><p>{TEXT}</p>' for n in range(8)),
        "<form><p>请输入用户名，然后登录。</p><input></form>",
        f"<p>2024-05-10</p><p>{DISCLAIMER}</p>",
        "",
        "<div>句子，句子。" * 50_000,
    ],
    ids=["links", "teasers", "login", "disclaimer", "empty", "nested"],
)
def test_a_page_that_is_no_article_is_skipped(body):
    with pytest.raises(Skipped):
        parse(f"<title>新闻中心</title><h1>新闻中心</h1><div>{body}</div>")


def test_absurd_nesting_is_refused_and_other_huge_pages_are_read_whole():
    with pytest.raises(Skipped, match="nested too deeply"):
        parse(HUGE_PAGES["100 KB of `<div/>`"])
    nested = article_page("标题").replace("<p>", "<table><td>" * 3000 + "<p>", 1)
    assert parse(nested).title == "标题"
    assert "的" * 100_000 in parse(HUGE_PAGES["One character, 100,000 times"]).text
    assert parse(HUGE_PAGES["A table of 20,000 rows"]).text.count("行 ") == 20_000


def test_not_found_and_challenge_pages_are_known_by_their_whole_title():
    with pytest.raises(Gone):
        parse(article_page("抱歉，您访问的页面不存在"))
    assert challenge(b"<html><title>Just a moment...</title>", "")
    assert challenge("<html><title>百度安全验证</title>".encode(), "")
    for title in ("404名学生参加了考试", "网站为什么要做安全验证"):
        assert parse(article_page(title)).title == title
        assert not challenge(article_page(title).encode(), "")


def test_neteases_own_layout():
    found = netease.article(Page(story_page(1), "https://www.163.com/a"))
    assert (found.title, found.source, found.text) == ("新闻1", "练习日报", TEXT.format(1))


def saved_pages():
    with shared("pages/index.tsv").open() as index:
        return list(csv.DictReader(index, delimiter="\t"))


def serve_saved(web, row, **reply):
    body = shared(f"pages/{row['file']}").read_bytes()
    web.page(row["url"], body, content_type=row["content_type"], **reply)


def expected_values(row):
    return json.loads(shared(f"pages/{row['file']}").with_suffix(".json").read_text())


def test_the_real_articles_through_a_crawl_and_no_other_real_page(project, web):
    rows = [
        row for row in saved_pages() if not row["file"].startswith(("douban/", "baidu/baidu-v"))
    ]
    for row in rows:
        serve_saved(web, row)
    project.crawl("site", start=",".join(row["url"] for row in rows), depth=0)
    articles = {
        row["url"]: expected_values(row)
        for row in rows
        if expected_values(row)["kind"] == "article"
    }
    assert set(project.db.articles.distinct("url")) == articles.keys()
    for url, expected in articles.items():
        found = project.db.articles.find_one({"url": url})
        assert (found["title"], found["source"]) == (expected["title"], expected["source"])
        assert (
            found["published"].astimezone(times.CHINA).isoformat().startswith(expected["published"])
        )
        text = "".join(found["text"].split())
        assert "".join(expected["first_sentence"].split()) in text
        assert "".join(expected["last_sentence"].split()) in text
        assert not [words for words in expected["must_not_contain"] if words in text]
