"""`scrapy export`, `-O` and `scrapy report`."""

import base64
import csv
import json
import sqlite3
import urllib.request
from contextlib import closing, suppress
from datetime import UTC, datetime

import openpyxl
import pytest
from selectolax.lexbor import LexborHTMLParser

from albumcrawl.engine.servers import conda
from albumcrawl.engine.storage.store import Store
from albumcrawl.errors import BadInput
from albumcrawl.output import query
from albumcrawl.utils.files import replacing
from tests.harness import Run, clean_environment, free_port, wait_for
from tests.web import news
from tests.web.douban import Douban, url

WHEN = datetime(2024, 5, 10, 6, 58, tzinfo=UTC)
ALBUMS = [
    {"_id": "1", "title": '=HYPERLINK("x")', "barcode": "0077774644020", "rating": 7, "seen": WHEN},
    {"_id": "2", "title": '范特西,\n"二"', "genres": ["流行", "说唱"], "rating": 9.5},
    {"_id": "3", "title": "未评分", "rating": None, "post": 7234567890123456789},
]


def rows_of(file):
    assert file.read_bytes().count(b"\xef\xbb\xbf") == 1
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def test_spreadsheets_keep_text_as_text(project, tmp_path):
    project.db.albums.insert_many(ALBUMS)
    project.run("export", "albums", tmp_path / "a.CSV", TZ="Asia/Shanghai")
    first, second, _ = rows_of(tmp_path / "a.CSV")
    assert (first["title"], first["barcode"]) == ('\'=HYPERLINK("x")', "\t0077774644020")
    assert first["seen"] == "2024-05-10 14:58:00+08:00"
    assert (second["title"], second["genres"]) == (ALBUMS[1]["title"], "流行 | 说唱")

    options = (
        "--filter",
        "{rating: {$gt: 5}}",
        "--fields",
        "title，barcode,rating",
        "--sort",
        "rating:desc",
    )
    project.run("export", "albums", tmp_path / "a.xlsx", *options)
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert list(sheet.values) == [
        ("title", "barcode", "rating"),
        (ALBUMS[1]["title"], None, 9.5),
        (ALBUMS[0]["title"], "0077774644020", 7),
    ]
    assert sheet["A3"].data_type == "s"
    project.run("export", "albums", tmp_path / "a.xlsx", "--fields", "post")
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["A4"].value == "7234567890123456789"
    project.run("export", "albums", tmp_path / "a.txt", "--fields", "rating,title")
    assert (tmp_path / "a.txt").read_text().splitlines()[1:] == ['9.5\t范特西, "二"', "\t未评分"]
    lines = project.run("export", "albums", "-", "--limit", 2).out.splitlines()
    assert json.loads(lines[1]) == ALBUMS[1]


def test_a_failed_export_leaves_the_old_file(project, tmp_path):
    project.db.albums.insert_many(ALBUMS)
    file = tmp_path / "out" / "a.csv"
    with replacing(file) as good:
        good.write(b"good")
    for words in (
        ["album"],
        ["albums", "--fields", "titel"],
        ["albums", "--filter", "{a: {$x: 1}}"],
    ):
        assert (
            len(project.run("export", words[0], file, *words[1:], status=2).text.splitlines()) == 1
        )
    assert [path.read_text() for path in file.parent.iterdir()] == ["good"]


def test_filters_as_the_mongo_shell_writes_them():
    text = """{title: 'a: "b"', "x.y": {$gte: ISODate("2024-05-10T06:58:00Z")}}"""
    assert query.document(text, "") == {
        "title": 'a: "b"',
        "x.y": {"$gte": WHEN.replace(tzinfo=None)},
    }
    with pytest.raises(BadInput):
        query.document("rating > 5", "")


def test_crawl_outputs_are_as_safe(project, web, tmp_path):
    Douban(web, 6).changes[0] = {"title": "=1+1"}
    file = tmp_path / "a.csv"
    file.write_text("good")
    web.proxy.stop()
    project.crawl("douban_albums", "-O", file, FIRST_ANSWER_SECONDS=0.5, status=1)
    assert file.read_text() == "good"
    web.proxy.start()
    file.unlink()
    project.crawl("douban_albums", "-O", file, limit=2)
    project.crawl("douban_albums", "-o", file)
    rows = rows_of(file)
    assert (len(rows), rows[0]["title"], rows[0]["barcode"]) == (6, "'=1+1", "\t" + "0" * 13)


