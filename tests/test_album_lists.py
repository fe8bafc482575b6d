"""`douban_albums` with tags and charts, and with `follow=false`."""

import re
from datetime import UTC, datetime, timedelta

from tests.harness import wait_for
from tests.test_albums import order_of
from tests.web import redirect
from tests.web.douban import FIRST_ID, HOST, Douban, url

FOLK = f"https://{HOST}/tag/民谣"


def listed(project, name):
    return sorted(int(key) - FIRST_ID for key in project.db.albums.distinct("_id", {"lists": name}))


def fetched_by(project, web, *options, **arguments):
    web.hits.clear()
    project.crawl("douban_albums", *options, **arguments)
    return sorted(order_of(web))


def test_follow_false_fetches_what_was_asked_for_and_leaves_the_backlog_alone(project, web):
    site = Douban(web, 90)
    site.lists["民谣"] = [0, *range(50, 80)]
    assert fetched_by(project, web, start=url(0), limit=1) == [0]
    asked = {"start": f"{FOLK},{url(85)}", "follow": "false"}
    assert fetched_by(project, web, **asked) == [*range(50, 80), 85]
    assert listed(project, "民谣") == site.lists["民谣"]

    site.lists["民谣"].append(81)
    assert fetched_by(project, web, **asked) == [81]
    assert "民谣: 32 of its 32" in project.runs[-1].err

    old = datetime.now(UTC) - timedelta(days=40)
    project.db.albums.update_many({"url": {"$in": [url(0), url(50)]}}, {"$set": {"last_seen": old}})
    assert fetched_by(project, web, refresh=30, follow="false") == [0, 50]
    assert listed(project, "民谣") == site.lists["民谣"]


def test_a_later_walk_goes_on_from_those_albums_and_fetches_none_again(project, web):
    links = {0: [1], 1: [2], 2: [], 3: [4], 4: [1]}
    Douban(web, 5).changes = {n: {"recommended": links[n]} for n in links}
    assert fetched_by(project, web, start=f"{url(1)},{url(3)}", follow="false") == [1, 3]
    assert fetched_by(project, web, start=url(0)) == [0, 2, 4]


def test_a_killed_narrow_run_is_finished_by_two_workers(project, web):
    Douban(web, 100).lists["民谣"] = range(60)
    run = project.start_crawl("douban_albums", start=FOLK, follow="false", HOST_RATE=20)
    wait_for(lambda: project.count("albums") >= 5)
    run.kill()
    run.wait()
    for run in [project.start_crawl("douban_albums", start=FOLK, follow="false") for _ in range(2)]:
        run.finish()
    assert listed(project, "民谣") == sorted(set(order_of(web))) == list(range(60))


def test_a_walk_reads_its_lists_again_and_marks_stored_pending_and_merged_albums(project, web):
    site = Douban(web, 30)
    site.changes = {n: {"recommended": []} for n in range(30)} | {0: {"recommended": [1, 2]}}
    site.lists = {"chart": [0, 1, 29], "民谣": list(range(3, 25))}
    web.page(url(29), redirect(url(0), 301))
    project.crawl("douban_albums", start=url(0), limit=1)
    lists = f"{FOLK},{HOST}/chart"
    project.crawl("douban_albums", start=lists)
    assert listed(project, "chart") == [0, 1]
    assert project.db.albums.find_one({"url": url(2)})["lists"] == []

    site.lists["民谣"] += [0, 25]
    assert fetched_by(project, web, start=lists) == [25]
    assert project.db.albums.find_one({"url": url(0)})["lists"] == ["chart", "民谣"]


def test_a_walk_from_a_tag_stores_the_tags_albums_before_any_other(project, web):
    Douban(web, 200).lists["民谣"] = range(60)
    one_by_one = "-s", "CONCURRENT_REQUESTS=1"
    assert fetched_by(project, web, *one_by_one, start=FOLK, limit=60) == list(range(60))


def test_a_question_with_no_answer_says_so(project, web):
    Douban(web, 3).lists = {"民摇": [], "chart": []}
    assert "name the albums" in project.crawl("douban_albums", follow="false", status=2).err
    run = project.crawl("douban_albums", start=f"{HOST}/tag/民摇", follow="false")
    assert "民摇 lists no album" in run.err
    run = project.crawl("douban_albums", start=f"{HOST}/chart", follow="false", status=1)
    assert "layout" in run.err


def test_the_report_shows_the_ratings_that_moved_most(project, web, tmp_path):
    site = Douban(web, 3)
    site.changes = {n: {"rating": 7.0} for n in range(3)}
    project.crawl("douban_albums", start=url(0))
    site.changes |= {1: {"rating": 7.5}, 2: {"rating": 5.0}}
    project.crawl("douban_albums", refresh=0, follow=False)
    project.run("report", tmp_path / "report.html")
    card = (tmp_path / "report.html").read_text().partition("moved most")[2].partition("</table")[0]
    assert re.findall(r">([+-]\d\.\d)<", card) == ["-2.0", "+0.5"]
