"""`douban_albums` with `total` and `covers`, and its graph."""

import networkx

from tests.test_albums import order_of
from tests.web.douban import COVERS, FIRST_ID, HOST, Douban, cover, cover_url, url


def test_total_is_exact_over_runs_and_workers(project, web):
    Douban(web, 400).delay = 0.05
    project.crawl("douban_albums", start=f"{HOST}/top250", follow=False, total=30)
    assert project.count("albums") == len(order_of(web)) == 30
    for run in [project.start_crawl("douban_albums", total=250) for _ in range(2)]:
        assert "`total` of 250 albums" in run.finish().err
    assert project.count("albums") == 250
    web.hits.clear()
    project.crawl("douban_albums", total=250)
    assert not web.hits
    project.crawl("douban_albums", total=1000)
    assert project.count("albums") == 400


def covers_of(project):
    store, albums = project.env["ALBUMCRAWL_HOME"] / "files", project.db.albums.find()
    return {
        int(album["_id"]) - FIRST_ID: (store / album["cover_path"]).read_bytes()
        for album in albums
        if album["cover_path"]
    }


def test_each_cover_is_fetched_once_also_at_a_limit_and_for_stored_albums(project, web, tmp_path):
    site = Douban(web, 30)
    site.changes = {n: {"recommended": [n + 1]} for n in range(29)}
    site.changes[1]["cover"] = cover_url(0, "s")
    site.changes[2]["cover"] = "http://127.0.0.1:1/view/subject/m/public/s2.jpg"
    project.crawl("douban_albums", start=url(0), limit=4)
    assert not web.fetched(COVERS)

    web.page(cover_url(5), "I'm a teapot.", content_type="image/jpeg")
    run = project.crawl("douban_albums", "-o", tmp_path / "a.jsonl", covers=True, limit=4)
    expected = {n: cover(n) for n in (0, 3, 4, 6, 7)} | {1: cover(0)}
    assert (covers_of(project), project.count("albums")) == (expected, 8)
    assert len((tmp_path / "a.jsonl").read_text().splitlines()) == 4
    assert "Covers: 6 of 8" in run.err
    assert len(list((project.env["ALBUMCRAWL_HOME"] / "files").glob("*/*.png"))) == 5

    del web.pages[cover_url(5)]
    web.hits.clear()
    project.crawl("douban_albums", covers=True, total=8)
    assert covers_of(project) == expected | {5: cover(5)}
    assert [hit.url for hit in web.fetched()] == [cover_url(5)]

    project.redis.flushall()
    project.db.files.delete_one({"url": cover_url(7)})
    web.hits.clear()
    project.crawl("douban_albums", covers=True, follow=False, refresh=0)
    assert [hit.url for hit in web.fetched(COVERS)] == [cover_url(7)]
    assert not project.count("sources", source={"$regex": COVERS})


def test_the_graph_has_the_chosen_albums_and_the_recommendations_between_them(project, tmp_path):
    title = '<a> & "b"\x08\n夜航'
    project.db.albums.insert_many([
        {"_id": "1", "title": title, "rating": 9, "genres": ["摇滚", "民谣"], "release_year": 2004,
         "recommended_ids": ["2", "3", "2", "404"]},
        {"_id": "2", "title": "二", "rating": 8.5, "release_year": None, "recommended_ids": ["1"]},
        {"_id": "3", "title": "三", "rating": 2, "recommended_ids": ["1"]},
    ])  # fmt: skip
    project.run("export", "albums", tmp_path / "a.gexf", "--filter", "{rating: {$gt: 5}}")
    graph = networkx.read_gexf(tmp_path / "a.gexf")
    assert graph.is_directed()
    assert sorted(graph.edges) == [("1", "2"), ("2", "1")]
    shown = title.replace("\x08", "")
    assert dict(graph.nodes) == {
        "1": {
            "label": shown,
            "title": shown,
            "rating": 9,
            "genres": "摇滚 | 民谣",
            "release_year": 2004,
        },
        "2": {"label": "二", "title": "二", "rating": 8.5},
    }
