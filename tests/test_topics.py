"""`scrapy topics`, and how `watch` delivers them."""

import email
import email.policy
import json
import re
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.controller import Controller
from hypothesis import given
from hypothesis import strategies as st

from albumcrawl.output import notify
from albumcrawl.spiders.common.query import Passage
from albumcrawl.spiders.watch import messages, topics
from tests.harness import free_port, wait_for
from tests.test_identities import everything_stored
from tests.web import blogs, chat, redirect
from tests.web.press import Post, Press

DAY = 86400


def watch_once(project, **settings):
    return project.crawl("watch", once=True, **settings)


def sent(robot):
    """How often each post was named."""
    return Counter(map(int, re.findall(r"/news/t(\d+)\.html", robot.text)))


def store(project, numbers, words="储能", **fields):
    """Articles as any spider might have left them."""
    now = datetime.now(UTC)
    project.db.articles.insert_many(
        {
            "_id": f"a.test/news/t{post.number}.html",
            "url": f"https://a.test/news/t{post.number}.html",
            "title": post.title,
            "text": "\n".join(post.paragraphs),
            "published": now,
            "first_seen": now,
            **fields,
        }
        for post in (Post(number, words) for number in numbers)
    )


def test_each_new_story_goes_once_for_each_topic_and_nothing_old_does(project, web):
    one, other, unwatched = Press(web, "a.test"), Press(web, "b.test"), Press(web, "c.test")
    one.backlog(range(100, 130), "储能")
    other.publish(*(Post(n, "储能", at=None) for n in range(200, 205)))
    project.run("sources", "add", one.list, other.feed, "--since", "2000-01-01")
    project.run("topics", "add", "能源", "储能", "OR", "氢能", "-招聘")
    project.run("topics", "add", "氢", "氢能", "--to", "TEAM")
    ding, feishu = chat.DingTalk(web), chat.Feishu(web)
    ding.secret = "SEC0s1gn"
    settings = {"ALERT_URL": f"{ding.url}&secret={ding.secret}", "TEAM": feishu.url}
    watch_once(project, **settings)
    assert (project.count("articles"), ding.messages) == (35, [])

    backdated = Post(4, "储能", time.time() - 5 * DAY)
    one.publish(Post(1, "氢能"), Post(2, "储能招聘"), Post(3), backdated)
    other.publish(
        Post(1, "氢能"), Post(5, "储能", at=None), Post(6, "储能", time.time() - 99 * DAY)
    )
    unwatched.backlog(range(300, 305), "储能")
    unwatched.publish(Post(7, "储能"))
    project.crawl("rss_articles", feeds=unwatched.feed)
    run = project.crawl("watch", "-L", "DEBUG", once=True, **settings)
    assert (sent(ding), sent(feishu), len(ding.messages)) == (Counter([1, 4, 5, 7]), {1: 1}, 1)
    story = rf"{Post(7).title}\nc\.test · \d{{4}}-\d\d-\d\d \d\d:\d\d\n文件还提到了储能的安排。\n"
    assert re.search(story + unwatched.url(7), ding.text)

    other.publish(Post(7, "储能"))
    watch_once(project, **settings)
    assert len(ding.messages) == 1
    assert not re.search("t0ken|s1gn", run.text + everything_stored(project))


def test_a_story_whose_entry_stood_in_for_it_is_not_sent_again(project, web):
    site, robot = Press(web, "a.test"), chat.Feishu(web)
    site.publish(Post(1, "储能", entry={"description": "储能快讯", "link": f"{site.home}go"}))
    project.run("sources", "add", site.feed)
    project.run("topics", "add", "能源", "储能")
    watch_once(project, ALERT_URL=robot.url)
    web.page(f"{site.home}go", redirect(site.url(1), 301))
    watch_once(project, ALERT_URL=robot.url)
    assert project.db.articles.distinct("url") == [site.url(1)]
    assert len(robot.messages) == 1


def test_stories_wait_through_refusals_and_kills_and_two_workers_send_each_once(project, web):
    wecom, feishu = chat.WeCom(web), chat.Feishu(web)
    wecom.refuses, urls = lambda text: 93000, f"{wecom.url} {feishu.url}"
    project.run("topics", "add", "能源", "储能")
    store(project, range(25))
    run = project.start_crawl("watch", ALERT_URL=urls)
    wait_for(lambda: project.count("matches", error={"$ne": None}) and len(sent(feishu)) == 25)
    wait_for(lambda: project.count("matches", sent_to={"$size": 1}) == 25)
    [topic] = json.loads(project.run("status", "--json", status=1).out)["topics"]
    assert (topic["waiting"], "93000" in topic["stuck"]) == (25, True)
    wait_for(lambda: project.count("turns", failures=2))  # and so it is resting, and not sending
    run.kill()
    run.wait()
    project.redis.flushall()
    wecom.refuses = lambda text: 0
    for _ in range(2):
        project.start_crawl("watch", ALERT_URL=urls)
    wait_for(lambda: project.count("matches", sent={"$ne": None}) == 25)
    assert sent(wecom) == sent(feishu) == Counter(range(25))
    assert (set(wecom.refusals), len(feishu.messages)) == ({93000}, 1)
    times = [hit.at for hit in web.fetched(wecom.host)]
    assert min(later - earlier for earlier, later in zip(times, times[1:], strict=False)) >= 3  # noqa: RUF007
    assert "STUCK" not in project.run("topics", "list").out


