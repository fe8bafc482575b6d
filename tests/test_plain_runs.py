"""How a plain spider's next run goes on from one that closed itself, was stopped or was killed."""

import json
import signal

import pytest

from tests.fresh import CHAIN, tree
from tests.harness import wait_for
from tests.web import Reply


def read(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def stop_at(run, web, requests, how=signal.SIGKILL):
    wait_for(lambda: len(web.fetched()) >= requests)
    run.send_signal(how)
    run.wait()
    return run


DAILY = """
from scrapy.exceptions import CloseSpider

class Plain(scrapy.Spider):
    name = "plain"
    start_urls = ["https://a.test/list/0"]

    def parse(self, response):
        yield from response.follow_all(css="a.story", callback=self.story)
        for number in map(int, response.css("li::text").getall()):
            if number <= int(response.css("b::text").get()):
                raise CloseSpider("yesterday")
            yield {"number": number}
        yield from response.follow_all(css="a.next")

    def story(self, response):
        if response.url.endswith("/3"):
            raise CloseSpider("an old story")
        yield {"url": response.url}
"""


def publish(web, newest, stories=()):
    """Pages of five numbers, of which seven are new. The second page has the stories."""
    for page in range(5):
        rows = "".join(f"<li>{newest - 5 * page - n}</li>" for n in range(5))
        links = "".join(f'<a class="story" href="{url}">s</a>' for url in stories if page == 1)
        after = f'<a class="next" href="/list/{page + 1}">next</a>'
        web.page(f"https://a.test/list/{page}", f"<b>{newest - 7}</b>{rows}{links}{after}")


def test_a_daily_spider_gives_each_days_items(project, web, fresh, tmp_path):
    fresh(DAILY)
    for newest in (107, 114, 121):
        publish(web, newest)
        project.crawl("plain", "-O", tmp_path / "day.jl")
        assert len(read(tmp_path / "day.jl")) == 7
    assert project.count("plain") == 21


def test_the_page_that_closes_the_spider_still_gets_its_files(project, web, fresh, tmp_path):
    publish(web, 107)
    tree(web, 200)
    code = DAILY.replace('{"number": number}', '{"file_urls": [f"https://a.test/{number}"]}')
    files = {"scrapy.pipelines.files.FilesPipeline": 1}
    fresh(code, ITEM_PIPELINES=files, FILES_STORE=str(tmp_path / "files"))
    project.crawl("plain", HOST_RATE=20)
    assert project.count("plain", files={"$size": 1}) == 7


def test_what_a_closing_spider_left_is_fetched_and_does_not_end_the_next_run(project, web, fresh):
    tree(web, 20)
    fresh(DAILY, CONCURRENT_REQUESTS_PER_DOMAIN=1)
    publish(web, 107, [f"/{n}" for n in range(20)])
    project.crawl("plain")
    assert project.count("plain") == 7
    publish(web, 114)
    web.hits.clear()
    project.crawl("plain")
    assert web.fetched()[0].path == "/list/0"
    assert project.count("plain") == 7 + 19 + 7


@pytest.mark.parametrize("at_once", [1, 6])
def test_pages_come_in_scrapys_order(project, web, fresh, at_once):
    tree(web, 30)
    orders, pace = [], {"DOWNLOAD_DELAY": 0.06, "DOWNLOAD_DELAY_JITTER": 0}
    for addon in (False, True):
        fresh(CHAIN, addon, CONCURRENT_REQUESTS=at_once, CONCURRENT_REQUESTS_PER_DOMAIN=1, **pace)
        project.crawl("plain", HOST_RATE=None)
        orders.append([hit.path for hit in web.fetched()])
        web.hits.clear()
    assert orders[0] == orders[1]


def test_a_limit_of_scrapys_resumes(project, web, fresh):
    tree(web, 15)
    fresh(CHAIN, CONCURRENT_REQUESTS=1)
    project.crawl("plain", "-s", "CLOSESPIDER_ITEMCOUNT=4")
    assert 4 <= project.count("plain") <= 5
    project.crawl("plain")
    assert project.count("plain") == len(web.fetched()) == 15


COUNTING = """
class Plain(scrapy.Spider):
    name = "plain"
    start_urls = ["https://a.test/0"]
    page = 0

    def parse(self, response):
        yield {"url": response.url}
        self.page += 1
        if self.page < 30:
            yield scrapy.Request(f"https://a.test/{self.page}")
"""


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "Ctrl-C"])
def test_a_spider_that_counts_its_pages_starts_over(project, web, fresh, how):
    tree(web, 30)
    fresh(COUNTING)
    first = stop_at(project.start_crawl("plain"), web, 11, how)
    assert first.err.count("changes its attribute 'page'") == 1
    assert "Starting over" in project.crawl("plain").err
    assert project.count("plain") == 30


def test_a_user_can_have_a_changing_spider_resumed(project, web, fresh):
    tree(web, 60)
    fresh(CHAIN + "        self.last = response.url\n", CONCURRENT_REQUESTS=1, FRONTIER_RESUME=True)
    assert "attribute" not in stop_at(project.start_crawl("plain"), web, 10, signal.SIGINT).err
    project.crawl("plain")
    assert project.count("plain") == len(web.fetched()) == 60


