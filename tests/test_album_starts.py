"""The forms in which people have albums and lists, as `start`, `seeds` and `search`."""

import openpyxl
import pytest

from albumcrawl.errors import BadInput
from albumcrawl.spiders.douban_albums import addresses
from albumcrawl.spiders.douban_albums.args import AlbumArgs
from tests.test_album_lists import listed
from tests.test_albums import order_of
from tests.web import Reply
from tests.web.douban import FIRST_ID, Douban, search_page

APP = "https://www.douban.com/doubanapp/dispatch"
FILM = "https://movie.douban.com/subject/1292052/"


def named(**arguments):
    pages = AlbumArgs.parse(arguments).start
    assert not [page for page in pages if addresses.query_of(page).get("start", "0") != "0"]
    return [addresses.album_id(page) or addresses.list_name(page) for page in pages]


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        f"{APP}?uri=/music/1401362/&dt_dapp=1": "1401362",
        f"{APP}?uri=%2Fmusic%2F1401362%3Ffrom%3Dmdouban": "1401362",
        f"我的评分：★★★★ {APP}/music/1401362 来自@豆瓣App": "1401362",
        f"《1,2,3》豆瓣评分:9.5(1,234人评分)\n{APP}/music/1401362来自@豆瓣App": "1401362",
        f"2000001，好听，推荐（{APP}/music/1401362）。2004年的": "2000001|1401362",
        "2000001 m.douban.com/music/subject/1401362/?from=x": "2000001|1401362",
        f"{APP}?uri=/subject/1401362/interest/4496137804": "1401362",
        "douban://douban.com/music/1401362": "1401362",
        f"推荐豆列 {APP}?uri=/doulist/42/": "doulist/42",
        "HTTP://M.DOUBAN.COM/doulist/42?start=25": "doulist/42",
        "music.douban.com/people/a.b/wish?start=30&mode=list": "people/a.b/wish",
        "music.douban.com/tag/hip hop,music.douban.com/top250?start=25": "hip hop|top250",
        "https://music.douban.com/search?q=The+Beatles&sid=1401362": "search/The Beatles",
        "https://m.douban.com/search/?query=王菲&type=music": "search/王菲",
    }.items(),
)
def test_each_form_names_its_album_or_the_start_of_its_list(text, expected):
    assert named(start=text) == expected.split("|")


@pytest.mark.parametrize(
    ("text", "advice"),
    {
        FILM: "a film.*music.douban.com",
        f"好看 {APP}/movie/1292052 来自@豆瓣App": "a film",
        "https://movie.douban.com/people/a/collect": "music.douban.com/people/NAME/collect",
        "https://www.douban.com/personage/27228768/": "search=NAME",
        "https://music.douban.com/musician/104916/": "search=NAME",
        "https://www.douban.com/subject/30237482/": "an album's id",
        "https://music.douban.com.example.cn/subject/1401362/": "an album's id",
        "周杰伦": "search=WORDS",
        f"好听 {APP}/music/1401362,14o1363": "14o1363",
    }.items(),
)
def test_an_address_of_no_use_gets_advice(text, advice, tmp_path):
    with pytest.raises(BadInput, match=advice):
        named(start=text)
    (tmp_path / "seeds.txt").write_text(f"1401362\n{text}\n")
    with pytest.raises(BadInput, match=f"line 2.*{advice}"):
        named(seeds=tmp_path / "seeds.txt")


def test_seeds_may_be_pasted_into_a_text_or_a_workbook(tmp_path):
    shares = [f"好听，推荐 {APP}/music/1401362 来自@豆瓣App", f"{APP}/doulist/42", "2000001"]
    (tmp_path / "s.txt").write_text("\r\n".join(["《夜航》", *shares, "来自@豆瓣App"]), "gbk")
    book = openpyxl.Workbook()
    for row in [["我的清单"], ["序号", "链接"], *enumerate(shares, 1)]:
        book.active.append(row)
    book.save(tmp_path / "s.xlsx")
    for name in ("s.txt", "s.xlsx"):
        assert named(seeds=tmp_path / name) == ["1401362", "doulist/42", "2000001"]
    for table in ("#,地址\n1,{0}\n2,{1}", "序号,链接\n#REF!,{0}\n2,{1}"):
        (tmp_path / "s.csv").write_text(table.format(f"{APP}/music/1401362", f"{APP}/doulist/42"))
        assert named(seeds=tmp_path / "s.csv") == ["1401362", "doulist/42"]
    (tmp_path / "s.txt").write_text(f"{FILM}\n1401362")
    with pytest.raises(BadInput, match=r"line 1.*a film"):
        named(seeds=tmp_path / "s.txt")


def test_commas_separate_searches_but_not_a_name():
    assert named(search="王菲，R&B #1,Tyler, The Creator") == [
        "search/王菲", "search/R&B #1", "search/Tyler, The Creator",
    ]  # fmt: skip


def test_each_kind_of_list_is_read_through_all_its_pages(project, web):
    site, films = Douban(web, 100), [f"https://movie.douban.com/subject/{FIRST_ID + 99}/"] * 25
    lists = {"people/a/collect": [*range(10, 41)], "search/夜 航": [*range(40, 70)]}
    site.lists = lists | {"doulist/7": [1, *films, *films, 2, *films], "people/a/wish": []}
    refusals = [Reply(search_page([], 0, "搜索访问太频繁。"))]
    web.faults.append(
        lambda hit: "start=15" in hit.url and "search" in hit.url and refusals and refusals.pop()
    )
    start = f"推荐 {APP}/doulist/7 来自@豆瓣App,music.douban.com/people/a/collect?start=15"
    start += ",music.douban.com/people/a/wish"
    run = project.crawl("douban_albums", start=start, search="夜 航", follow=False)
    assert sorted(order_of(web)) == [1, 2, *range(10, 70)]
    for name, albums in (lists | {"doulist/7": [1, 2]}).items():
        assert listed(project, name) == albums
        assert f"{name}: {len(albums)} of its {len(albums)}" in run.err
    assert "people/a/wish lists no album" in run.err
    assert (len(web.fetched("/doulist/")), project.count("pages", state="failed")) == (4, 0)

    web.hits.clear()
    web.page("https://search.douban.com/robots.txt", "User-agent: *\nDisallow: /music/")
    run = project.crawl("douban_albums", search="王菲", total=1000)
    assert "search/王菲 could not be read: robots.txt" in run.err
    assert not web.fetched("search.douban.com")
    assert sorted(order_of(web)) == [0, *range(3, 10), *range(70, 100)]
