"""`scrapy crawl rss_discovery`."""

import gzip
import itertools
from collections import Counter
from xml.etree import ElementTree

import pytest

from tests.harness import shared, wait_for
from tests.web import Reply, blogs, redirect
from tests.web.blogs import atom, declare, links, rss, site

HOME = "https://example.test"


def found(project, **query):
    return {feed["url"].removeprefix(HOME): feed for feed in project.db.feeds.find(query)}


def test_all_feeds_of_the_real_generators_sites_and_no_false_one(project, web, tmp_path):
    names = ["hugo", "mkdocs", "nikola", "pelican"]
    for name in names:
        blogs.folder(web, f"{name}.test", shared(f"feeds/sites/{name}"))
    project.crawl("rss_discovery", domain=",".join(f"{name}.test" for name in names))
    for name in names:
        truth = shared(f"feeds/sites/{name}.truth.txt").read_text().splitlines()
        expected = {f"http://{name}.test{line.split()[0]}" for line in truth}
        assert found(project, domain=f"{name}.test").keys() == expected
        misses = sum(hit.status == 404 for hit in web.hits if hit.host == f"{name}.test")
        assert misses <= 80


def test_every_way_of_pointing_to_a_feed_and_no_way_out_of_the_fence(project, web, tmp_path):
    outside = ["notexample.test", "example.test.evil.test"]
    page = (
        declare("") + declare("http://www.open[map.org/") + declare("https://feeds.service.test/x")
        + '<link rel="alternate" type="application/json" href="/api/page/7">'
        + '<a rel="alternate" href="/f">订阅</a>' + declare("/same.atom") + declare("/moved")
        + links("feed://example.test/a", "feed:https://example.test/b", "/subs.opml", "/page.xml")
        + links("http://www.example.test/a", "https://blog.example.test/post", "file:///etc/passwd")
        + links(*(f"https://{host}/feed" for host in outside))
    )  # fmt: skip
    types = {"/a": "application/octet-stream", "/b": "text/plain", "/f": "text/html", "/h": None}
    site(web, HOME, {path: Reply(rss(path), content_type=kind) for path, kind in types.items()})
    sitemap = f"<urlset><url><loc>{HOME}/orphan</loc></url></urlset>"
    pages = {
        "/": Reply(page, headers={"Link": '</h>; rel="alternate"; type="application/atom+xml"'}),
        "/robots.txt": f"Sitemap: {HOME}/maps.xml",
        "/maps.xml": f"<sitemapindex><sitemap><loc>{HOME}/map.xml.gz</loc></sitemap>",
        "/map.xml.gz": gzip.compress(sitemap.encode()),
        "/orphan": declare("/o"),
        "/subs.opml": f'<opml><outline xmlUrl="{HOME}/p"/><outline xmlUrl="https://{outside[0]}/"/>',
        "/api/page/7": '{"id": 7}',
        "/page.xml": Reply("<html><body>x</body></html>", content_type="text/xml"),
        "/moved": redirect("/m", 301),
        "/same.atom": atom("/f"),
        **{path: rss(f"A &amp; {path}") for path in ("/o", "/p", "/m")},
    }
    site(web, HOME, pages)
    web.page("http://www.example.test/a", rss("/a"))
    web.page("https://feeds.service.test/x", rss("elsewhere"))
    web.page("https://blog.example.test/rss.xml", rss("blog"))
    web.page("https://blog.example.test/", "<p>blog")
    for host in outside:
        web.page(f"https://{host}/feed", rss("outside"))
    web.faults.append(lambda hit: hit.path == "/atom.xml" and Reply(status=403))

    text, opml = tmp_path / "feeds.txt", tmp_path / "feeds.opml"
    run = project.crawl("rss_discovery", "-O", text, "-O", opml, domain="Example.TEST")
    feeds = found(project)
    elsewhere = {"https://feeds.service.test/x", "https://blog.example.test/rss.xml"}
    assert feeds.keys() == {*types, "/o", "/p", "/m", "/same.atom"} | elsewhere
    assert [feeds[path]["found_by"] for path in ("/h", "/f", "/p", "/o")] == [
        "header", "anchor", "opml", "link",
    ]  # fmt: skip
    assert (feeds["/o"]["found_on"], feeds["/o"]["entry_count"]) == (f"{HOME}/orphan", 1)
    assert [path for path in feeds if feeds[path]["duplicate_of"]] == ["/f"]
    assert not [hit for hit in web.hits if hit.host in outside]
    assert len(web.fetched("service.test")) == 1
    assert project.count("pages", state="failed") == 0
    assert "Pausing" not in run.err
    addresses = sorted(feed["url"] for feed in feeds.values())
    assert all(address in run.err for address in addresses)
    assert sorted(text.read_text().splitlines()) == addresses
    assert sorted(o.get("xmlUrl") for o in ElementTree.parse(opml).iter("outline")) == addresses


