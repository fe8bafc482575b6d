"""`scrapy crawl watch`: how sources are read."""

import re
import shlex
import sys
from datetime import UTC, datetime, timedelta

from tests.harness import ROOT, Run, wait_for
from tests.web import Reply, chat
from tests.web.government import KINDS, Column
from tests.web.press import Post, Press
from tests.web.server import HANG_UP


def add(project, *urls, every="1h"):
    project.run("sources", "add", *urls, "--every", every)


def numbers(project):
    return sorted(int(re.findall(r"\d+", url)[-1]) for url in project.db.articles.distinct("url"))


def test_a_new_list_is_read_from_its_first_page_and_a_gap_is_filled(project, web):
    assert "sources add" in project.crawl("watch", once=True, status=2).err
    site, undated = Press(web, "a.test"), Press(web, "b.test")
    site.backlog(range(60))
    undated.publish(*(Post(n, at=None) for n in range(100, 160)))
    add(project, site.list, undated.list)
    project.crawl("watch", once=True, REPEAT_EVERY="1s")
    assert numbers(project) == [*range(50, 60), *range(150, 160)]
    for first, count, pages in ((60, 2, 1), (62, 23, 3)):
        site.publish(*map(Post, range(first, first + count)))
        undated.publish(*(Post(100 + n, at=None) for n in range(first, first + count)))
        web.hits.clear()
        project.crawl("watch", once=True)
        assert numbers(project) == [*range(50, first + count), *range(150, 100 + first + count)]
        assert len(web.fetched()) == 2 * (count + pages)


def test_since_reads_back_through_a_kill_and_files_come_by_default(project, web):
    column = Column(web, count=90, pager="script", kinds=KINDS, age=0)
    wanted = column.notices[:40]
    project.run("sources", "add", column.url, "--since", wanted[-1].day)
    run = project.start_crawl("watch", HOST_RATE=20)
    wait_for(lambda: project.count("entries") > 15)
    run.kill()
    run.wait()
    project.redis.flushall()
    project.crawl("watch", once=True)
    assert set(project.db.articles.distinct("url")) == {notice.url for notice in wanted}
    assert project.count("articles", **{"attachments.text": {"$regex": "实施方案"}}) == 20


def test_two_workers_share_sources_that_come_and_go_and_a_sick_one_delays_none(project, web):
    good, late, slow, dead = (
        Press(web, f"{name}.test") for name in ("good", "late", "slow", "dead")
    )
    for number, site in enumerate((good, late, slow, dead)):
        site.publish(Post(number))
    add(project, good.feed, slow.feed, dead.feed, every="0.5s")
    slow.delay, dead.outage, robot = 600, Reply(status=404), chat.Feishu(web)
    web.hits.clear()
    runs = [project.start_crawl("watch", ALERT_URL=robot.url) for _ in range(2)]
    wait_for(lambda: "dead.test/feed.xml is silent (HTTP 404)" in robot.text)
    assert project.status(status=1)["sources"][0]["source"] == dead.feed
    assert "SILENT: HTTP 404" in project.run("sources", "list").out
    add(project, late.feed, every="0.5s")
    dead.outage = None
    good.publish(Post(10))
    wait_for(lambda: numbers(project) == [0, 1, 3, 10] and "no longer silent" in robot.text)
    polls = [hit.at for hit in web.fetched(good.feed)]
    assert len(polls) <= 2 * (polls[-1] - polls[0]) + 2
    assert (len(web.fetched("/news/t")), len(robot.messages)) == (4, 2)

    project.run("sources", "remove", late.feed)

    def after_some_rounds():
        rounds = len(web.fetched(good.feed))
        wait_for(lambda: len(web.fetched(good.feed)) > rounds + 2)
        counts = {name: project.count(name) for name in project.db.list_collection_names()}
        return counts, len(web.fetched(late.feed))

    assert after_some_rounds() == after_some_rounds()
    assert all(run.poll() is None and "Traceback" not in run.text for run in runs)


def test_a_removed_sources_pending_pages_are_dropped_and_a_wiped_redis_costs_nothing(project, web):
    big, small = Press(web, "big.test"), Press(web, "small.test")
    big.backlog(range(100, 400))
    small.publish(Post(0))
    project.run("sources", "add", big.list, "--since", "2000-01-01")
    add(project, small.feed, every="1s")
    run = project.start_crawl("watch", HOST_RATE=4)
    wait_for(lambda: project.count("articles") > 2)
    project.run("sources", "remove", big.list)
    project.redis.flushall()
    small.publish(Post(1))
    wait_for(lambda: project.count("articles", url=small.url(1)))
    fetched = len(web.fetched("big.test"))
    wait_for(lambda: not project.count("owed"))
    run.terminate()
    run.finish()
    assert len(web.fetched("big.test")) == fetched < 100


