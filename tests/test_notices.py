"""An article is told from a site's notice by the words that led to it."""

import itertools

import pytest

from albumcrawl.parsers.articles import leads
from tests.web import Reply, blogs, news, redirect
from tests.web.blogs import Blog, post

HOME = "https://a.test/"
APOLOGY = "系统正在升级维护，暂时无法访问，请您稍后再试，给您带来不便敬请谅解。"
NOTICE = news.article_page("系统维护公告", APOLOGY)


def story(number, paragraphs=None):
    title, whole = post(number)
    return news.article_page(title, "</p><p>".join(paragraphs or whole))


def texts(project):
    return {article["url"]: article["text"] for article in project.db.articles.find()}


def true_texts(site):
    return {site.url(n): "\n".join(post(n)[1]) for n in site.posts}


def assert_no_notice_and_then_all_articles(project, web, site):
    """Read the feed during the faults, and after them, when only its last entry is left."""
    project.crawl("rss_articles", feeds=site.feed, RETRY_DELAY=0.5)
    assert project.count("articles", title="系统维护公告") == 0
    web.faults.clear()
    posts, site.posts = site.posts, site.posts[-1:]
    project.crawl("rss_articles", feeds=site.feed)
    site.posts = posts
    assert texts(project) == true_texts(site)


@pytest.mark.parametrize(
    ("words", "is_a_lead"),
    [
        *[(words, True) for words in ("关于放假的通知", "Rust 1.80 released", "招聘启事")],
        *[(words, False) for words in ("点击查看详情", "阅读全文 »", "Read more", "link", "", "2")],
    ],
)
def test_words_that_any_link_may_have_are_no_lead(words, is_a_lead):
    assert leads.is_a_lead(words) is is_a_lead


def test_an_article_at_many_addresses_stays_and_so_does_another_crawls_copy(project, web):
    paths = ["/a.html?from=top", "/a.html?from=hot", "/a.html?from=list"]
    columns = ["/news/1.html", "/notices/1.html", "/top/1.html"]
    blogs.site(web, HOME[:-1], dict.fromkeys(paths + columns, story(1)))
    web.page(HOME, blogs.rows({path: post(1)[0] for path in columns[:1]}))
    web.page(f"{HOME}more", blogs.rows({path: post(1)[0] for path in paths + columns[1:]}))
    project.crawl("site", start=HOME)
    assert "Stored 5 articles" in project.crawl("site", start=f"{HOME}more").err
    assert texts(project).keys() == {HOME[:-1] + path for path in paths + columns}


def test_a_feed_that_signs_its_link_anew_on_each_pass_loses_no_article(project, web):
    site, serial = Blog(web, "a.test", [1]), itertools.count()
    site.edit = lambda entry: entry | {"link": f"{entry['link']}?sig={next(serial)}"}
    web.faults.append(lambda hit: "sig=" in hit.url and Reply(story(1)))
    for _ in range(3):
        project.crawl("rss_articles", feeds=site.feed)
        assert project.count("articles", title=post(1)[0], is_partial=False)


def test_a_page_whose_teasers_differ_is_one_article_by_its_canonical_address(project, web):
    page = story(1).replace("<head>", '<head><link rel="canonical" href="/1">')
    blogs.site(web, HOME[:-1], {"/1?a": page, "/1?b": page})
    web.page(HOME, blogs.rows({"/1?a": "震惊全网的大新闻来了", "/1?b": "编辑今天最想推荐这个"}))
    project.crawl("site", start=HOME)
    assert list(texts(project).values()) == ["\n".join(post(1)[1])]


@pytest.mark.parametrize("numbered", [False, True], ids=["one text", "with a request number"])
def test_a_notice_behind_two_entries_is_not_stored_and_their_pages_are_fetched_again(
    project, web, numbered
):
    site = Blog(web, "a.test", range(6))

    def maintenance(hit):
        number = f"请求编号：{len(web.hits) * 7919:x}c-{len(web.hits)}" * numbered
        is_down = hit.url in (site.url(1), site.url(4))
        return is_down and Reply(NOTICE.replace(APOLOGY, APOLOGY + number))

    web.faults.append(maintenance)
    assert_no_notice_and_then_all_articles(project, web, site)
    assert project.count("articles", revisions=[]) == 6


