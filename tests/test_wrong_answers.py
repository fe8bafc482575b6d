"""A site that answers wrongly for a while costs time, never a page or a record."""

import gzip

import pytest

from albumcrawl.engine import servers
from tests import spells
from tests.harness import Run, free_port, wait_for
from tests.web import HANG_UP, Reply, blogs, news, redirect
from tests.web.blogs import Blog
from tests.web.douban import Douban, url

HOME = "https://a.test/"


def spell(web, reply, after, seconds, part=""):
    """From the `after`th request on, those with `part` in their URL get `reply` for a while."""
    start = len(web.hits) + after

    def fault(hit):
        is_on = len(web.hits) > start and hit.at < web.hits[start].at + seconds
        return is_on and part in hit.url and reply

    web.faults.append(fault)


def blog(web, count):
    site = Blog(web, "a.test", range(count))
    web.page(HOME, blogs.links(*map(site.url, range(count))))
    return site


@pytest.mark.parametrize("reply", [Reply(status=404), redirect("/unheard-of")], ids=["404", "302"])
def test_a_spell_in_which_every_album_is_gone_is_an_outage(project, web, reply):
    Douban(web, 200)
    spell(web, reply, after=30, seconds=2)
    assert "Pausing" in project.crawl("douban_albums", start=url(0)).err
    assert project.count("albums") == 200


def test_a_cut_body_is_a_failed_download(project, web):
    site = Douban(web, 4)
    project.crawl("douban_albums", start=url(0))
    before = list(project.db.albums.find({}, ["rating", "history"]))

    def cut(hit):
        if len(web.fetched(hit.url)) > 1 or hit.url not in map(url, (1, 2, 3)):
            return None
        whole = site(hit).body.encode()
        part = whole[: whole.index(b"v:average") - 60]
        return {
            url(1): Reply(gzip.compress(whole)[:-400], headers={"Content-Encoding": "gzip"}),
            url(2): Reply(iter([part])),
            url(3): Reply(part, 206),
        }[hit.url]

    web.hits.clear()
    web.faults.append(cut)
    project.crawl("douban_albums", refresh=0, follow=False)
    assert list(project.db.albums.find({}, ["rating", "history"])) == before
    assert project.count("pages", state="failed") == 0


def test_a_story_that_gave_nothing_is_fetched_on_the_next_pass_though_it_left_the_list(
    project, web
):
    news.netease(web)
    replies = [Reply(), Reply(status=404), redirect("https://www.163.com/"), Reply("<p>验证")]
    for number, reply in enumerate(replies):
        web.page(news.story_url(number), reply)
    project.crawl("netease_news")
    assert project.count("articles") == 10
    web.pages.clear()
    web.page("https://news.163.com/rank/", news.rank_page({"新闻": [20]}))
    project.crawl("netease_news")
    assert project.count("articles") == 15


def test_stories_that_are_pending_when_redis_is_wiped_are_fetched(project, web):
    news.netease(web)
    project.crawl("netease_news", limit=2)
    project.redis.flushall()
    web.page("https://news.163.com/rank/", news.rank_page({"新闻": [20]}))
    project.crawl("netease_news")
    assert project.count("articles") == 15


def test_retry_reaches_missing_pages(project, web):
    Douban(web, 20)
    web.page(url(19), status=404)
    project.crawl("douban_albums", start=url(0))
    web.pages.clear()
    project.run("retry", "douban_albums", "--state", "missing")
    project.crawl("douban_albums", start=url(0))
    assert project.count("albums") == 20


def test_an_empty_list_is_an_outage_and_a_changed_one_an_error(project, web):
    news.Baidu(web)
    arguments = {"site": "baidu_news", "keywords": "甲,乙,丙,丁", "details": 0, "ROBOTSTXT_OBEY": 0}
    spell(web, Reply(spells.NOTICE), after=4, seconds=1.5)
    assert "No results" not in project.crawl("keyword_search", **arguments).err
    assert project.count("search_results") == 100
    web.faults.append(lambda hit: Reply("<div class=new>" + blogs.links("/1") * 200))
    run = project.crawl("keyword_search", status=1, **arguments, BACKOFF_MAX_TRIES=3)
    assert "No results" not in run.err


def test_guessed_feeds_that_answer_500_for_a_while_are_found(project, web):
    blogs.wordpress(web, "a.test", [f"tag{n}" for n in range(10)])
    spell(web, Reply(status=500), after=3, seconds=2, part="/tag/")
    web.faults.insert(0, lambda hit: "feed" not in hit.path and web.pages.get(hit.url))
    project.crawl("rss_discovery", domain="a.test", RETRY_DELAY=1)
    assert project.count("feeds") == 12