def test_one_feed_at_three_addresses_has_one_original(project, web):
    blogs.Blog(web, "example.test", paths=("/index.xml", "/feed", "/rss"))
    project.crawl("rss_discovery", domain="example.test")
    marks = {path: feed["duplicate_of"] for path, feed in found(project).items()}
    assert marks == {"/index.xml": None, "/feed": f"{HOME}/index.xml", "/rss": f"{HOME}/index.xml"}


def test_a_site_that_links_to_itself_by_http_and_https_is_searched_once(project, web):
    for host in ("example.test", "blog.example.test"):
        both = [f"{scheme}://{host}" for scheme in ("http", "https")]
        tags = [f"{origin}/tag/{name}/" for origin in both for name in "abc"]
        pages = {"/": links(*tags, "http://blog.example.test/", "https://blog.example.test/")}
        pages["/robots.txt"] = f"Sitemap: http://{host}/map.txt"
        pages["/map.txt"] = "\r\n".join([*tags, f"http://{host}/tag/d/"])
        for name in "abcd":
            pages[f"/tag/{name}/"] = "".join(declare(f"{o}/tag/{name}/feed/") for o in both)
            pages[f"/tag/{name}/feed/"] = rss(f"{host} {name}")
        for origin in both:
            site(web, origin, pages)
    site(web, HOME, {"/tag/a/": declare("/tag/a/feed/") + declare("http://www.example.test/only")})
    web.page("http://www.example.test/only", rss("only here"))
    run = project.crawl("rss_discovery", domain="example.test")
    assert project.count("feeds") == 9
    assert "9 feeds" in run.err
    tags = web.fetched("/tag/")
    assert len(tags) - len({(hit.host, hit.path) for hit in tags}) <= 3  # controls


def test_conventions_and_learned_patterns_find_unlinked_feeds_on_every_pass(project, web):
    blogs.wordpress(web, "example.test")
    topics = ["a1", "b2", "c3", "d4", "e5", "f6", "g7"]
    pages = {"/": links(*(f"/topics/{name}" for name in topics))}
    pages |= {f"/topics/{name}": "<p>x" for name in topics} | {"/topics/d4": declare("/out/d4.xml")}
    site(web, "https://own.test", pages | {f"/out/{name}.xml": rss(name) for name in topics})
    for _ in range(2):
        web.hits.clear()
        project.crawl("rss_discovery", domain="example.test,own.test")
        assert (
            len({hit.url for hit in web.fetched("/out/")})
            == project.count("feeds", domain="own.test")
            == 7
        )
    assert len(found(project, domain="example.test")) == 5
    assert list(found(project, is_comments=True)) == ["/comments/feed/"]


def test_traps_end_by_themselves_and_are_recorded(project, web):
    def endless(hit):
        if hit.path.startswith("/cal"):
            return Reply(links(f"/cal?month={int(hit.path.partition('=')[2]) + 1}"))
        return hit.path.startswith("/loop") and Reply(
            links("again/", f"?PHPSESSID={len(web.hits)}")
        )

    web.sites["example.test"] = endless
    site(
        web,
        HOME,
        {"/": links("/cal?month=1", "/loop/", "/about"), "/about": declare("/x"), "/x": rss("x")},
    )
    web.sites["soft.test"] = lambda hit: Reply("<title>Home</title>" + links("more/", "other/"))
    run = project.crawl("rss_discovery", domain="example.test,soft.test", TRAP_SHAPE_PAGES=30)
    assert list(found(project)) == ["/x"]
    assert len(web.fetched("/cal")) == 30
    assert len(web.fetched("/loop")) == 3
    assert len(web.fetched("soft.test")) < 40
    assert project.count("pages", state="skipped", reason={"$regex": "^trap"}) == 2
    assert "cut the search short" not in run.err

    web.hits.clear()
    assert (
        "cut the search short"
        in project.crawl("rss_discovery", domain="example.test", max_pages=5).err
    )
    assert len({hit.url for hit in web.hits if hit.status == 200}) <= 6


