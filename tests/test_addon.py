"""The add-on in a fresh `scrapy startproject`."""

import json
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.fresh import CHAIN, tree
from tests.harness import Run, wait_for
from tests.web import Reply, blogs, redirect


def test_plain_spiders_give_the_same_items_with_and_without_it(project, web, fresh, tmp_path):
    tree(web, 7)
    sitemap = "".join(f"<url><loc>https://a.test/{n}</loc></url>" for n in (1, 2))
    web.page("https://a.test/sitemap.xml", f"<urlset>{sitemap}</urlset>", content_type="text/xml")
    web.page("https://a.test/login", '<form method="post" action="/in"><input name="t" value="7">')
    web.page("https://a.test/in", status=302, headers={"Location": "/me", "Set-Cookie": "u=1"})
    web.page("https://a.test/file.bin", b"\0data")
    web.page("https://a.test/moved", redirect("/3"))
    web.faults.append(lambda hit: hit.path == "/me" and Reply(hit.headers.get("cookie", "nobody")))
    code = """
    from itemloaders.processors import TakeFirst
    from scrapy.linkextractors import LinkExtractor
    from scrapy.loader import ItemLoader
    from scrapy.spiders import CrawlSpider, Rule, SitemapSpider

    class Page(scrapy.Item):
        heading = scrapy.Field(output_processor=TakeFirst())

    class Rules(CrawlSpider):
        name = "rules"
        start_urls = ["https://a.test/0"]
        rules = [Rule(LinkExtractor(), "load", follow=True)]

        def load(self, response):
            loader = ItemLoader(Page(), response=response)
            loader.add_css("heading", "h1::text")
            return loader.load_item()

    class Map(SitemapSpider):
        name = "map"
        sitemap_urls = ["https://a.test/sitemap.xml"]

        def parse(self, response):
            yield {"url": response.url, "depth": response.meta["depth"]}

    class Member(scrapy.Spider):
        name = "member"
        custom_settings = {"ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1}}

        async def start(self):
            yield {"from": "start"}
            yield scrapy.Request("https://a.test/login")
            yield scrapy.Request("https://a.test/gone", errback=self.lost)
            yield scrapy.Request("https://a.test/moved", self.moved, cb_kwargs={"m": {1: "x"}})

        def parse(self, response):
            yield scrapy.FormRequest.from_response(response, callback=self.inside)

        def inside(self, response):
            yield {"cookie": response.text, "file_urls": ["https://a.test/file.bin"]}

        def moved(self, response, m):
            yield {"via": response.meta["redirect_urls"], "m": repr(m)}

        async def lost(self, failure):
            yield {"status": failure.value.response.status}
    """
    found = {}
    for addon in (False, True):
        fresh(code, addon, FILES_STORE=str(tmp_path / f"files{addon}"))
        files = {name: tmp_path / f"{name}{addon}.jsonl" for name in ("rules", "map", "member")}
        for run in [project.start_crawl(name, "-o", file) for name, file in files.items()]:
            assert run.wait(90) == 0
            assert "Traceback" not in run.err or not addon  # Scrapy tries to fetch a suffix list
            assert "changes its attribute" not in run.err
        found[addon] = {name: sorted(file.read_text().splitlines()) for name, file in files.items()}
    assert found[True] == found[False]
    assert [len(lines) for lines in found[True].values()] == [6, 2, 4]
    assert project.count("member", cookie="u=1", files={"$size": 1}) == 1


def test_a_fresh_project_loses_nothing_to_a_kill_or_a_block(project, web, fresh):
    tree(web, 150)
    fresh(CHAIN)
    run = project.start_crawl("plain")
    wait_for(lambda: len(web.hits) > 40)
    run.kill()
    run.wait()
    start = len(web.hits) + 20
    web.faults.append(lambda hit: start < len(web.hits) < start + 15 and Reply(status=403))
    project.crawl("plain")
    assert project.count("plain") == 150
    assert {hit.headers["user-agent"].partition("/")[0] for hit in web.hits} == {"Scrapy"}


