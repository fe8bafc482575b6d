"""Links lead where they would in a browser, and so do pages that only forward."""

import pytest

from albumcrawl.parsers import refusals
from albumcrawl.utils import urls

PAGE = "http://a.test/dir/page.html?x=1"


@pytest.mark.parametrize(
    ("link", "expected"),
    {
        "\\news\\1.html": "http://a.test/news/1.html",
        "\\\\b.test\\1?q=\\": "http://b.test/1?q=%5C",
        " ne\nws\t/1 ": "http://a.test/dir/news/1",
        "a//b": "http://a.test/dir/a//b",
        "http://b.test/a/../b/%2e%2e/c": "http://b.test/c",
        "HTTPS://user:secret@B.test.:443": "https://b.test/",
        "//例子.测试/页": "http://xn--fsqu00a.xn--0zwm56d/%E9%A1%B5",
        "http://[::1]:81/a b": "http://[::1]:81/a%20b",
        "?": "http://a.test/dir/page.html",
        "#/news/1": PAGE,
        "/图?name=图书馆": "http://a.test/%E5%9B%BE?name=%CD%BC%CA%E9%B9%DD",
        "/?q=😀": "http://a.test/?q=%26%23128512%3B",
        "javascript:go()": None,
        "mailto:a@b.test": None,
        "http://a b/": None,
        "http://a.test:99999/": None,
        "/\ud800": None,
        "/" + "a" * 5000: None,
    }.items(),
    ids=lambda value: ascii(value)[:30],
)
def test_a_link_on_a_gbk_page_leads_where_a_browser_goes(link, expected):
    assert urls.absolute(link, PAGE, "gbk") == expected


def test_a_scripts_route_is_a_page_of_its_own_when_asked_for():
    route = urls.absolute("#/news/1", PAGE, routes=True)
    assert urls.canonical(route) == f"{PAGE}#/news/1"
    assert {urls.absolute(link, PAGE, routes=True) for link in ("#top", "#/", "#!")} == {PAGE}


@pytest.mark.parametrize(
    "html",
    [
        "<script>location.href='/new'</script>",
        '<script>window.location.replace("http:\\/\\/a.test\\/new")</script>',
        '<script>if(a){b()};setTimeout(function(){top.location = "../new"}, 9)</script>正在跳转',
        "<body onload=\"location.assign('/new')\">",
        "<META HTTP-EQUIV=REFRESH CONTENT=\"5;URL='/new'\"><a href=/new>Moved</a>",
        f"<meta http-equiv=refresh content='0; /new'><p>{'word ' * 200}",
    ],
    ids=range(6),
)
def test_a_page_that_only_forwards_gives_its_target(html):
    assert refusals.forwarding_address(html, PAGE) == "http://a.test/new"


@pytest.mark.parametrize(
    "html",
    [
        f"<script>location.href='/new'</script><p>{'word ' * 200}",
        "<script>if (phone) { a(); location.href='/m' }</script><div id=app></div>",
        "<script>phone && location.replace('/m')</script>",
        "<script>// location.href='/old'\nlocation.href='/p/' + id</script>",
        "<button onclick=\"location.href='/new'\">Go</button>",
        "<pre>location.href='/new'</pre>",
        "<noscript><meta http-equiv=refresh content='0;url=/nojs'></noscript>",
        "<meta http-equiv=refresh content='600;url=/logout'>",
        "<meta http-equiv=refresh content='5'>",
        f"<meta http-equiv=refresh content='0;url={PAGE}'>",
    ],
    ids=range(10),
)
def test_a_page_that_may_stay_is_no_redirect(html):
    assert refusals.forwarding_address(html, PAGE) is None