def test_huge_downloads_are_dropped_early_and_a_big_podcast_is_not(project, web):
    sent = Counter()

    def stream(name, first, rest):
        for chunk in itertools.chain([first], itertools.repeat(rest * 2**16, 2**11)):
            sent[name] += len(chunk)
            yield chunk

    bomb = gzip.compress(b"<html>" + b" " * 30 * 2**20, 1)
    podcast = rss("Podcast", [f"https://example.test/{'x' * 2000}{n}" for n in range(6000)])
    pages = {
        "/": links("/video", "/endless", "/bomb", "/podcast", "/announced"),
        "/video": Reply(stream("video", b"\0\0\0\x18ftypmp42", b"\0"), content_type=None),
        "/endless": Reply(stream("page", b"<html>", b"x")),
        "/announced": Reply(stream("announced", b"<", b"x"), headers={"Content-Length": 2**31}),
        "/bomb": Reply(bomb, headers={"Content-Encoding": "gzip"}),
        "/podcast": podcast,
    }
    site(web, HOME, pages)
    project.crawl("rss_discovery", domain="example.test")
    assert found(project)["/podcast"]["entry_count"] == 6000
    assert max(sent.values()) < 30 * 2**20
    assert project.count("pages", state="skipped", reason={"$regex": "too large|neither"}) == 4


def test_many_domains_in_a_file_some_dead_moved_or_blocking(project, web, tmp_path):
    for host in ("xn--fsqu00a.test", "new.test", "www.only-www.test", "port.test:8443"):
        site(web, f"https://{host}", {"/": declare("/x"), "/x": rss(host)})
    site(web, "http://plain.test", {"/": "<p>x", "/blog/": declare("x"), "/blog/x": rss("plain")})
    web.plain.add("plain.test")
    web.page("https://old.test/", redirect("https://new.test/", 301))
    web.sites["blocking.test"] = lambda hit: Reply(status=429)
    file = tmp_path / "domains.txt"
    file.write_text(
        "我的网站\n例子.test\n\n# gone?\ndead.test\nOld.test\nonly-www.test，port.test:8443\n"
        "https://plain.test/blog/  # a blog\nblocking.test\n",
        "utf-16",
    )
    run = project.crawl("rss_discovery", domains=file)
    assert sorted(project.db.feeds.distinct("domain")) == [
        "old.test", "only-www.test", "plain.test", "port.test:8443", "xn--fsqu00a.test",
    ]  # fmt: skip
    assert set(project.db.pages.distinct("label", {"state": "failed"})) == {
        "dead.test",
        "blocking.test",
    }
    assert "old.test redirects to new.test" in run.err
    [report] = [line for line in run.err.splitlines() if "Could not be read" in line]
    assert "dead.test" in report
    assert "blocking.test" in report


def test_a_network_that_goes_down_fails_no_domain(project, web):
    for number in range(3):
        blogs.wordpress(web, f"blog{number}.test")
    down = []
    web.faults.append(lambda hit: down and Reply(status=0))
    run = project.start_crawl(
        "rss_discovery",
        domain="blog0.test,blog1.test,blog2.test",
        HOST_RATE=10,
        RETRY_DELAY=1,
        BACKOFF_STEP=1,
    )
    wait_for(lambda: len(web.hits) > 20)
    down.append(True)
    wait_for(lambda: "The network is down" in run.err)
    down.clear()
    run.finish()
    assert (project.count("feeds"), project.count("pages", state="failed")) == (15, 0)


def test_a_public_page_never_leads_to_a_private_address_but_a_named_one_may_be(project, web):
    inside = f"127.0.0.1:{web.add_proxy().port}"
    port = inside.partition(":")[2]
    spellings = [inside, f"localhost:{port}", f"2130706434:{port}", f"[::ffff:127.0.0.1]:{port}"]
    site(web, f"http://{inside}", {"/": declare("/x"), "/x": rss("private")})
    home = "".join(declare(f"http://{host}/x") for host in spellings) + declare("/away")
    site(web, HOME, {"/": home, "/away": redirect(f"http://{inside}/y")})
    project.crawl("rss_discovery", domain="example.test")
    assert {hit.host for hit in web.hits} == {"example.test"}
    assert project.count("pages", reason="a private address") == 5

    project.env |= {"http_proxy": None, "https_proxy": None}
    project.crawl("rss_discovery", domain=f"http://{inside}")
    assert list(found(project)) == [f"http://{inside}/x"]


@pytest.mark.parametrize("arguments", [{}, {"domain": "not a domain"}, {"domain": "ftp://a.test"}])
def test_a_bad_domain_is_one_line(project, arguments):
    [line] = project.crawl("rss_discovery", status=2, **arguments).text.splitlines()
    assert "domain" in line
