"""`scrapy crawl site`, with and without a browser."""

import importlib.util
import shutil
import socket

import pytest

from tests.web import Reply, redirect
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


def test_without_the_extra_one_line_says_how_to_get_it(project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys; sys.modules['scrapy_playwright'] = None"
    )
    run = project.crawl("site", start=HOME, render=True, PYTHONPATH=tmp_path, status=2)
    [line] = run.text.splitlines()
    assert "--extra render" in line