def test_a_story_that_is_always_refused_holds_up_no_other(project, web):
    robot = chat.Feishu(web)
    robot.refuses = lambda text: "t1.html" in text and 19024
    project.run("topics", "add", "能源", "储能")
    store(project, [1])
    assert "19024" in watch_once(project, ALERT_URL=robot.url).err
    store(project, [2])
    project.start_crawl("watch", ALERT_URL=robot.url)
    wait_for(lambda: sent(robot) == {2: 1})


def test_a_backfill_of_undated_articles_floods_nobody(project, web):
    robot = chat.Feishu(web)
    store(project, [100])
    project.run("topics", "add", "能源", "储能")
    store(project, range(40), published=None)
    watch_once(project, ALERT_URL=robot.url)
    assert (len(sent(robot)), sent(robot)[100]) == (5, 0)


def test_a_daily_mail_through_a_real_smtp_server_keeps_a_pages_words_as_text(project):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    inbox, port = Inbox(), free_port()
    url = f"mailto://127.0.0.1:{port}?from=watch@a.test&to=team@a.test&mode=insecure"
    soon = datetime.now(UTC) + timedelta(hours=1)
    project.run("topics", "add", "能源", "储能", "--at", f"{soon:%H:%M}+00:00", "--to", "MAIL")
    store(project, [1], title='<a href="https://evil.test">储能</a>\r\nBcc: x@evil.test')
    server = Controller(inbox, hostname="127.0.0.1", port=port)
    server.start()
    try:
        watch_once(project, MAIL=url)
        assert (inbox, project.status()["state"]) == ([], "finished")
        project.db.matches.update_many({}, {"$set": {"at": soon - timedelta(days=1, minutes=5)}})
        store(project, [2])
        project.crawl("watch", "-s", f"MAIL={url}", once=True)
    finally:
        server.stop()
    [mail] = inbox
    html = mail.get_body().get_content()
    assert (mail["Subject"], mail["Bcc"]) == ("albumcrawl: 能源", None)
    assert ("t1.html" in html, "t2.html" in html, "<a " in html) == (True, False, False)


def test_bad_topics_get_one_line_and_a_url_is_never_stored_or_shown(project):
    for words in (["a OR"], ["a", "--at", "25:00"], ["a", "--to", chat.WeCom.url], []):
        [line] = project.run("topics", "add", "x", *words, status=2).text.splitlines()
        assert "t0ken" not in line
    assert "Known: none" in project.run("topics", "remove", "x", status=2).err


@pytest.mark.parametrize(
    ("at", "now", "due"),
    [
        ("8：30+08:00", "2026-05-02T00:30Z", "2026-05-02T00:30Z"),
        ("08:30+08:00", "2026-05-02T00:29Z", "2026-05-01T00:30Z"),
        ("01:00+08:00", "2026-05-02T20:00Z", "2026-05-02T17:00Z"),
    ],
)
def test_when_a_daily_topic_is_due(at, now, due):
    topic = topics.checked("名", "词", None, at)
    assert topic.due_until(datetime.fromisoformat(now)) == datetime.fromisoformat(due)


WORDS = st.lists(st.sampled_from(["@all ", "<at user_id='all'>", "[a](b)", "\n", "储" * 90, "😀"]))


@given(st.lists(WORDS.map("".join), min_size=1, max_size=30), st.integers(140, 5000))
def test_a_message_fits_its_service_and_holds_no_markup(texts, most):
    stories = [
        messages.Story(
            f"主题{number % 3}",
            {"title": text, "url": f"https://a.test/{text}", "first_seen": datetime.now(UTC)},
            text,
            Passage(text, text),
        )
        for number, text in enumerate(texts)
    ]
    title, body, count = messages.compose(stories, notify.Limits(most))
    assert count >= 1
    assert len(f"{title}\r\n{body}".encode()) <= most
    assert not re.search(r"[@<>\[\]]", body)


def test_the_reason_for_a_refusal_holds_no_token(monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.delenv("no_proxy", raising=False)
    [lark] = notify.services("https://open.larksuite.com/open-apis/bot/v2/hook/s3cret-t0ken")
    refusal = lark.send("标题", blogs.post(1)[0])
    assert ("Lark" in refusal, "s3cret" in refusal) == (True, False)
