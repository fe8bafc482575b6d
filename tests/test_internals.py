"""The private names and ways of Scrapy's that the engine and the commands rely on."""

import inspect

import pymongo
import pytest
from scrapy import cmdline
from scrapy.commands import BaseRunSpiderCommand
from scrapy.core.downloader import Downloader
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http import TextResponse

RELIED_ON = [
    (cmdline, "def _run_command(cmd"),
    (Crawler.crawl_async, "**kwargs"),
    (ExecutionEngine, "self._slot.nextcall.schedule()"),
    (ExecutionEngine, "self._slot.closing"),
    (Downloader, "self._delay"),
    (TextResponse, "self._cached_selector = "),
    (TextResponse, "self._cached_ubody = "),
    (CookiesMiddleware, "def _process_cookies("),
    (BaseRunSpiderCommand, "def _create_crawler("),
]


@pytest.mark.parametrize(("owner", "code"), RELIED_ON, ids=[code for _, code in RELIED_ON])
def test_scrapy_still_has(owner, code):
    assert code in inspect.getsource(owner)


def test_pymongo_still_has_the_interval_that_commands_shorten():
    assert "common.MIN_HEARTBEAT_INTERVAL" in inspect.getsource(pymongo.MongoClient)