def test_a_spider_with_a_job_directory_resumes_with_its_state(project, web, fresh, tmp_path):
    tree(web, 30)
    code = COUNTING.replace("self.page += 1", "page = self.state['n'] = self.state.get('n', 0) + 1")
    fresh(code.replace("self.page", "page"), JOBDIR=str(tmp_path / "job"))
    stop_at(project.start_crawl("plain"), web, 11, signal.SIGINT)
    project.crawl("plain")
    assert project.count("plain") == len(web.fetched()) == 30


def test_a_changed_spider_does_not_go_on_with_a_lost_frontier(project, web, fresh):
    tree(web, 30)
    fresh(COUNTING, DOWNLOAD_DELAY=0.05)
    run = project.start_crawl("plain", HOST_RATE=None)
    wait_for(lambda: len(web.fetched()) > 5)
    project.redis.flushall()
    assert "Run the same command to start over" in run.finish(1).err
    project.crawl("plain")
    assert project.count("plain") == 30


def test_a_feed_that_is_written_anew_is_whole_after_a_kill(project, web, fresh, tmp_path):
    tree(web, 60)
    fresh(CHAIN, CONCURRENT_REQUESTS=1)
    run = project.start_crawl("plain", "-O", tmp_path / "all.jl")
    wait_for(lambda: project.count("pages"))
    stop_at(run, web, 0)
    project.crawl("plain", "-O", tmp_path / "all.jl")
    assert len(read(tmp_path / "all.jl")) == 60


SHARING = """
class Plain(scrapy.Spider):
    name = "plain"
    start_urls = [f"https://a.test/{n}" for n in range(20)]

    def parse(self, response):
        item = {"url": response.url, "parts": []}
        for n in range(3):
            yield scrapy.Request(f"{response.url}?part={n}", self.part, meta={"item": item})

    def part(self, response):
        item = response.meta["item"]
        item["parts"] = sorted([*item["parts"], response.url])
        if len(item["parts"]) == 3:
            yield item
"""


@pytest.fixture
def any_page(web):
    web.sites["a.test"] = lambda hit: Reply("<h1>page</h1>", delay=0.1)


def test_after_a_kill_only_the_parents_of_kept_requests_are_fetched_again(
    project, web, fresh, any_page
):
    fresh(SHARING, CONCURRENT_REQUESTS=2)
    run = project.start_crawl("plain")
    wait_for(lambda: project.count("plain") >= 8)
    stored = project.count("plain")
    wait_for(lambda: project.count("plain") > stored)  # so the batch before is acknowledged too
    stop_at(run, web, 0)
    web.hits.clear()
    project.crawl("plain")
    assert project.count("plain", parts={"$size": 3}) == project.count("plain") == 20
    assert len(web.fetched()) < 60


def test_a_live_worker_makes_up_for_the_kept_requests_of_a_dead_one(project, web, fresh, any_page):
    fresh(SHARING, CONCURRENT_REQUESTS=2, FRONTIER_LEASE_SECONDS=2)
    runs = [project.start_crawl("plain") for _ in range(2)]
    wait_for(lambda: project.count("runs") == 2)
    stop_at(runs[0], web, len(web.fetched()) + 12)
    runs[1].finish()
    assert project.count("plain", parts={"$size": 3}) == project.count("plain") == 20


def test_kept_requests_outlast_a_wiped_redis(project, web, fresh, any_page):
    fresh(SHARING, CONCURRENT_REQUESTS=4)
    run = project.start_crawl("plain")
    wait_for(lambda: len(web.fetched()) > 15)
    project.redis.flushall()
    run.finish()
    assert len(project.db.plain.distinct("url", {"parts": {"$size": 3}})) == 20


def test_an_item_that_only_one_request_has_travels_through_redis(project, web, fresh, any_page):
    alone = SHARING.replace(
        'meta={"item": item}', 'meta={"item": {"parts": [response.url, str(n)]}}'
    )
    fresh(alone.replace("range(20)", "range(1)"), CONCURRENT_REQUESTS=1)
    project.crawl("plain", "-s", "CLOSESPIDER_PAGECOUNT=2")
    project.crawl("plain")
    assert (project.count("plain"), len(web.fetched())) == (3, 4)


def test_a_pushed_line_whose_request_is_kept_survives_a_kill(project, web, fresh):
    tree(web, 3)
    code = """
    from scrapy_redis.spiders import RedisSpider

    class Pushed(RedisSpider):
        name = "pushed"

        def make_request_from_data(self, data):
            return scrapy.Request(data.decode(), lambda response: {"url": response.url})
    """
    fresh(code, MAX_IDLE_TIME_BEFORE_CLOSE=1)
    project.redis.lpush("pushed:start_urls", "https://a.test/0", "https://a.test/1")
    web.faults.append(lambda hit: hit.path != "/robots.txt" and Reply(delay=30))
    stop_at(project.start_crawl("pushed"), web, 1)
    web.faults.clear()
    project.crawl("pushed")
    assert project.count("pushed") == 2
    web.hits.clear()
    project.crawl("pushed")
    assert not web.fetched()
