import json

import pytest

from tests.test_cases import verify
from tests.test_site_files import NO_DATABASE
from tests.web import news, redirect
from tests.web.douban import Douban


@pytest.fixture
def douban(web):
    news.netease(web)
    news.Baidu(web)
    news.peoples_daily(web)
    news.ly(web)
    return Douban(web, 30)


def verdicts(run):
    return dict(line.split(": ", 1) for line in run.out.splitlines())


def test_healthy_sites_are_ok_after_a_request_a_page_and_no_database(project, web, douban):
    found = verdicts(project.run("doctor", **NO_DATABASE))
    assert found.pop("keyword_search, baidu_news").startswith("not checked")
    assert list(found.values()) == ["ok"] * 13
    assert len(web.fetched()) == 13


def test_a_block_and_a_dead_host_get_their_verdicts_and_no_more_requests(project, web, douban):
    web.faults.append(
        lambda hit: (
            "douban" in hit.host
            and "robots" not in hit.url
            and redirect("https://sec.douban.com/c")
        )
    )
    del web.sites["so.ly.com"]
    found = verdicts(project.run("doctor", status=1, **NO_DATABASE))
    assert found["douban_albums, album"].startswith("blocked")
    assert found["keyword_search, ly_hot"].startswith("unreachable")
    asked = sorted(hit.host for hit in web.fetched("douban"))
    assert asked == ["music.douban.com", "search.douban.com", "www.douban.com"]


def test_a_changed_layout_is_saved_as_a_case_that_names_nobody(project, web, douban, tmp_path):
    greeting = '<span>林小满的帐号</span><a href="/out?ck=Zx9q">x</a>'
    greeting += '<p title="林小满">/people/8675309/</p>'
    douban.edit = lambda page: page.replace("v:average", "v:mean") + greeting
    douban.lists["people/ahbei/collect"] = []
    web.page("https://www.douban.com/doulist/45473911/", "<h1>新版豆列</h1>")
    (tmp_path / "cookies.txt").write_text('.douban.com\tTRUE\t/\tFALSE\t\tdbcl2\t"8675309:token"\n')
    run = project.run("doctor", "douban_albums", status=1, COOKIES_FILE=tmp_path / "cookies.txt")
    assert verdicts(run)["douban_albums, album"].startswith("layout changed (no rating)")
    assert verdicts(run)["douban_albums, doulist"].startswith("layout changed")
    assert verdicts(run)["douban_albums, collection"].startswith("not checked")
    assert "8675309" in web.hits[-1].headers["cookie"]
    page = project.env["ALBUMCRAWL_HOME"] / "doctor/douban/album.html"
    assert not [secret for secret in ("林小满", "Zx9q", "8675309") if secret in page.read_text()]
    case = json.loads(page.with_suffix(".json").read_text())
    with pytest.raises(AssertionError, match="no rating"):
        verify("douban", page, case)
    page.write_text(page.read_text().replace("v:mean", "v:average"))
    verify("douban", page, case)