def test_a_named_site_that_goes_away_stays_pending_while_the_others_go_on(project, web, tmp_path):
    blog(web, 60)
    other = Blog(web, "b.test", range(100, 110))
    web.page("https://b.test/", blogs.links(*map(other.url, other.posts)))
    web.faults.append(
        lambda hit: hit.host == "a.test" and len(web.fetched("a.test")) > 10 and HANG_UP
    )
    (file := tmp_path / "out.jsonl").write_text("old\n")
    run = project.crawl("site", "-O", file, start="a.test,b.test", status=1, BACKOFF_MAX_TRIES=3)
    assert "a.test is not giving its pages" in run.err.splitlines()[-2]
    assert (file.read_text(), project.count("articles", url={"$regex": "b.test"})) == ("old\n", 10)
    web.faults.clear()
    project.crawl("site", start="a.test,b.test")
    assert project.count("articles") == 70


def test_tracks_that_move_on_a_refresh_ring_the_alarm_and_stay(project, web):
    site = Douban(web, 60)
    site.changes = {n: {"tracks": []} for n in range(0, 60, 5)}
    project.crawl("douban_albums", start=url(0))
    site.edit = lambda page: page.replace("track-list", "songs").replace("曲目", "Songs")
    assert "'tracks'" in project.crawl("douban_albums", refresh=0, status=1).err
    assert project.count("albums", tracks=[]) == 12


def test_a_control_that_keeps_failing_is_tried_a_bounded_number_of_times(project, web):
    news.netease(web)
    web.page("https://news.163.com/rank/", news.rank_page({"新闻": range(33)}))
    for number in range(30, 33):
        web.page(news.story_url(number), news.story_page(number).replace("来源:", ""), delay=1)
    web.faults.append(lambda hit: len(web.fetched(hit.url)) > 1 and Reply(status=503))
    project.start_crawl("netease_news", BACKOFF_MAX_TRIES=3).wait(60)
    assert len(web.fetched()) < 34 + 30


def test_depth_is_the_shortest_way_whatever_the_timing(project, web):
    site = Blog(web, "a.test", range(5))
    pages = {"/": blogs.links("/a", "/b"), "/b": blogs.links("/c"), "/c": blogs.links("/list")}
    blogs.site(web, HOME[:-1], pages | {"/list": blogs.links(*map(site.url, range(5)))})
    web.page(f"{HOME}a", blogs.links("/list"), delay=2)
    project.crawl("site", start=HOME, depth=3)
    assert project.count("articles") == 5


def test_nothing_is_fetched_until_robots_txt_answers(project, web):
    blog(web, 2)
    web.faults.append(lambda hit: len(web.hits) <= 3 and Reply(status=503))
    web.page(f"{HOME}robots.txt", "\tUser-agent: *\rDisallow: /posts/1\r", status=203)
    project.crawl("site", start=HOME, BACKOFF_MAX_TRIES=10)
    assert [hit.path for hit in web.hits[:4]] == ["/robots.txt"] * 4
    assert project.db.articles.distinct("url") == [f"{HOME}posts/0/"]


def test_a_robots_txt_of_over_4_mb_is_obeyed_to_its_last_line(project, web):
    blog(web, 2)
    filler = "".join(f"Disallow: /{n}/{'x' * 200}\n" for n in range(20_000))
    web.page(f"{HOME}robots.txt", f"User-agent: *\n{filler}Disallow: /posts/1\n")
    project.crawl("site", start=HOME)
    assert project.db.articles.distinct("url") == [f"{HOME}posts/0/"]


@pytest.mark.parametrize("starts", [f"{HOME},http://a.test/old", f"http://a.test/old,{HOME}"])
def test_a_crawl_delay_on_https_holds_though_http_has_no_robots_txt(project, web, starts):
    blog(web, 4)
    web.page(f"{HOME}robots.txt", "User-agent: *\nCrawl-delay: 0.5")
    web.page("http://a.test/old", news.article_page("旧站的文章"))
    project.crawl("site", start=starts, HOST_RATE=100)
    posts = web.fetched("/posts/")
    assert len(posts) == 4
    assert posts[-1].at - posts[0].at > 3 * 0.45


def test_guesses_that_miss_until_a_hosts_end_are_asked_for_again(project, web):
    hosts = [f"blog{n}.test" for n in range(6)]
    for host in hosts:
        blogs.wordpress(web, host, ["music"])
        web.page(f"https://{host}/", blogs.declare("/feed/"))
        web.page(f"https://{host}/feed.json", blogs.rss(f"{host} too", [f"https://{host}/2"]))

    def outage(hit):
        """It lasts until both of the host's controls have been fetched."""
        own = web.fetched(hit.host)
        is_over = len({each.url for each in own[:-1]}) < len(own) - 2
        return len(own) > 4 and not is_over and Reply(status=404)

    web.faults.append(outage)
    project.crawl("rss_discovery", domain=",".join(hosts), HOST_RATE=40)
    assert project.count("feeds", url={"$regex": "feed.json"}) == len(hosts)


