"""`scrapy sources`."""

import json

import pytest

from albumcrawl.errors import BadInput
from albumcrawl.spiders.watch import imports
from tests.test_identities import everything_stored
from tests.web import Reply, blogs, documents, news, redirect
from tests.web.blogs import Blog, post
from tests.web.government import Column
from tests.web.press import Press

A, B = "https://a.test/feed/", "https://b.test/list?tags=x,y"


def listed(project):
    found = json.loads(project.run("sources", "list", "--json").out)
    return {source["source"]: source for source in found}


def test_add_tells_feeds_lists_and_homes_apart_and_says_why_it_refuses_the_rest(project, web):
    column, blog, moved = (
        Column(web, pager="form"),
        Blog(web, "a.test", range(5)),
        Blog(web, "b.test"),
    )
    web.page(column.url, column.page(0).replace("</head>", f"{blogs.declare(blog.feed)}</head>"))
    web.page("https://b.test/old", redirect(moved.feed, 301))
    web.page("https://c.test/robots.txt", "User-agent: *\nDisallow: /secret")
    web.page("https://c.test/story.html", news.article_page("一篇文章"))
    web.page("https://c.test/", blogs.declare("http://127.0.0.1:1/feed"))
    refused = {
        "https://c.test/story.html": "no feed",
        "https://c.test/secret": "robots.txt",
        "https://c.test/none": "404",
        "https://c.test/": "private",
        "https://no.test/": "cannot be reached",
        "ftp://a.test/": "not an http(s) address",
    }
    good = column.url, "a.test", "https://b.test/old"
    run = project.run("sources", "add", *good, *refused, "--label", "政府", status=2)
    lines = run.err.splitlines()
    assert len(lines) == len(refused)
    assert all(any(url in x and why in x for x in lines) for url, why in refused.items())
    assert "\n  ".join(post(n)[0] for n in (4, 3, 2)) in run.out
    assert [notice.title in run.out for notice in column.notices[2:4]] == [True, False]
    assert "Only its first page" in run.out
    kinds = {url: (each["kind"], each["label"]) for url, each in listed(project).items()}
    feed = "feed", "政府"
    assert kinds == {column.url: ("list", "政府"), blog.feed: feed, moved.feed: feed}

    web.hits.clear()
    assert "already" in project.run("sources", "add", "a.test", "--every", "90m").out
    assert (listed(project)[blog.feed]["every"], web.hits) == (5400, [])
    assert "--every" in project.run("sources", "add", "a.test", "--every", "0", status=2).err
    assert "is no source" in project.run("sources", "remove", "a.test", "x.test", status=2).err
    assert blog.feed not in listed(project)


def test_import_goes_on_past_bad_lines_and_takes_what_rss_discovery_found(project, web, tmp_path):
    site = Press(web, "b.test")
    site.backlog(range(5))
    blogs.wordpress(web, "a.test", tags=())
    rows = ["网址", "分组", "间隔"], ["not an address"], [site.list, "新闻", "2h"]
    rows += ["https://b.test/none"], [site.feed, "", "often"]
    (tmp_path / "s.xlsx").write_bytes(documents.xlsx(["我的来源"], *rows))
    run = project.run("sources", "import", tmp_path / "s.xlsx", status=2)
    assert sorted(line.split(": ")[0][-6:] for line in run.err.splitlines()) == [
        f"line {n}" for n in (3, 5, 6)
    ]
    project.crawl("rss_discovery", domain="a.test")
    assert "1 added" in project.run("sources", "import", "mongo:feeds", "--label", "博客").out
    found = {url: (each["label"], each["every"]) for url, each in listed(project).items()}
    assert found == {site.list: ("新闻", 7200), A: ("博客", 3600)}
    for name in ("opml", "csv", "jsonl", "txt"):
        project.run("export", "feeds", file := tmp_path / f"feeds.{name}")
        assert A in [line.address for line in imports.read(file)]


@pytest.mark.parametrize(
    ("name", "text", "label"),
    [
        ("s.txt", f"我的来源\r\n\r\n# news\r\n{A}  # 博客\r\n{B}\r\n", ""),
        ("s.txt", f"博客 {A}\n新闻 {B}\n", ""),
        ("s.csv", f'来源清单\n序号,名称,Label,URL\n1,a.test,,{A}\n2,b.test,能源,"{B}"\n', "能源"),
        ("s.csv", f"RSS 地址;标签\n{A};\n{B};能源\n", "能源"),
        ("s.csv", f"url\tis_comments\n{A}\tfalse\n{A}comments\ttrue\n{B}\tfalse\n", ""),
        ("s.json", json.dumps([{"url": A}, {"url": B, "label": "能源"}]), "能源"),
        (
            "s.opml",
            f'<opml><body><outline text="空"/><outline text="a > b" xmlUrl="{A}"></outline>'
            f'<outline title="能源"><outline xmlUrl="{B}" text="b"/></outline></body></opml>',
            "能源",
        ),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text, label):
    (tmp_path / name).write_text(text, "gb18030")
    found = [(line.address, line.label) for line in imports.read(tmp_path / name)]
    assert found == [(A, ""), (B, label)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("s.txt", b"only words", "no address"),
        ("s.xml", blogs.rss("feed").encode(), "not an OPML file"),
        ("s.xlsx", documents.docx("字"), "cannot be read as a workbook"),
        ("s.json", b'[{"url": ', "not a JSON list"),
    ],
    ids=str.split("words feed document cut"),
)
def test_a_file_that_holds_no_sources_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        imports.read(tmp_path / name)


def test_a_feed_behind_a_password_is_read_and_the_password_is_in_no_record_or_log(project, web):
    blog, login = Blog(web, "a.test"), "Basic bWU6czNjckB0"
    web.faults.append(
        lambda hit: hit.url == A and hit.headers.get("authorization") != login and Reply(status=401)
    )
    typed = "https://me:s3cr%40t@a.test/feed/"
    runs = [project.crawl("rss_articles", "-L", "DEBUG", feeds=typed)]
    assert project.count("articles") == 3
    blog.posts = range(4)
    runs.append(project.run("sources", "add", typed, "-L", "DEBUG"))
    runs += [project.crawl("watch", "-L", "DEBUG", once=True), project.run("sources", "list")]
    assert project.count("articles") == 4
    assert not any("authorization" in hit.headers for hit in web.fetched("/posts/"))
    shown = "".join(run.text for run in runs) + everything_stored(project)
    assert "s3cr" not in shown
    assert login[6:] not in shown
    project.run("sources", "remove", A)
    assert not list((project.env["ALBUMCRAWL_HOME"] / "logins").iterdir())
    assert project.count("articles") == 4
