"""`scrapy crawl rss_articles`."""

import itertools
from datetime import UTC, datetime, timedelta

from tests.web import Reply, blogs, news, redirect
from tests.web.blogs import Blog, post


def read(project, web, *options, **arguments):
    web.hits.clear()
    return project.crawl("rss_articles", *options, **arguments)


def posts_fetched(web):
    return [int(hit.path.split("/")[2]) for hit in web.fetched("/posts/")]


def test_stored_feeds_give_entries_and_articles_and_then_only_what_is_new(project, web):
    assert "rss_discovery" in read(project, web, status=2).err
    blog = Blog(web, "a.test", paths=("/feed/", "/rss.xml"))
    web.page("https://a.test/atom.xml", blogs.rss("Comments for a.test"))
    Blog(web, "b.test", [7])
    project.crawl("rss_discovery", domain="a.test,b.test")
    assert "Read 1 of 1 feed" in read(project, web, domain="www.a.test").err
    assert len(web.fetched()) == 4

    title, paragraphs = post(1)
    entry = project.db.entries.find_one({"url": blog.url(1)})
    assert (entry["title"], entry["summary"], entry["feed"]) == (title, paragraphs[0], blog.feed)
    assert project.count("feeds", _id=entry["feed_id"]) == 1
    article = project.db.articles.find_one({"_id": entry["target"]})
    assert (article["title"], article["text"].splitlines()) == (title, paragraphs)
    assert article["published"] == entry["published"] == datetime(2024, 6, 3, 9, tzinfo=UTC)
    assert (article["categories"], article["is_partial"]) == (["财经"], False)

    serial, blog.posts = itertools.count(), range(1, 5)
    blog.edit = lambda entry: entry | {"guid": next(serial), "link": entry["link"][14:]}
    read(project, web)
    assert sorted(posts_fetched(web)) == [3, 4, 7]
    assert project.count("entries") == project.count("articles") == 6


def test_an_unchanged_feed_costs_one_request_and_loses_no_page(project, web):
    blog = Blog(web, "a.test", range(5))
    read(project, web, feeds=blog.feed, limit=2)
    assert (project.count("entries"), project.count("articles")) == (5, 2)
    project.redis.flushall()
    read(project, web, feeds=blog.feed)
    assert web.fetched("/feed/")[0].status == 304
    assert (len(posts_fetched(web)), project.count("articles")) == (3, 5)
    read(project, web, feeds=blog.feed)
    assert [hit.status for hit in web.fetched()] == [304]


def test_an_entrys_own_text_stands_in_until_its_page_can_be_had(project, web):
    blog = Blog(web, "a.test", range(6))
    blog.edit = lambda entry: (
        entry | {"link": entry["link"].replace(blog.url(4), "https://no.test/")}
    )
    web.page("https://a.test/robots.txt", "User-agent: *\nDisallow: /posts/3/")
    web.page(blog.url(0), status=404)
    web.page(blog.url(1), '<div id="app"></div>')
    web.page(blog.url(2), status=404)
    read(project, web, feeds=blog.feed)
    stand_ins = {a["title"]: a["text"] for a in project.db.articles.find({"is_partial": True})}
    assert stand_ins == {post(n)[0]: post(n)[1][0] for n in range(5)}
    assert project.count("articles", terms="电池", source="a.test") == 2

    del web.pages[blog.url(0)], web.pages[blog.url(1)]
    web.page(blog.url(2), redirect("/posts/02/"))
    read(project, web, feeds=blog.feed)
    assert (project.count("articles"), project.count("articles", is_partial=True)) == (6, 2)


def test_match_keeps_the_articles_that_hold_a_word_and_fetches_likely_ones_first(project, web):
    blog = Blog(web, "a.test", range(1, 8))
    blog.edit = lambda entry: (
        entry | ({"title": "快讯", "description": ""} if "/6/" in entry["link"] else {})
    )
    web.page(blog.url(3), status=404)
    read(project, web, "-s", "CONCURRENT_REQUESTS=1", feeds=blog.feed, match="青溪电力，没有的词")
    assert posts_fetched(web)[0] == 1
    assert sorted(project.db.articles.distinct("url")) == [blog.url(1), blog.url(6)]
    assert project.count("entries") == 7
    read(project, web, feeds=blog.feed, match="白沙航运")
    assert project.count("articles") == 4


def test_with_no_details_only_the_feed_is_fetched_even_by_its_blogs_address(project, web):
    blog = Blog(web, "a.test", range(10))
    run = read(project, web, feeds="a.test", details="false", match="宁德时代")
    assert [hit.path for hit in web.fetched()] == ["/", "/feed/"]
    assert (project.count("entries", feed=blog.feed), project.count("articles")) == (2, 0)
    assert "Read 1 of 1 feed" in run.err


def test_a_feed_that_moves_keeps_its_entries_and_is_asked_at_its_new_address(project, web):
    old, new, away = Blog(web, "a.test"), "https://a.test/new", "https://a.test/away"
    quick = {"details": "false"}
    read(project, web, feeds=old.feed, **quick)
    old.paths, old.posts = ("/new", "/away"), range(4)
    web.page(old.feed, redirect(new, 301))
    assert f"has moved to {new}" in read(project, web, feeds=old.feed, **quick).err
    for named in (old.feed, new):
        read(project, web, feeds=named, **quick)
        assert [hit.url for hit in web.fetched()] == [new]
        assert project.count("entries") == project.count("entries", feed=new) == 4

    web.page(new, status=404)  # the move is taken back, and the feed is away for a while
    web.page(old.feed, redirect(away, 302))
    for _ in range(2):
        project.start_crawl("rss_articles", feeds=old.feed, **quick).wait()
    read(project, web, feeds=old.feed, **quick)
    assert [hit.url for hit in web.fetched()] == [old.feed, away]
    assert project.count("entries") == 4


def test_dead_feeds_are_named_and_hold_up_no_other(project, web):
    hosts = ("good", "gone", "missing", "parked", "empty", "unknown")
    feeds = {host: Blog(web, f"{host}.test").feed for host in hosts}
    del web.sites["unknown.test"]
    web.page(feeds["gone"], status=410)
    web.page(feeds["missing"], status=404)
    web.page(feeds["parked"], "<h1>This domain is for sale</h1>")
    web.page(feeds["empty"], Reply(blogs.rss_of([])))
    arguments = {"feeds": ",".join(feeds.values()), "details": "false"}
    for _ in range(2):
        run = read(project, web, **arguments)
        assert "Read 1 of 6 feed" in run.err
        assert all(f"{feeds[host]}: " in run.err for host in hosts[1:])
    assert web.fetched("missing.test")
    assert not web.fetched("gone.test")

    web.pages.clear()
    project.db.pages.update_many({}, {"$set": {"last_seen": datetime.now(UTC) - timedelta(days=2)}})
    assert "Read 5 of 6 feed" in read(project, web, **arguments).err
    assert project.count("entries") == 15


def test_links_that_differ_only_in_what_looks_like_a_session_stay_apart(project, web):
    pages = [f"https://a.test/show.jsp?sid={n:032x}" for n in range(3)]
    feeds = [f"https://a.test/rss.jsp?sid={n:032x}" for n in range(3)]
    for number, (page, feed) in enumerate(zip(pages, feeds, strict=True)):
        web.page(page, news.article_page(post(number)[0], "".join(post(number)[1])))
        web.page(feed, blogs.rss(f"频道{number}", [page]))
    web.page("https://a.test/", "".join(map(blogs.declare, feeds)))
    project.crawl("rss_discovery", domain="a.test")
    read(project, web)
    assert project.db.articles.distinct("url") == pages
