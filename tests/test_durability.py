"""Three things that keep a page from being lost, each shown without any race."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from scrapy.settings import Settings

from albumcrawl.config import Config
from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.crawl.stores import Stores
from albumcrawl.engine.frontier.lease import Ack
from albumcrawl.engine.frontier.member import Pace
from albumcrawl.engine.page import Page
from albumcrawl.engine.pages.holdings import Outbox
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.run.exchange import Exchange
from albumcrawl.engine.storage import records
from albumcrawl.engine.storage.ledger import Outcome
from albumcrawl.errors import Fatal
from albumcrawl.spider import FrontierSpider, Rerun

LINK = Page("https://a.test/its-link")


@pytest.fixture
def exchange(project):
    config = Config(**{n: project.env[n] for n in ("MONGO_URI", "REDIS_URL", "MONGO_DATABASE")})
    spider = type("Own", (FrontierSpider,), {"name": "own"})()
    policy = Policy.of(SimpleNamespace(spider=spider))
    crawl = Crawl(Stores(config, Settings()), "own", "own")
    exchange = Exchange(crawl, policy, SimpleNamespace(config=config, pace=Pace()))
    exchange.join(starting=True, after=None)
    crawl.queue([Page("https://a.test/")])
    yield exchange
    exchange.leave()


def outbox(links=(), acks=()):
    box = Outbox()
    box.links, box.acks = list(links), list(acks)
    return box


def test_a_page_is_not_acknowledged_while_its_links_cannot_be_queued(project, exchange):
    [lease] = exchange.member.take(1, {}, 1).leases
    project.redis.config_set("maxmemory", 1)  # a full Redis takes acknowledgements, but no links
    try:
        with pytest.raises(Fatal):
            exchange.send(outbox([LINK], [(Ack(lease), [LINK])]))
    finally:
        project.redis.config_set("maxmemory", 0)
    assert exchange.crawl.frontier.overview().leased == 1


def test_links_that_redis_has_lost_are_sent_again_with_the_acknowledgement(project, exchange):
    [lease] = exchange.member.take(1, {}, 1).leases
    older_copy = {key: project.redis.dump(key) for key in project.redis.scan_iter()}
    exchange.send(outbox([LINK]))
    exchange.member.take(0, {}, 1)
    project.redis.flushall()
    for key, value in older_copy.items():
        project.redis.restore(key, 0, value)
    exchange.send(outbox(acks=[(Ack(lease), [LINK])]))
    assert [page.url for page in exchange.crawl.frontier.pending_pages()] == [LINK.url]


def test_mongodb_is_asked_to_journal_each_item_before_it_answers(project, exchange):
    project.db.command("profile", 2)
    now = datetime.now(UTC)
    records.save(exchange.crawl.store, [records.Write("things", 1, {}, now)], now)
    insert = project.db["system.profile"].find_one({"command.insert": "things"})
    assert insert["command"]["writeConcern"]["j"] is True


@pytest.mark.parametrize("is_finished", [False, True])
def test_a_page_whose_worker_died_just_after_its_row_outlasts_a_wipe(
    project, exchange, is_finished
):
    crawl, page = exchange.crawl, Page("https://a.test/file", meta={"once": True})
    crawl.queue([page])
    crawl.ledger.write(
        rows := [crawl.ledger.row(page, Outcome(status=200, items=1), datetime.now(UTC))]
    )
    if is_finished:
        crawl.once.settle(rows)
    project.redis.flushall()
    crawl.begin_pass(Rerun.ALWAYS, blank=True, stored_links=None)
    assert [each.url for each in crawl.frontier.pending_pages()] == [page.url] * (not is_finished)
