"""The private names of Scrapy's that engine/internals.py and engine/downloader.py rely on."""

import inspect

import pymongo
import pytest
from scrapy import cmdline
from scrapy.commands import BaseRunSpiderCommand
from scrapy.core.downloader import Downloader
from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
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
    (Downloader, "download_async(self._enqueue_request, request)"),
    (Downloader, "key, slot = self._get_slot(request)"),
    (Downloader, "await self._download(slot, request)"),
    (DownloaderMiddlewareManager, "self._mw_methods_requiring_spider"),
    (DownloaderMiddlewareManager, 'in self.methods["process_request"]'),
    (DownloaderMiddlewareManager, 'in self.methods["process_response"]'),
    (Scraper, "await self.handle_spider_output_async(output, request, result)"),
    (Scraper, "async def _process_spidermw_output_async("),
    (BaseRedirectMiddleware, "def _redirect_request_using_get("),
    (BaseRedirectMiddleware, "def _redirect("),
    (BaseRunSpiderCommand, "def _create_crawler("),
]


@pytest.mark.parametrize(("owner", "code"), RELIED_ON, ids=[code for _, code in RELIED_ON])
def test_scrapy_still_has(owner, code):
    assert code in inspect.getsource(owner)


def test_pymongo_still_has_the_interval_that_commands_shorten():
    assert "common.MIN_HEARTBEAT_INTERVAL" in inspect.getsource(pymongo.MongoClient)