@pytest.mark.parametrize("status", [403, 429])
def test_a_block_before_anything_is_stored_loses_no_page(project, web, fresh, status):
    tree(web, 40)
    late = """
class Late:
    async def process_item(self, item):
        while not os.path.exists("go"):
            await asyncio.sleep(0.02)
        return item
"""
    fresh(f"import asyncio, os\n{CHAIN}{late}", ITEM_PIPELINES={"mine.spiders.own.Late": 1})
    web.faults.append(lambda hit: len(web.hits) > 8 and Reply(status=status))
    run = project.start_crawl("plain")
    wait_for(lambda: "try 2 of" in run.err)
    assert "try 2 of 30" in run.err
    web.faults.clear()
    (project.cwd / "go").touch()
    run.finish()
    assert project.count("plain") == 40


def test_overriding_the_lists_of_components_removes_no_guard(project, web, fresh, tmp_path):
    tree(web, 7)
    web.page("https://a.test/robots.txt", "User-agent: *\nDisallow: /2")
    proxy = web.add_proxy()
    (tmp_path / "proxies.txt").write_text(proxy.url)
    own = """
    custom_settings = {
        name: {"mine.spiders.own.Part": 543}
        for name in ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS")
    }

class Part:
    def process_item(self, item):
        return item | {"url": item["url"].upper()}
"""
    fresh(CHAIN + own, COMMANDS_MODULE="albumcrawl.commands", JOBDIR=str(tmp_path / "job"))
    run = project.crawl("plain", PROXY_FILE=tmp_path / "proxies.txt")
    assert "JOBDIR only keeps" in run.err
    assert {hit.port for hit in web.hits} == {proxy.port}
    stored = [f"HTTPS://A.TEST/{n}" for n in (0, 1, 3, 4)]
    assert project.db.plain.distinct("url") == stored
    project.db.plain.drop()
    project.run("reparse", "plain")
    assert project.db.plain.distinct("url") == stored


def test_items_meta_and_settings_are_as_in_scrapy(project, web, fresh):
    tree(web, 15)
    web.page("https://a.test/teapot", status=418)
    code = """
    import datetime, decimal

    class Thing(scrapy.Item):
        name = scrapy.Field()

    class Plain(scrapy.Spider):
        name = "plain"

        async def start(self):
            meta = {"identity": "a", "private": "b", "_page": 2, "thing": Thing(name="x")}
            yield scrapy.Request("https://a.test/0", self.first, meta=meta, cookies={"k": "v"})
            yield scrapy.Request("https://a.test/teapot", meta={"handle_httpstatus_all": True})

        def first(self, response):
            kept = [response.meta[name] for name in ("identity", "private", "_page")]
            for n in range(3):
                yield {"url": response.url, "n": n, "kept": kept}
            yield {
                "thing": type(response.meta["thing"]).__name__,
                "price": decimal.Decimal("1.10"),
                "day": datetime.date(2024, 3, 5),
            }
            yield from response.follow_all(css="a")

        def parse(self, response):
            yield {"url": response.url, "status": response.status}
            yield from response.follow_all(css="a")
    """
    fresh(code, DEPTH_LIMIT=1, DEFAULT_REQUEST_HEADERS={"X-Mine": "1"})
    for _ in range(2):
        assert "Stored 7 " in project.crawl("plain").err
    assert project.count("plain") == 7
    assert project.count("plain", kept=["a", "b", 2]) == 3
    assert project.count("plain", status=418) == 1
    found = project.db.plain.find_one({"thing": "Thing"})
    assert found["price"].to_decimal() == Decimal("1.10")
    assert found["day"] == datetime(2024, 3, 5, tzinfo=UTC)
    assert (web.fetched("/0")[0].headers["cookie"], web.hits[-1].headers["x-mine"]) == ("k=v", "1")


