"""The layout alarm, the archive, `reparse` and `reset`."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest

from tests.web import Reply
from tests.web.douban import HOST, Douban, url


def archive_of(project):
    return sorted(Path(project.env["ALBUMCRAWL_HOME"]).glob("archive/*/*/*.warc.gz"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("v:average", "v:mean", "'rating'"), ('id="info"', 'id="facts"', "stopped parsing")],
)
def test_a_changed_layout_stops_the_crawl_and_loses_nothing(project, web, old, new, cause):
    site = Douban(web, 200)
    site.edit = lambda page: page.replace(old, new) if len(web.hits) > 80 else page
    run = project.crawl("douban_albums", start=url(0), status=1)
    assert cause in run.err.splitlines()[-1]
    assert project.count("albums", rating=None) == project.count("pages", state="failed") == 0
    assert project.count("pages") == project.count("albums") <= 80
    samples = list(project.env["ALBUMCRAWL_HOME"].glob("samples/*/*.html"))
    assert samples
    assert all(new in sample.read_text() for sample in samples)
    site.edit = lambda page: page
    project.crawl("douban_albums", start=url(0))
    assert project.count("albums", rating={"$gt": 0}) == 200


def test_a_refresh_under_a_changed_layout_blanks_nothing(project, web):
    site = Douban(web, 30)
    project.crawl("douban_albums", start=url(0))
    site.edit = lambda page: page.replace("表演者", "艺术家")
    assert "performers" in project.crawl("douban_albums", refresh=0, limit=1, status=1).err
    assert project.count("albums", performers=[]) == 0


def test_a_long_run_of_sparse_albums_is_no_alarm(project, web):
    sparse = {"rating": None, "performers": [], "tracks": [], "barcode": None}
    site = Douban(web, 120)
    site.changes = {n: {"recommended": []} | (sparse if n > 50 else {}) for n in range(120)}
    site.changes[0] = {"recommended": list(range(120))}
    project.crawl("douban_albums", start=url(0))
    assert (project.count("albums"), project.count("albums", rating=None)) == (120, 69)


def test_reparse_mends_records_and_queues_new_links_with_no_network(project, web, tmp_path):
    site = Douban(web, 6, compressed=True)
    site.changes = {n: {"recommended": [min(n + 1, 3)], "other_versions": [5]} for n in range(6)}
    web.sites[HOST] = lambda hit: (
        (reply := site(hit))
        and Reply(reply.body, headers=reply.headers | {"Set-Cookie": "bid=t0ken"})
    )
    flawed = project.add_spider(
        tmp_path,
        """
        from albumcrawl.spiders.douban_albums import spider as douban_albums

        class Flawed(douban_albums.DoubanAlbums):
            def parse(self, response):
                album = next(super().parse(response))
                album.publisher, album.other_version_ids = "wrong", []
                return [album, self._onward(vars(album))]
        """,
    )
    project.crawl("douban_albums", *flawed, start=url(0))
    site.changes[1]["rating"] = 1.5
    project.crawl("douban_albums", *flawed, start=url(0), refresh=0, ARCHIVE_MAX_MB=0, limit=2)
    requests = len(web.hits)
    assert "1 new links" in project.run("reparse", "douban_albums").out
    assert len(web.hits) == requests
    assert project.count("albums", publisher="练习唱片") == 2  # the other two copies are older
    assert project.db.albums.find_one({"url": url(1)})["rating"] == 1.5
    [file] = archive_of(project)
    assert b"t0ken" not in gzip.decompress(file.read_bytes())
    subprocess.run([Path(sys.executable).with_name("warcio"), "check", file], check=True)

    project.db.client.drop_database(project.db.name)
    file.write_bytes(file.read_bytes()[:-20])
    assert "cut short" in project.run("reparse", "douban_albums").err
    assert project.count("albums", publisher="练习唱片") == 3


def test_the_archive_keeps_to_its_size(project, web):
    Douban(web, 200)
    project.crawl("douban_albums", ARCHIVE_MAX_MB=0.05)
    assert 30_000 < sum(file.stat().st_size for file in archive_of(project)) <= 50_000


def test_reset_asks_first_and_keeps_the_items(project, web):
    Douban(web, 20)
    project.crawl("douban_albums", limit=10)
    project.run("reset", "douban_albums", status=1)
    assert "10 done" in project.run("status").out
    project.run("reset", "douban_albums", stdin="y\n")
    assert (project.count("albums"), project.count("pages")) == (10, 0)
    web.hits.clear()
    project.crawl("douban_albums", limit=1)
    assert [hit.url for hit in web.fetched()] == [url(0)]
