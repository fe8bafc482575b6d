"""What plain spiders and their projects do, and the add-on must not change."""

import json
import signal

from tests.harness import wait_for
from tests.test_addon import tree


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
        yield {"url": response.url}
"""


def publish(web, newest, yesterdays, stories=()):
    for page in range(10):
        rows = "".join(f"<li>{newest - 5 * page - n}</li>" for n in range(5))
        links = "".join(f'<a class="story" href="{url}">s</a>' for url in stories if page == 1)
        after = f'<a class="next" href="/list/{page + 1}">next</a>'
        web.page(f"https://a.test/list/{page}", f"<b>{yesterdays}</b>{rows}{links}{after}")


def test_a_daily_spider_gives_each_days_items(project, web, fresh, tmp_path):
    fresh(DAILY)
    for newest in (107, 114, 121):
        publish(web, newest, newest - 7)
        project.crawl("plain", "-O", tmp_path / "day.jl")
        assert len(read(tmp_path / "day.jl")) == 7
    assert project.count("plain") == 21


def test_what_a_closing_spider_left_is_fetched_and_does_not_end_the_next_run(project, web, fresh):
    tree(web, 30)
    fresh(DAILY, CONCURRENT_REQUESTS_PER_DOMAIN=1)
    stories = [f"https://a.test/{n}" for n in range(20)]
    web.page("https://a.test/old", "<b>1</b><li>0</li>")
    fresh(DAILY.replace("callback=self.story", "callback=self.story) or ((yield),"[:19]))
    publish(web, 107, 100, stories)
    project.crawl("plain")
    assert project.count("plain", url={"$in": stories}) < 20
    publish(web, 114, 107)
    before = len(web.fetched())
    project.crawl("plain")
    assert web.fetched()[before].path == "/list/0"
    assert project.count("plain", url={"$in": stories}) == 20
    assert project.count("plain", number={"$gt": 0}) == 14
