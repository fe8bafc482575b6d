"""Site files for today's search sites: POST, JSON and "next" links, and `scrapy parse`."""

import json
from urllib.parse import parse_qs

import pytest

from albumcrawl.errors import BadInput
from albumcrawl.spiders.keyword_search.args import load_site
from albumcrawl.spiders.keyword_search.fields import Way
from tests.web import Reply

KEYWORD = 'a"b&c={page}\\电池'
JSON_SITE = """
url: https://a.test/api
json: {word: "{query}", at: {page: {page}, size: 2, code: "07", all: true}}
headers: {X-Requested-With: XMLHttpRequest}
rows: {key: data.list}
fields:
  url: "join('', ['/book/', to_string(id)])"
  title: name
  published: time
  price: {key: cost.yuan, type: number}
"""
FORM_SITE = """
url: https://a.test/search
form: {q: "{query}", p: "{page}"}
charset: gbk
paging: {by: next, select: a.next}
rows: li
fields: {url: "a::attr(href)", title: a}
"""
NO_DATABASE = {"MONGO_URI": "mongodb://127.0.0.1:1", "REDIS_URL": "redis://127.0.0.1:1"}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "books.yaml"


def api(hit):
    page = json.loads(hit.body or '{"at": {"page": 9}}')["at"]["page"]
    rows = [{"id": page, "name": "<em>书</em>", "time": 1717401600000, "cost": {"yuan": 0}}]
    return Reply(f"/**/cb_1({json.dumps({'data': {'list': rows * (page < 3)}})});")


def test_a_json_post_gives_jsonp_rows_and_keywords_stay_text(project, web, file):
    web.sites["a.test"] = api
    file.write_text(JSON_SITE)
    project.crawl("keyword_search", site=file, keywords=KEYWORD)
    first = web.fetched()[0]
    at = {"page": 1, "size": 2, "code": "07", "all": True}
    assert json.loads(first.body) == {"word": KEYWORD, "at": at}
    assert first.headers["x-requested-with"] == "XMLHttpRequest"
    assert project.count("listings", title="书", price=0) == 2
    assert (
        project.db.search_results.find_one({"url": "https://a.test/book/2"})["published"].year
        == 2024
    )
    assert (
        "https://a.test/book/1" in project.run("parse", file, "-a", "keywords=x", **NO_DATABASE).out
    )


def test_a_form_and_next_links(project, web, file, tmp_path):
    web.page(
        "https://a.test/search", '<li><a href="/1">一</a></li><a class="next" href="/more">下</a>'
    )
    web.page("https://a.test/more", '<li><a href="/2">二</a></li>')
    file.write_text(FORM_SITE)
    project.crawl("keyword_search", site=file, keywords=KEYWORD)
    first, second = web.fetched()
    assert parse_qs(first.body.decode(), encoding="gbk") == {"q": [KEYWORD], "p": ["1"]}
    assert (first.method, second.method, project.count("search_results")) == ("POST", "GET", 2)
    (tmp_path / "saved.html").write_text('<li><a href="/3">三</a></li>')
    assert (
        "https://a.test/3" in project.run("parse", file, tmp_path / "saved.html", **NO_DATABASE).out
    )
    options = "--spider", "keyword_search", "-a", f"site={file}", "https://a.test/search"
    assert "https://a.test/1" in project.run("parse", *options, **NO_DATABASE).out


def test_rows_that_match_nothing_are_an_error_but_a_page_that_says_so_is_not(project, web, file):
    web.page("https://a.test/search", '<div><a href="/1">一</a></div><p>查无此书')
    file.write_text(FORM_SITE)
    run = project.crawl("keyword_search", site=file, keywords="x", status=1)
    assert "match nothing" in run.err
    assert "No results" not in run.err
    assert "`rows`" in project.run("parse", file, "-a", "keywords=x", status=1, **NO_DATABASE).err
    file.write_text(f"{FORM_SITE}empty: 查无此书\n")
    assert "No results for: x" in project.crawl("keyword_search", site=file, keywords="x").err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("{query}", "{word}", "{word} is unknown"),
        ("data.list", "data..list", "no JMESPath"),
        ("{key: data", "{path: data", "rows.path"),
        ("headers:", "form: {a: b}\nheaders:", "not both"),
    ],
)
def test_a_mistake_is_named(file, old, new, cause):
    file.write_text(JSON_SITE.replace(old, new))
    with pytest.raises(BadInput) as raised:
        load_site(str(file))
    assert cause in str(raised.value)
    assert "json_rows" not in str(raised.value)


@pytest.mark.parametrize(
    ("given", "expected"),
    {
        "播放 1533.6万": 15_336_000,
        "1亿2000万元": 120_000_000,
        "1.1万亿": 1_100_000_000_000,
        "3千克": 3,
        "涨跌-3.5%": -3.5,
        "A-3": 3,
        "¥１,９９９起": 1999,
        "28.50": 28.5,
        7234567890123456789: 7234567890123456789,
        "9" * 20: "9" * 20,
        1e-05: 0.00001,
        "暂无": None,
    }.items(),
)
def test_a_number_is_exact(given, expected):
    found = Way.parse({"key": "n", "type": "number"}).read(None, {"n": given})
    assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("given", "expected"),
    {
        "Vec<T> 与 Box<B> 入门": None,
        "a<b and c>d，<div> 标签": None,
        "/s?a=1&copy=2": None,
        "<EM>Vec</EM>&lt;T&gt; <font color=red>入门": "Vec<T> 入门",
        "<p>一<br/>二</p><b>三</b><em>四": "一 二 三四",
    }.items(),
)
def test_only_known_markup_leaves_a_json_text(given, expected):
    assert Way.parse({"key": "t"}).read(None, {"t": given}) == (expected or given)
