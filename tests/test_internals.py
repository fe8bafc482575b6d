"""The private names of Scrapy's that engine/internals.py relies on."""

import inspect

import pymongo
import pytest
from scrapy import cmdline
from scrapy.commands import BaseRunSpiderCommand
from scrapy.core.downloader import Downloader
from scrapy.core.engine import ExecutionEngine
from scrapy.core.scraper import Scraper
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.downloadermiddlewares.redirect import BaseRedirectMiddleware
from scrapy.http import TextResponse

RELIED_ON = [
    (cmdline.execute, "cmd = "),
    (Crawler.crawl_async, "**kwargs"),
    (ExecutionEngine, "self._slot.nextcall.schedule()"),
    (ExecutionEngine, "self._slot.closing"),
    (TextResponse, "self._cached_selector"),
    (TextResponse, "self._cached_ubody"),
    (CookiesMiddleware, "def _process_cookies("),
    (Downloader, "self._delay"),
    (Scraper, "self.concurrent_items"),
    (BaseRedirectMiddleware, "def _redirect_request_using_get("),
    (BaseRedirectMiddleware, "def _redirect("),
    (BaseRunSpiderCommand, "def _create_crawler("),
]


@pytest.mark.parametrize(("owner", "code"), RELIED_ON, ids=[code for _, code in RELIED_ON])
def test_scrapy_still_has(owner, code):
    assert code in inspect.getsource(owner)


def test_pymongo_still_has_the_interval_that_commands_shorten():
    assert "common.MIN_HEARTBEAT_INTERVAL" in inspect.getsource(pymongo.MongoClient)