def test_each_kind_of_error_ends_its_page_as_it_should(project, web, fresh, tmp_path):
    tree(web, 9)
    web.page("https://a.test/1", status=500)
    answers = [Reply(b"data"), Reply(status=503)]
    web.faults.append(lambda hit: hit.path == "/file" and answers.pop())
    code = """
    from scrapy.exceptions import CloseSpider

    class Faulty:
        def process_request(self, request):
            if request.url.endswith("/2"):
                raise KeyError("oops")

    class Plain(scrapy.Spider):
        name = "plain"
        start_urls = ["https://a.test/0"]
        custom_settings = {
            "DOWNLOADER_MIDDLEWARES": {Faulty: 543},
            "ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1},
        }

        def parse(self, response):
            if hasattr(self, "banned"):
                raise CloseSpider("banned")
            yield {"file_urls": ["https://a.test/file"]}
            yield scrapy.Request("https://a.test/1", errback=self.lost)
            yield scrapy.Request("https://a.test/2")

        def lost(self, failure):
            yield {"lost": failure.request.url}
    """
    fresh(code, FILES_STORE=str(tmp_path / "files"))
    project.crawl("plain", banned=1)
    assert project.db.pages.distinct("reason") == ["the spider closed (banned)"]
    run = project.start_crawl("plain")
    run.wait(90)
    assert "KeyError: 'oops'" in run.err
    assert project.db.pages.find_one({"url": "https://a.test/2"})["state"] == "failed"
    assert project.count("plain", lost="https://a.test/1") == 1
    assert project.count("plain", files={"$size": 1}) == 1


SCRIPTS = {
    "a script": """
process = AsyncCrawlerProcess(settings)
process.crawl(crawler := process.create_crawler("plain"))
process.start()
""",
    "a running loop": """
settings["TWISTED_REACTOR_ENABLED"] = False
async def main():
    runner = AsyncCrawlerRunner(settings)
    await runner.crawl(crawler := runner.create_crawler("plain"))
    return crawler
crawler = asyncio.run(main())
""",
}


@pytest.mark.parametrize("way", SCRIPTS)
def test_a_script_stores_its_items_and_learns_how_the_crawl_ended(project, web, fresh, way):
    tree(web, 5)
    fresh(CHAIN)
    script = f"""import asyncio
from scrapy.crawler import AsyncCrawlerProcess, AsyncCrawlerRunner
from scrapy.utils.project import get_project_settings
settings = get_project_settings()
{SCRIPTS[way]}
print(crawler.stats.get_value("finish_reason"), crawler.stats.get_value("albumcrawl/error"))
"""
    env = {name: str(value) for name, value in project.env.items()}
    assert Run([sys.executable, "-c", script], env, project.cwd).finish().out == "finished None\n"
    assert project.count("plain") == 5
    run = Run(
        [sys.executable, "-c", script], env | {"REDIS_URL": "redis://127.0.0.1:1"}, project.cwd
    )
    run.wait(60)
    assert "Redis is not available" in run.out


def test_runspider_and_scrapyds_version_argument(project, web, tmp_path):
    tree(web, 5)
    (tmp_path / "one.py").write_text(f"import scrapy\n{CHAIN}")
    project.run("runspider", tmp_path / "one.py", "-a", "_version=1")
    assert project.count("plain") == 5


def test_the_database_in_the_uri_is_used(project, web):
    web.page("https://a.test/", blogs.links())
    uri = project.run("services", "uri").out.strip()
    project.crawl("site", start="a.test", MONGO_URI=uri, MONGO_DATABASE=None)
    assert project.count("pages") == 1


REDIS_SPIDER = """
from scrapy_redis.spiders import RedisSpider

class Pushed(RedisSpider):
    name = "pushed"
    redis_key = "my:urls"

    def parse(self, response):
        yield {"url": response.url, "method": response.request.method, "n": response.meta.get("n")}
"""