def test_couchdb_gets_each_record_once_however_often_it_is_sent(project, tmp_path):
    folder = conda.install("couchdb", "3", "skip this test") / "lib/couchdb"
    port, settings = free_port(), tmp_path / "local.ini"
    settings.write_text(
        f"[couchdb]\nsingle_node = true\ndatabase_dir = {tmp_path}\nview_index_dir = {tmp_path}\n"
        f"[chttpd]\nport = {port}\n[admins]\nme = s3cret\n"
    )
    (tmp_path / "vm.args").write_text("-noinput\n")  # with no name, Erlang opens no port
    env = {
        "COUCHDB_INI_FILES": f"{folder}/etc/default.ini {settings}",
        "COUCHDB_ARGS_FILE": f"{tmp_path}/vm.args",
    }
    server = Run([folder / "bin/couchdb"], clean_environment() | env, tmp_path)
    project.runs.append(server)

    def get(path):
        login = {"Authorization": f"Basic {base64.b64encode(b'me:s3cret').decode()}"}
        request = urllib.request.Request(f"http://127.0.0.1:{port}/{path}", headers=login)
        assert server.poll() is None, server.text
        with (
            suppress(OSError),
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply,
        ):
            return json.load(reply)

    wait_for(lambda: get("_up"))
    project.db.albums.insert_many([*ALBUMS, *({"_id": f"n{n}"} for n in range(500))])
    target = f"http://me:s3cret@127.0.0.1:{port}/music"
    assert "s3cret" not in project.run("export", "albums", target).text
    project.db.albums.update_one({"_id": "2"}, {"$set": {"rating": 1}})
    project.run("export", "albums", target)
    assert (get("music")["doc_count"], get("music/albums:2")["rating"]) == (503, 1)
    assert "401" in project.run("export", "albums", target.replace("s3", "x"), status=1).err


def test_the_report_of_an_empty_database(project, tmp_path):
    project.run("report", tmp_path / "r.html")
    assert "Nothing has been crawled" in (tmp_path / "r.html").read_text()


def test_the_report_weighs_ratings_and_keeps_page_text_as_text(project, web, tmp_path):
    site = Douban(web, 30)
    site.changes[1] = {"title": "<script>alert(1)</script>", "rating": 9.7, "rating_count": 90_000}
    site.changes[2] = {"title": "十个人的满分", "rating": 10, "rating_count": 10}
    project.crawl("douban_albums", start=url(0))
    news.netease(web)
    project.crawl("netease_news", articles=False)
    project.run("report", tmp_path / "r.html")
    page = LexborHTMLParser((tmp_path / "r.html").read_text())
    assert not page.css("script, link, img")
    assert page.css_first("table a").text() == "<script>alert(1)</script>"
    titles = {heading.text() for heading in page.css("h3")}
    assert {
        "Ratings",
        "Genres",
        "Top stories",
        "Pages over time: douban_albums",
        "albums",
    } <= titles

    project.run("export", "rankings", tmp_path / "r.txt", "--sort", "category:desc,rank")
    assert (tmp_path / "r.txt").read_text().splitlines()[0] == f"新闻0\t{news.story_url(0)}"


TYPED = [
    {
        "_id": "1",
        "title": "夜航",
        "rating": 9,
        "tags": ["a"],
        "published": datetime(2026, 2, 1, tzinfo=UTC),
    },
    {"_id": "2", "title": "It's", "rating": 8.5, "tags": [], "shares": {"5": 1.5}, "count": 3},
]


@pytest.mark.extras
def test_sqlite_and_parquet_are_typed(project, tmp_path):
    project.db.things.insert_many(TYPED)
    project.run("export", "things", tmp_path / "t.sqlite")
    sql = "SELECT rating, count, tags, json_extract(shares, '$.5'), date(published) FROM things"
    with closing(sqlite3.connect(tmp_path / "t.sqlite")) as database:
        rows = database.execute(sql)
        assert list(rows) == [(9.0, None, '["a"]', None, "2026-02-01"), (8.5, 3, "[]", 1.5, None)]
    parquet = pytest.importorskip("pyarrow.parquet")
    project.run("export", "things", tmp_path / "t.parquet")
    assert parquet.read_table(tmp_path / "t.parquet").to_pylist()[0] == TYPED[0] | {
        "shares": None,
        "count": None,
    }


def test_a_filter_is_read_as_the_mongo_shell_reads_it(project):
    project.db.things.insert_many(TYPED)
    store = Store(project.env["MONGO_URI"], project.db.name)
    for text, expected in {
        '{published: {$gte: ISODate("2026-01-01")}}': ["1"],
        "{published: {$gte: '2026-01-01', $lt: new Date('2026-02-01T09:00:00+08:00'),},}": ["1"],
        "{published: {$gt: new Date(Date.now() - 36500 * 86400 * 1000)}}": ["1"],
        r"{$or: [{title: /^it[/']s$/i}, {title: 'It\'s'}], count: NumberInt(3)}": ["2"],
        '{title: "2026-01-01"}': [],
    }.items():
        wanted = query.with_dates(store, "things", query.document(text, "filter"))
        assert project.db.things.distinct("_id", wanted) == expected, text
