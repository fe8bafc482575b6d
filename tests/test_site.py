"""`scrapy crawl site`, with and without a browser."""

import importlib.util
import shutil
import socket

import pytest

from tests.web import Reply, blogs, news, redirect
from tests.web.blogs import links, site
from tests.web.news import TEXT, article_page

HOME = "https://example.test"


def titles(project):
    return sorted(project.db.articles.distinct("title"))


def test_articles_are_stored_to_the_depth_and_within_the_site(project, web):
    pages = {
        "/": links("/one", "/one?utm_source=x", "/video", "/out", "https://other.test/x"),
        "/one": article_page("第一层", links=["/two"]),
        "/two": article_page("第二层", links=["/three"]).encode("gbk"),
        "/three": article_page("第三层"),
        "/video": b"\0" * 5000,
        "/out": redirect("https://other.test/x"),
    }
    site(web, HOME, pages | {"/two": Reply(pages["/two"], content_type="text/html")})
    web.page("https://other.test/x", article_page("站外文章"))
    project.crawl("site", start="example.test")
    assert titles(project) == ["第一层", "第二层"]
    assert not web.fetched("other.test")
    assert len(web.fetched("/one")) == 1
    project.crawl("site", start="example.test", depth=1, offsite=True)
    assert "站外文章" in titles(project)
    project.db.articles.drop()
    project.run("reparse", "site")
    assert titles(project) == ["站外文章", "第一层", "第二层"]


@pytest.mark.extras
def test_a_browser_renders_the_text_and_reaches_no_private_address(project, web):
    if not (shutil.which("chromium") and importlib.util.find_spec("scrapy_playwright")):
        pytest.skip("Chromium or the extra `render` is not installed")
    with socket.create_server(("127.0.0.1", 0)) as private:
        inside = f"127.0.0.1:{private.getsockname()[1]}"
        script = f"""
        fetch("/text").then(r => r.text()).then(t => document.querySelector("p").textContent = t);
        for (const url of ["http://{inside}/", "/bounce"]) fetch(url, {{mode: "no-cors"}});
        new WebSocket("ws://{inside}/");
        new Worker(URL.createObjectURL(new Blob([`fetch("http://{inside}/")`])));
        window.open("http://{inside}/");"""
        extras = f'<script src="/app.js"></script><iframe src="http://{inside}/"></iframe>'
        extras += f'<img src="http://{inside}/"><link rel="preconnect" href="http://{inside}/">'
        pages = {
            "/a": article_page("脚本写的文章", " ") + extras,
            "/app.js": Reply(script, content_type="text/javascript"),
            "/text": TEXT,
            "/bounce": redirect(f"http://{inside}/"),
        }
        site(web, "http://example.test", pages)
        project.crawl("site", start="http://example.test/a", depth=0, render=True)
        assert project.db.articles.find_one()["text"] == TEXT
        assert web.fetched("/bounce")
        assert {hit.host for hit in web.hits} == {"example.test"}
        private.setblocking(False)
        with pytest.raises(BlockingIOError):
            private.accept()


@pytest.mark.extras
def test_a_browser_obeys_robots_txt_and_the_pace(project, web):
    if not (shutil.which("chromium") and importlib.util.find_spec("scrapy_playwright")):
        pytest.skip("Chromium or the extra `render` is not installed")
    script = """
    Promise.all([1, 2, 3].map(n => fetch("/data/" + n).then(r => r.text())))
        .then(texts => document.querySelector("p").textContent = texts[2]);
    fetch("/private/data");"""
    scripts = f'<script src="/private/app.js"></script><script>{script}</script>'
    pages = {f"/data/{n}": TEXT for n in (1, 2, 3)} | {
        "/a": article_page("脚本写的文章", " ") + scripts
    }
    site(web, HOME, pages | {"/robots.txt": "User-agent: *\nDisallow: /private/"})
    project.crawl("site", start=f"{HOME}/a", depth=0, render=True, HOST_RATE=1)
    assert project.db.articles.find_one()["text"] == TEXT
    assert not web.fetched("/private/")
    data = web.fetched("/data/")
    assert data[-1].at - data[0].at > 1.1


def test_without_the_extra_one_line_says_how_to_get_it(project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys; sys.modules['scrapy_playwright'] = None"
    )
    run = project.crawl("site", start=HOME, render=True, PYTHONPATH=tmp_path, status=2)
    [line] = run.text.splitlines()
    assert "--extra render" in line