@pytest.mark.parametrize("kind", ["list", "SET", "ZSET"])
def test_a_scrapy_redis_project_works_and_a_pushed_url_survives_a_kill(project, web, fresh, kind):
    tree(web, 3)
    fresh(
        REDIS_SPIDER,
        SCHEDULER="scrapy_redis.scheduler.Scheduler",
        DUPEFILTER_CLASS="scrapy_redis.dupefilter.RFPDupeFilter",
        ITEM_PIPELINES={"scrapy_redis.pipelines.RedisPipeline": 300},
        MAX_IDLE_TIME_BEFORE_CLOSE=1,
        **({} if kind == "list" else {f"REDIS_START_URLS_AS_{kind}": True}),
    )
    post = json.dumps({"url": "https://a.test/1", "method": "POST", "meta": {"n": 1}, "q": "x"})
    lines = ["https://a.test/0", post]
    if kind == "ZSET":
        project.redis.zadd("my:urls", dict.fromkeys(lines, 1))
    else:
        (project.redis.sadd if kind == "SET" else project.redis.lpush)("my:urls", *lines)
    web.faults.append(lambda hit: hit.path != "/robots.txt" and Reply(delay=30))
    run = project.start_crawl("pushed")
    wait_for(web.fetched)
    run.kill()
    run.wait()
    web.faults.clear()
    assert "no effect" not in project.crawl("pushed").err
    assert project.count("pushed") == project.redis.llen("pushed:items") == 2
    assert project.count("pushed", method="POST", n=1) == 1
    assert web.fetched("/1")[-1].body == b"q=x"


def test_a_redis_crawl_spider_with_redis_params_and_a_flush_on_start(project, web, fresh):
    tree(web, 5)
    code = """
    from scrapy.linkextractors import LinkExtractor
    from scrapy.spiders import Rule
    from scrapy_redis.spiders import RedisCrawlSpider

    class Pushed(RedisCrawlSpider):
        name = "pushed"
        rules = [Rule(LinkExtractor(), "load", follow=True)]

        def load(self, response):
            yield {"url": response.url}
    """
    params = {"unix_socket_path": project.env["REDIS_URL"].removeprefix("unix://")}
    fresh(code, REDIS_PARAMS=params, SCHEDULER_PERSIST=True, MAX_IDLE_TIME_BEFORE_CLOSE=1)
    for flush, fetches in ((False, 1), (False, 1), (True, 2)):
        project.redis.lpush("pushed:start_urls", "https://a.test/0")
        project.crawl("pushed", "-s", f"SCHEDULER_FLUSH_ON_START={flush}", REDIS_URL=None)
        assert (project.count("pushed"), len(web.fetched("/4"))) == (4, fetches)


def test_the_http_cache_and_autothrottle_work(project, web, fresh):
    tree(web, 4)
    throttle = {"AUTOTHROTTLE_ENABLED": True, "AUTOTHROTTLE_START_DELAY": 2}
    fresh(CHAIN, HTTPCACHE_ENABLED=True, DOWNLOAD_DELAY_JITTER=0, **throttle)
    project.crawl("plain")
    assert web.hits[-1].at - web.hits[0].at > 1.5
    project.db.plain.drop()
    project.crawl("plain")
    assert project.count("plain") == len(web.fetched()) == 4


@pytest.mark.parametrize("old_argument", ["", ", spider"])
def test_downloader_middlewares_answer_as_they_do_in_scrapy(project, web, fresh, old_argument):
    tree(web, 7)
    web.page("https://b.test/", "<h1>b</h1>")
    own = f"""
class Early:
    async def process_request(self, request{old_argument}):
        if request.url.endswith("/3"):
            return scrapy.http.HtmlResponse("https://a.test/made-up", body=b"<h1>x</h1>")

    async def process_response(self, request, response{old_argument}):
        return response.replace(url=response.url + "?early")

class Late:
    def process_request(self, request):
        if request.url.endswith("/4"):
            raise scrapy.exceptions.IgnoreRequest

    def process_response(self, request, response):
        if request.url.endswith("/5"):
            return request.replace(url="https://b.test/")
        return response
"""
    file, found = project.cwd / "items.jsonl", []
    for addon in (False, True):
        parts = {"mine.spiders.own.Early": 542, "mine.spiders.own.Late": 543}
        fresh(CHAIN + own, addon, DOWNLOADER_MIDDLEWARES=parts, ROBOTSTXT_OBEY=False)
        project.crawl("plain", "-O", file)
        found.append(sorted(json.loads(line)["url"] for line in file.read_text().splitlines()))
    paths = ["a.test/0", "a.test/1", "a.test/2", "a.test/6", "a.test/made-up", "b.test/"]
    assert found[0] == found[1] == [f"https://{path}?early" for path in paths]
