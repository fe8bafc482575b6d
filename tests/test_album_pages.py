"""The Douban parser, on made-up pages and on the saved real ones."""

import json

import pytest

from albumcrawl.errors import Gone, UnknownLayout
from albumcrawl.parsers import douban, release_dates
from tests.harness import shared
from tests.web.douban import album_page, list_page, make_album, url


def parse(edit=lambda page: page, **changes):
    return douban.album(edit(album_page(1, make_album(1, 10) | changes)), url(1))


def with_tracks(markup):
    return parse(lambda p: p.replace('class="track-list"', "").replace("</body>", markup)).tracks


def test_a_sparse_album_has_nulls_and_its_other_fields_whole():
    album = parse(rating=None, performers=[], release_date_text=None)
    assert (album.rating, album.rating_count, album.star_shares) == (None, None, None)
    assert (album.performers, album.release_date, album.release_year) == ([], None, None)
    assert (album.publisher, album.disc_count, len(album.tracks)) == ("练习唱片", 1, 12)


def test_only_a_spaced_slash_separates_values():
    album = parse(performers=["Model/Actriz", "AC/DC"], genres=["放克/灵歌/R&B", "摇滚"])
    assert album.performers == ["Model/Actriz", "AC/DC"]
    assert album.genres == ["放克/灵歌/R&B", "摇滚"]


def test_labels_with_notes_and_units_and_older_sections_are_read():
    lines = '<span class="pl">ISRC(中国):</span> CN-A01-04<br><span class="pl">唱片数:</span> 2枚'
    others = (
        '<div id="db-tags-section"><a href="/tag/民谣">民谣</a></div>'
        f'<div id="db-rec-artist-section"><dl class="subject-rec-list"><a href="{url(77)}">x</a>'
    )
    album = parse(
        lambda p: p.replace('</div><div id="interest', f'{lines}</div><div id="interest') + others,
        other_versions=[5],
        recommended=[2, 3],
    )
    assert (album.isrc, album.disc_count, album.tags) == ("CN-A01-04", 2, ["民谣"])
    assert (album.recommended_ids, album.other_version_ids) == (
        ["26590390", "26590391"],
        ["26590393"],
    )
    assert album.star_shares == {"5": 50, "4": 30, "3": 15, "2": 3.5, "1": 1.5}


@pytest.mark.parametrize(
    ("lines", "tracks"),
    [
        ("1. One<br>2. 99 Luftballons<br>3. 1979", ["One", "99 Luftballons", "1979"]),
        ("01 晴天<br>02、七里香<br>", ["晴天", "七里香"]),
        ("Intro<br>99 Luftballons<br>4.50 from Paddington", None),
    ],
)
def test_typed_track_lists_lose_their_numbers_and_no_more(lines, tracks):
    markup = f'<div class="track-list"><div class="indent"><div>{lines}</div></div></div>'
    assert with_tracks(markup) == (tracks or lines.split("<br>"))


def test_tracks_in_the_player_layout():
    song = '<li class="song-item"><div class="col song-name-short"{}><span>{}</span></div></li>'
    songs = song.format(' data-title="A long name"', "A lo...") + song.format("", "晴天")
    assert with_tracks(f'<div class="song-items-wrapper"><ul>{songs}') == ["A long name", "晴天"]


def test_an_album_may_say_anything_without_being_a_block_or_gone():
    page = album_page(1, make_album(1, 10) | {"title": "检测到有异常请求 页面不存在"})
    assert douban.block_page(page) is None
    assert douban.album(page, url(1)).title == "检测到有异常请求 页面不存在"


@pytest.mark.parametrize(
    "page",
    [
        "检测到有异常请求从你的 IP 发出",
        "<script>window.location.href='https://sec.douban.com/a?c=1'</script>",
        '<p>载入中 ...</p><form name="sec" id="sec" method="POST" action="/c"></form>',
        list_page([], "/tag/x?start=20"),
    ],
)
def test_block_pages_are_known(page):
    assert douban.block_page(page)


@pytest.mark.parametrize("words", ["页面不存在", "条目不存在", "豆瓣不收录", "根据相关法律法规"])
def test_a_page_that_says_it_is_gone_is_gone(words):
    page = f"<title>豆瓣</title><p>呃…{words}</p><script>location.href='/'</script>"
    assert douban.block_page(page) is None
    with pytest.raises(Gone):
        douban.album(page, url(1))


def test_an_unknown_page_is_no_album():
    with pytest.raises(UnknownLayout):
        douban.album("<h1>豆瓣音乐</h1><p>欢迎</p>", url(1))


@pytest.mark.parametrize(
    ("text", "date"),
    {
        "2004": "2004",
        "1999-1": "1999-01",
        "2004/04/26": "2004-04-26",
        "2003年4月17日": "2003-04-17",
        "２００５年９月": "2005-09",
        "14 June, 2005": "2005-06-14",
        "September 23, 2008": "2008-09-23",
        "Sept. 2008": "2008-09",
        "20040426": "2004-04-26",
        "01.03.2004": "2004",
        "26.04.2004": "2004-04-26",
        "4/26/2004": "2004-04-26",
        "04/2004": "2004-04",
        "2004-02-30": "2004-02",
        "2004-00-00": "2004",
        "1998-2004": "1998",
        "未知": None,
        "04-04-26": None,
    }.items(),
)
def test_a_release_date_says_only_what_is_certain(text, date):
    assert release_dates.normalise(text) == date


def test_every_real_spelling_of_a_date_gives_one():
    for text in shared("pages/douban/release-dates.txt").read_text().splitlines():
        date = release_dates.normalise(text)
        assert date[:4] in text
        assert len(date) > 4 or text in (date, "01.03.2004")


def test_real_pages_give_their_expected_values_through_a_crawl(project, web):
    folder = shared("pages/douban")
    for expected_file in sorted(folder.glob("subject-*.json")):
        expected = json.loads(expected_file.read_text())
        address = douban.album_url(expected["douban_id"])
        web.page(address, expected_file.with_suffix(".html").read_bytes())
        again = {"refresh": 0} if project.count("albums", url=address) else {}
        project.crawl("douban_albums", start=address, **again)
        album = project.db.albums.find_one({"douban_id": expected["douban_id"]})
        assert {name: album[name] for name in expected} == expected


def test_the_real_tag_page_seeds_its_albums_and_the_real_challenge_is_a_block(project, web):
    folder = shared("pages/douban")
    web.page("https://music.douban.com/tag/民谣", (folder / "tag-minyao.html").read_bytes())
    project.crawl("douban_albums", start="https://music.douban.com/tag/民谣")
    assert len(web.fetched("/subject/")) == 20
    assert len(web.fetched("start=20")) == 1
    assert douban.block_page((folder / "block-pow-challenge.html").read_text())
