"""Where a plain spider's items go in MongoDB, and what stays as Scrapy has it."""

import json

import pytest

from tests.fresh import CHAIN, tree
from tests.harness import wait_for
from tests.web import Reply

ECHO = """
import json

class Plain(scrapy.Spider):
    name = "plain"
    start_urls = [f"https://a.test/{n}" for n in range(20)]

    def parse(self, response):
        yield from json.loads(response.text)
"""


def serve(web, items_of):
    def page(hit):
        return hit.path[1:].isdigit() and Reply(json.dumps(items_of(int(hit.path[1:]))))

    web.sites["a.test"] = page


def test_items_that_share_a_url_keep_apart_and_do_not_double(project, web, fresh):
    fresh(ECHO)
    for price in (1, 2):
        serve(
            web, lambda n, price=price: [{"url": f"https://b.test/{n % 5}", "n": n, "price": price}]
        )
        project.crawl("plain")
        assert sorted(project.db.plain.distinct("n", {"price": price})) == list(range(20))
        assert project.count("plain") == 20


def test_an_item_stays_one_record_wherever_it_is_listed_and_loses_its_absent_fields(
    project, web, fresh
):
    fresh(ECHO)
    serve(web, lambda n: [{"url": f"https://b.test/{n // 2}", "sale": True, "note": "new"}])
    project.crawl("plain")
    project.db.plain.update_many({}, {"$set": {"mine": "added by hand"}})
    serve(web, lambda n: [{"url": f"https://b.test/{9 - n}", "note": None}] * (n < 10))
    project.crawl("plain")
    assert (
        project.count("plain") == project.count("plain", sale={"$exists": False}, note=None) == 10
    )
    assert project.count("plain", mine="added by hand") == 10
    assert len(web.fetched()) == 40


def test_a_page_that_is_fetched_twice_replaces_its_own_item(project, web, fresh):
    serve(web, lambda n: [{"url": f"https://b.test/{n}", "at": len(web.hits)}])
    stall = """
class Stall:
    async def process_item(self, item):
        if item["url"].endswith("/7") and not os.path.exists("go"):
            await asyncio.sleep(60)
        return item
"""
    pair = ECHO.replace(
        "json.loads(response.text)", "[*json.loads(response.text), {'url': response.url}]"
    )
    stall = stall.replace('.endswith("/7")', ' == "https://a.test/7"')
    fresh(f"import asyncio, os\n{pair}{stall}", ITEM_PIPELINES={"mine.spiders.own.Stall": 1})
    run = project.start_crawl("plain")
    wait_for(lambda: project.count("plain") == 39)
    run.kill()
    run.wait()
    (project.cwd / "go").touch()
    project.crawl("plain")
    assert (len(web.fetched("/7")), project.count("plain")) == (2, 40)


@pytest.mark.parametrize(
    "value", ["'x' * 17 * 2**20", "2**70", "json.loads('[' * 300 + ']' * 300)"]
)
def test_an_item_that_mongodb_cannot_hold_reaches_the_feeds(project, web, fresh, tmp_path, value):
    tree(web, 3)
    odd = f'{{"url": response.url, "odd": {value} if response.url.endswith("1") else None}}'
    fresh("import json\n" + CHAIN.replace('{"url": response.url}', odd), LOG_LEVEL="INFO")
    project.crawl("plain", "-o", tmp_path / "items.jl")
    assert len((tmp_path / "items.jl").read_text().splitlines()) == 3
    assert project.count("plain") == 2
    row = project.db.pages.find_one({"state": "failed"})
    assert row["url"] == "https://a.test/1" and "MongoDB refused an item" in row["reason"]


def test_the_last_pipeline_may_return_none(project, web, fresh):
    tree(web, 5)
    last = "\nclass Last:\n    def process_item(self, item):\n        item['seen'] = True\n"
    fresh(CHAIN + last, ITEM_PIPELINES={"mine.spiders.own.Last": 300})
    project.crawl("plain")
    assert project.count("plain", seen=True) == project.count("pages", state="done") == 5


def test_a_project_with_an_item_processor_of_its_own(project, web, fresh):
    tree(web, 5)
    processor = """
class Processor:
    async def open_spider_async(self): pass
    async def close_spider_async(self): pass
    async def process_item_async(self, item): return item | {"processed": True}
"""
    fresh(CHAIN + processor, ITEM_PROCESSOR="mine.spiders.own.Processor")
    project.crawl("plain")
    assert project.count("plain", processed=True) == project.count("pages", state="done") == 5


