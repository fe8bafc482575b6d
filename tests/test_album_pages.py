"""The Douban parser's rules. Whole pages are in cases/douban."""

import json
import re
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from albumcrawl.spiders.douban_albums import addresses, list_pages, refusals, release_dates, tracks
from albumcrawl.spiders.douban_albums import parser as douban
from tests.harness import shared
from tests.web.douban import album_page, make_album, reviews, url


def made_up_pages():
    cases = (Path(__file__).parent / "cases/douban").glob("*.html")
    pages = [file.read_bytes() for file in cases if file.stem != "gbk"]
    page = album_page(1, make_album(1, 10), reviews())
    reviews_first = page.replace(reviews(), "").replace(
        '<div id="info"', f'{reviews()}<div id="info"'
    )
    return [page.encode(), reviews_first.encode(), *(p for p in pages if b'id="info"' in p)]


def real_pages():
    return [file.read_bytes() for file in shared("pages/douban").glob("subject-*.html")]


@pytest.mark.parametrize("pages", [made_up_pages, real_pages])
def test_the_streaming_scan_gives_what_a_parse_of_the_whole_page_gives(pages, monkeypatch):
    scanned = [douban.album(page, url(1), "utf-8") for page in pages()]
    monkeypatch.setattr(douban, "album_parts", lambda body, _: LexborHTMLParser(body.decode()))
    assert scanned == [douban.album(page, url(1), "utf-8") for page in pages()]
    assert len(scanned) >= 4


@pytest.mark.parametrize(
    ("typed", "names"),
    {
        "1. One|2. 99 Luftballons|3. 1979": "One|99 Luftballons|1979",
        "01 晴天|02、七里香": "晴天|七里香",
        "1，归港": "归港",
        "1-01. 夜航": "夜航",
        "01晴天|02七里香|04东风破": "晴天|七里香|东风破",
        "(1) One|(2) Two|Hidden": "One|Two|Hidden",
        "Track 01 - One|Track 02 - Two": "One|Two",
        "1.1979|2.22|3.99 Luftballons": "1979|22|99 Luftballons",
        "1 One|2 Two|99 Luftballons": "One|Two|99 Luftballons",
        "Disc 1|1 One|2 Two|[CD 2: Live]|1 Three": "One|Two|Three",
        "CD1 01. One|CD1 02. Two|CD2 01. Three": "One|Two|Three",
        "1.01 One|1.02 Two|2.01 Three": "One|Two|Three",
        "101 One|102 Two|201 Three|202 Four": "One|Two|Three|Four",
        "Side A|A1 One|A2 Two|B面|B1 Three": "One|Two|Three",
        "曲目：|1、夜航|作词：无名|-----|Bonus Tracks|2、归港": "夜航|归港",
        "DISC ONE|One|第二张|Two|DVD|Three": "One|Two|Three",
        "1. One 3:45|2. Two (12:01)": "One|Two",
        "Intro|99 Luftballons|4.50 from Paddington|5:15": None,
        "1 Thing|1, 2 Step|7 Rings|1-800-273-8255|Disco 2000|Side by Side|Disconnected": None,
        "1 Thing|2 Become 1|One|Two|Three": None,
        "Side A|Side B": None,
    }.items(),
)
def test_typed_track_lists_keep_the_names_and_nothing_else(typed, names):
    lines = typed.split("|")
    assert tracks.names(lines, [False] * len(lines)) == (names or typed).split("|")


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
        address = addresses.album_url(expected["douban_id"])
        web.page(address, expected_file.with_suffix(".html").read_bytes())
        again = {"refresh": 0} if project.count("albums", url=address) else {}
        project.crawl("douban_albums", start=address, **again)
        album = project.db.albums.find_one({"douban_id": expected["douban_id"]})
        assert {name: album[name] for name in expected} == expected


def test_the_real_tag_page_seeds_its_albums(project, web):
    folder = shared("pages/douban")
    web.page("https://music.douban.com/tag/民谣", (folder / "tag-minyao.html").read_bytes())
    project.crawl("douban_albums", start="https://music.douban.com/tag/民谣")
    assert len({hit.url for hit in web.fetched("/subject/")}) == 20
    assert web.fetched("start=20")


@pytest.mark.parametrize(
    ("name", "subjects", "rows", "following"),
    [
        ("books", "https://book.douban.com/subject/", 12, None),
        ("games-paged", "https://www.douban.com/subject/", 25, "start=25"),
    ],
)
def test_of_a_real_doulist_only_the_albums_are_taken(name, subjects, rows, following):
    html = shared(f"pages/more/douban-doulist-{name}-2026.html").read_text()
    address = "https://www.douban.com/doulist/1/"
    found = list_pages.album_list(html, address)
    assert (len(found.links), found.ids, refusals.block_page(html)) == (rows, [], None)
    assert (found.next_url and re.search(r"start=\d+", found.next_url)[0]) == following
    ids = [link.split("/")[4] for link in found.links if link.startswith(subjects)]
    as_music = html.replace(subjects, "https://music.douban.com/subject/")
    assert list_pages.album_list(as_music, address).ids == ids
    assert len(ids) >= rows - 2