def test_a_watch_whose_only_source_is_down_says_so_and_goes_on(project, web):
    site = Press(web, "a.test")
    site.publish(Post(0))
    add(project, site.feed, every="0.5s")
    site.outage = HANG_UP
    run = project.start_crawl("watch", FIRST_ANSWER_SECONDS=0.1)
    wait_for(lambda: project.count("watched", failures={"$gt": 0}))
    site.outage = None
    wait_for(lambda: project.count("articles") and project.count("watched", failures=0))
    assert (project.count("runs", error=None), run.poll()) == (project.count("runs"), None)


def move_looks_back(project, days):
    span = timedelta(days=days)
    for look in project.db.looks.find({"next": {"$ne": None}}):
        times = {name: look[name] - span for name in ("first_seen", "next")}
        project.db.looks.update_one({"_id": look["_id"]}, {"$set": times})


def test_a_story_that_matched_is_looked_at_after_a_day_and_a_week(project, web, tmp_path):
    site, robot = Press(web, "a.test"), chat.Feishu(web)
    edited, removed, moved, same = (Post(n, "储能") for n in range(4))
    site.publish(edited, removed, moved, same, other := Post(4))
    add(project, site.feed)
    project.run("topics", "add", "能源", "储能")

    def looked_at(days):
        move_looks_back(project, days)
        web.hits.clear()
        project.crawl("watch", once=True, ALERT_URL=robot.url)
        return {hit.url for hit in web.fetched("/news/")}

    looked_at(0)
    edited.words, removed.is_gone, other.is_gone = "储能和氢能", True, True
    web.page(site.url(2), Reply(status=302, headers={"Location": "/news/"}))
    assert looked_at(0.9) == set()
    assert looked_at(0.2) == set(map(site.url, range(4)))
    [article] = project.db.articles.find({"revisions": {"$ne": []}})
    assert ("氢能" in article["text"], "氢能" in article["revisions"][0]["text"]) == (True, False)
    [article] = project.db.articles.find({"gone": {"$lte": datetime.now(UTC)}})
    assert (article["url"], article["text"].splitlines()) == (site.url(1), removed.paragraphs)
    project.run("digest", tmp_path / "d.md")
    assert re.findall("已修改|已删除", (tmp_path / "d.md").read_text()) in (
        ["已修改", "已删除"],
        ["已删除", "已修改"],
    )
    removed.is_gone = False
    assert site.url(3) in looked_at(6)
    assert project.count("articles", gone=None) == project.count("articles") == 5
    assert project.count("looks", next=None) == robot.text.count("/news/t") == 4


def test_a_site_that_is_all_missing_marks_nothing_gone(project, web):
    site = Press(web, "a.test")
    site.publish(Post(0, "储能"), Post(1, "储能"))
    add(project, site.feed)
    project.run("topics", "add", "能源", "储能")
    assert "ALERT_URL is not set" in project.crawl("watch", once=True).err
    site.outage = Reply(status=404)
    move_looks_back(project, 1.1)
    project.start_crawl("watch", once=True).wait()
    assert project.count("pages", state="missing") == 3
    assert project.count("articles", gone=None) == 2


def test_a_row_whose_title_changes_is_fetched_again(project, web):
    column = Column(web, count=5)
    add(project, column.url)
    project.crawl("watch", once=True)
    notice = column.notices[0]
    for url, html in ((column.url, column.page(0)), (notice.url, notice.html())):
        web.page(url, html.replace(notice.title, f"{notice.title}（更正）"))
    for expected in ([column.url, notice.url], [column.url]):
        web.hits.clear()
        project.crawl("watch", once=True)
        assert [hit.url for hit in web.fetched()] == expected
    assert project.count("articles", **{"revisions.title": notice.title}) == 1


def test_the_manuals_steps_on_the_practice_web(project, tmp_path):
    env = {name: str(value) for name, value in project.env.items()} | {"PYTHONPATH": str(ROOT)}
    steps = (ROOT / "docs/watching.md").read_text().partition("## Sources")[0]
    printed = ""
    for setting, step in re.findall(r"(?m)^(?:ALERT_URL='(.*)' )?scrapy (.*)", steps):
        words = shlex.split(step.replace("crawl watch", "crawl watch -a once=true"), comments=True)
        command = [sys.executable, "-m", "tests.web", *words]
        printed += Run(command, env | {"ALERT_URL": setting}, tmp_path).finish().out
    project.db.client.drop_database("albumcrawl_practice")
    assert "--- DingTalk ---\nalbumcrawl: 能源" in printed
    assert "【储能】" in printed
    assert (tmp_path / "今日.docx").exists()