def test_a_notice_that_was_stored_before_a_second_lead_showed_it_up_is_taken_back(project, web):
    site = Blog(web, "a.test", range(2))
    site.show_rows()
    web.page(site.url(0), NOTICE)

    def once_the_first_is_stored(hit):
        if hit.url == site.url(1):
            return Reply(NOTICE) if project.count("articles") or len(seen) else Reply(status=503)
        return None

    seen = []
    web.faults.append(lambda hit: project.count("articles") and seen.append(1))
    web.faults.append(once_the_first_is_stored)
    project.crawl("site", start=HOME, RETRY_TIMES=20)
    assert seen
    assert texts(project) == {}
    web.faults.clear()
    del web.pages[site.url(0)]
    project.crawl("site", start=HOME)
    assert texts(project) == true_texts(site)


def test_a_spell_of_redirects_to_a_notice_stores_no_notice_and_loses_no_article(project, web):
    site = Blog(web, "a.test", range(8))
    web.page(f"{HOME}maintenance.html", NOTICE)
    web.faults.append(lambda hit: "/posts/" in hit.url and redirect("/maintenance.html"))
    assert_no_notice_and_then_all_articles(project, web, site)


def test_a_control_that_shows_the_notice_does_not_vouch_for_its_host(project, web):
    site = Blog(web, "a.test", range(30))
    site.show_rows()
    spell = []

    def maintenance(hit):
        if len(web.fetched()) > 10 and "Pausing" not in project.runs[-1].err:
            spell.append(hit)
            return Reply(NOTICE)
        return None

    web.faults.append(maintenance)
    project.crawl("site", start=HOME, HOST_RATE=50)
    assert spell
    assert texts(project) == true_texts(site)


def test_a_page_with_no_lead_is_stored_and_looked_at_once_more(project, web):
    site = Blog(web, "a.test", range(3))
    web.page(HOME, blogs.links(*map(site.url, site.posts)))
    for fetches in (3, 6, 6):
        project.crawl("site", start=HOME)
        assert (texts(project), len(web.fetched("/posts/"))) == (true_texts(site), fetches)


def test_an_unrelated_text_replaces_an_article_only_when_a_later_pass_repeats_it(project, web):
    site = Blog(web, "a.test", range(3))
    site.show_rows()
    project.crawl("site", start=HOME)
    web.page(site.url(1), NOTICE)
    project.crawl("site", start=HOME, refresh=0)
    assert texts(project) == true_texts(site)
    project.crawl("site", start=HOME)
    found = project.db.articles.find_one({"url": site.url(1)})
    assert found["text"] == APOLOGY
    assert [old["text"] for old in found["revisions"]] == [true_texts(site)[site.url(1)]]


def test_a_notice_at_every_address_replaces_and_deletes_nothing(project, web):
    site = Blog(web, "a.test", range(4))
    site.show_rows()
    project.crawl("site", start=HOME)
    web.faults.append(lambda hit: "/posts/" in hit.url and Reply(NOTICE))
    for _ in range(2):
        project.crawl("site", start=HOME, refresh=0)
        assert texts(project) == true_texts(site)


def test_an_edited_article_is_replaced_and_keeps_its_latest_ten_versions(project, web):
    site = Blog(web, "a.test", [1])
    site.show_rows()
    web.page(site.url(1), story(1))
    project.crawl("site", start=HOME)
    older = [{"at": None, "title": "旧", "text": str(n)} for n in range(10)]
    project.db.articles.update_one({}, {"$set": {"revisions": older}})
    before = project.db.articles.find_one()
    web.page(site.url(1), story(1, post(1)[1][:1]))
    project.crawl("site", start=HOME, refresh=0)
    project.run("reparse", "site")
    after = project.db.articles.find_one()
    assert after["text"] == post(1)[1][0]
    kept = {"at": before["last_seen"], "title": before["title"], "text": before["text"]}
    assert after["revisions"] == [*older[1:], kept]