OWN_PIPELINE = """
import pymongo

class MongoPipeline:
    def __init__(self, settings):
        self.db = pymongo.MongoClient(settings["MONGO_URI"])[settings["MONGO_DATABASE"]]

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler.settings)

    def process_item(self, item):
        for name in ("plain", "pages"):
            self.db[name].insert_one(dict(item))
        return item
"""


def test_a_projects_own_database_gets_none_of_our_records_in_its_collections(project, web, fresh):
    tree(web, 5)
    own = {name: project.env[name] for name in ("MONGO_URI", "MONGO_DATABASE")}
    pipelines = {"mine.spiders.own.MongoPipeline": 300}
    fresh(
        CHAIN + OWN_PIPELINE, ITEM_PIPELINES=pipelines, COMMANDS_MODULE="albumcrawl.commands", **own
    )
    for runs in (1, 2):
        assert "'albumcrawl.plain'" in project.crawl("plain").err
        assert [project.count(name) for name in ("plain", "pages")] == [5 * runs] * 2
    assert {name.partition(".")[0] for name in project.db.list_collection_names()} == {
        *("albumcrawl", "plain", "pages")
    }
    assert project.status()["done"] == 5
    project.run("export", "plain", "items.jsonl")
    assert len((project.cwd / "items.jsonl").read_text().splitlines()) == 5


@pytest.mark.parametrize(
    ("spider", "theirs", "ours"),
    [
        ("plain", "plain", "plain_items"),
        ("plain", "runs", "albumcrawl.plain"),
        ("pages", "x", "pages_items"),
    ],
)
def test_a_collection_that_is_taken_is_left_alone(project, web, fresh, spider, theirs, ours):
    tree(web, 5)
    fresh(CHAIN.replace('"plain"', repr(spider)))
    project.db[theirs].insert_one({"_id": "https://a.test/0"})
    for _ in range(2):
        assert repr(ours) in project.crawl(spider).err
    assert list(project.db[theirs].find()) == [{"_id": "https://a.test/0"}]
    assert project.count(ours) == 5


def test_scrapys_defaults_stay(project, web, tmp_path):
    tree(web, 3)
    web.page("https://a.test/robots.txt", "User-agent: *\nDisallow: /")
    web.page("https://a.test/2", status=500)
    (tmp_path / "one.py").write_text(f"import scrapy\n{CHAIN}")
    project.cwd, keys = tmp_path, tmp_path / "keys"
    project.run(
        "runspider", "one.py", "-s", 'ADDONS={"albumcrawl.addon.Addon": 1}', SSLKEYLOGFILE=keys
    )
    assert "/robots.txt" not in {hit.path for hit in web.hits}
    assert (project.count("plain"), len(web.fetched("/2"))) == (2, 3)
    assert "CLIENT_" in keys.read_text()


def test_a_robots_file_that_keeps_failing_forbids_nothing_as_in_scrapy(project, web, fresh):
    tree(web, 7)
    web.page("https://a.test/robots.txt", status=500)
    fresh(CHAIN)
    project.crawl("plain")
    assert project.count("plain") == 7


def test_every_start_page_is_asked_for_though_the_first_ones_are_refused(project, web, fresh):
    serve(web, lambda n: [{"n": n}])
    web.faults.append(
        lambda hit: hit.path[1:].isdigit() and int(hit.path[1:]) < 15 and Reply(status=403)
    )
    fresh(ECHO, CONCURRENT_REQUESTS_PER_DOMAIN=1)
    project.crawl("plain")
    assert project.count("plain") == 5


def test_a_control_reaches_no_code_of_the_spiders(project, web, fresh):
    tree(web, 1)
    web.page("https://a.test/0", '<a href="/gone">gone</a>')
    counting = """
class Counting:
    def process_spider_input(self, response):
        print("input", response.url)
"""
    fresh(CHAIN + counting, SPIDER_MIDDLEWARES={"mine.spiders.own.Counting": 1})
    run = project.crawl("plain")
    assert len(web.fetched("/0")) > 1
    assert run.out.splitlines() == ["input https://a.test/0", "input https://a.test/gone"]