def story(number, extra=""):
    title, paragraphs = blogs.post(number)
    return news.article_page(title, "</p><p>".join(paragraphs)).replace(
        "</body>", f"{extra}</body>"
    )


def test_the_pages_of_a_long_article_are_one_record_and_reparse_gives_it_again(project, web):
    def part(name, number, following):
        pager = f'<a href="{name}.html">1</a><a href="{name}_2.html">2</a>'
        pager += f'<a href="{following}">下一页</a>' if following else ""
        return news.article_page(f"长文{name}的标题", "".join(blogs.post(number)[1])) + pager

    pages = {"/": blogs.links("a_2.html", "a.html", "b.html"), "/b.html": part("b", 9, "b_2.html")}
    pages |= {"/a.html": part("a", 1, "a_2.html"), "/a_2.html": part("a", 2, "a_3.html")}
    blogs.site(web, "https://a.test", pages | {"/a_3.html": part("a", 3, None)})
    project.crawl("site", start="a.test")
    whole, cut = stored = list(
        project.db.articles.find({}, ["text", "parts", "is_partial"]).sort("_id")
    )
    assert whole["text"].splitlines() == ["".join(blogs.post(n)[1]) for n in (1, 2, 3)]
    assert whole["parts"] == [f"https://a.test/a{n}.html" for n in ("", "_2", "_3")]
    assert (whole["is_partial"], cut["is_partial"]) == (False, True)
    project.db.articles.drop()
    project.run("reparse", "site")
    assert list(project.db.articles.find({}, ["text", "parts", "is_partial"]).sort("_id")) == stored


def test_addresses_are_one_record_only_where_their_texts_agree(project, web):
    canonical = '<link rel="canonical" href="/p/7/">'
    views = ["/p/7/?replytocom=31", "/p/7/amp/", "/p/7/", "/p/7/index.html", "/?p=7"]
    pages = dict.fromkeys(views, story(7, canonical)) | {"/p/8/": story(8, canonical)}
    pages |= {f"/show.jsp?sid={n:032x}": story(n) for n in range(3)}
    pages |= {f"/x?sessionId={n}": story(n) for n in (101, 102)}
    blogs.site(web, "https://a.test", pages | {"/": blogs.links(*pages)})
    # As 0.1.0 stored it, with its parameter taken for a session.
    old = {"_id": "a.test/x", "url": "https://a.test/x?sessionId=101", "title": "旧"}
    project.db.articles.insert_one(old | {"text": "\n".join(blogs.post(101)[1])})
    for _ in range(2):
        project.crawl("site", start="a.test", refresh=0)
        assert project.count("articles") == 7
        assert project.count("articles", url="https://a.test/p/7/") == 1


def test_links_and_forwards_go_where_a_browser_goes(project, web):
    hrefs = "/show.asp?name=图书馆", "\\news\\1.html", "/wiki/Vue.js", "/js", "/meta", "/header"
    web.page(
        "https://a.test/", blogs.links(*hrefs).encode("gbk"), content_type="text/html; charset=gbk"
    )
    paths = ["/show.asp?name=%CD%BC%CA%E9%B9%DD", "/news/1.html", "/wiki/Vue.js", "/1", "/2", "/3"]
    blogs.site(web, "https://a.test", {path: story(n) for n, path in enumerate(paths)})
    web.page("https://a.test/js", '<script>location.href="/1"</script>')
    web.page("https://a.test/meta", '<meta http-equiv="refresh" content="0; url=/2">')
    web.page("https://a.test/header", headers={"Refresh": "0; url=/3"})
    project.crawl("site", start="a.test", depth=1)
    assert set(project.db.articles.distinct("url")) == {f"https://a.test{path}" for path in paths}


def test_parse_shows_an_article_or_says_why_there_is_none(project, web):
    site(web, HOME, {"/": links("/one"), "/one": article_page("第一层")})
    assert "第一层" in project.run("parse", "--spider", "site", f"{HOME}/one").out
    run = project.run("parse", "--spider", "site", f"{HOME}/")
    assert run.err == f"{HOME}/ is skipped: not an article.\n"
    assert f"{HOME}/one" in run.out