def test_a_blank_spell_does_not_cut_a_long_article(project, web):
    blog(web, 3)
    first, second = (news.article_page("长文的标题", "".join(blogs.post(n)[1])) for n in (7, 8))
    web.page(f"{HOME}posts/2/", first + '<a href="/posts/2/2/">下一页</a>', delay=0.5)
    web.page(f"{HOME}posts/2/2/", second)
    spell(web, Reply(), after=5, seconds=1)
    project.crawl("site", start=HOME)
    assert len(web.fetched("/posts/2/2/")) > 1
    found = project.db.articles.find_one({"title": "长文的标题"})
    assert (found["is_partial"], len(found["parts"])) == (False, 2)


def test_a_restored_backup_rebuilds_the_frontier(project, web):
    Douban(web, 60)
    project.crawl("douban_albums", start=url(0), limit=20)
    backup = {name: list(project.db[name].find()) for name in project.db.list_collection_names()}
    project.crawl("douban_albums", start=url(0))
    project.db.client.drop_database(project.db.name)
    for name, documents in backup.items():
        if documents:
            project.db[name].insert_many(documents)
    project.crawl("douban_albums", start=url(0))
    assert project.count("albums") == 60


def test_a_callback_that_outlasts_the_lease_keeps_its_page(project, web, tmp_path):
    web.page(HOME, "<p>x")
    code = """
    import time, scrapy

    class Slow(scrapy.Spider):
        name, start_urls = "slow", ["https://a.test/"]

        def parse(self, response):
            time.sleep(6)
            yield {"url": response.url}
    """
    options = project.add_spider(tmp_path, code)
    runs = [project.start_crawl("slow", *options, FRONTIER_LEASE_SECONDS=2)]
    wait_for(web.fetched)
    runs.append(project.start_crawl("slow", *options, FRONTIER_LEASE_SECONDS=2))
    for run in runs:
        run.finish()
    assert len(web.fetched()) == project.count("slow") == 1


def test_a_challenge_on_the_first_request_says_what_to_do_and_gives_up_soon(project, web):
    Douban(web, 5)
    web.faults.append(lambda hit: "subject" in hit.url and redirect("https://sec.douban.com/c"))
    lines = project.crawl("douban_albums", status=1).err.splitlines()
    assert "COOKIES_FILE" in next(line for line in lines if "Pausing" in line)
    assert len(web.fetched()) <= 6


def test_unusable_servers_get_one_line_and_volatile_lru_is_accepted(project, web):
    Douban(web, 1)
    uri = project.env["MONGO_URI"].partition("?")[0].rstrip("/")
    for option in ("w=2", "tls=true&tlsCAFile=/nonexistent"):
        run = project.crawl("douban_albums", status=2, MONGO_URI=f"{uri}/?{option}")
        assert len(run.err.splitlines()) == 1
    project.redis.config_set("maxmemory-policy", "volatile-lru")
    try:
        project.crawl("douban_albums", start=url(0))
    finally:
        project.redis.config_set("maxmemory-policy", "noeviction")


def test_a_redis_cluster_gets_one_line(project, servers_home, tmp_path):
    program, socket = servers.running("redis", servers_home).exe(), tmp_path / "redis.sock"
    options = f"--unixsocket {socket.name} --cluster-enabled yes --bind 127.0.0.1"
    command = [program, *options.split(), "--port", str(port := free_port()), "--cluster-port"]
    project.runs.append(Run([*command, str(free_port())], {}, tmp_path))
    wait_for(socket.exists)
    run = project.crawl("douban_albums", status=1, REDIS_URL=f"redis://127.0.0.1:{port}")
    [line] = run.err.splitlines()
    assert "cluster" in line


def test_a_full_disk_and_a_cookie_loop_name_their_cause_and_no_password_is_logged(project, web):
    site = blog(web, 30)
    web.page(site.url(0), status=302, headers={"Location": site.url(0), "Set-Cookie": "a=1"})
    web.page(site.url(1), redirect("https://user:hunter2@a.test/posts/2/"))
    run = project.crawl("site", "-O", "/dev/full:jsonl", "-L", "DEBUG", start=HOME, status=1)
    assert "No space left" in run.err
    assert "hunter2" not in run.text
    project.crawl("site", start=HOME)
    assert project.count("pages", reason={"$regex": "COOKIES_ENABLED"}) == 1
