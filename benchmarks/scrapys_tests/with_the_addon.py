"""A pytest plugin that gives Scrapy's tests the add-on, and our download handler for its own."""

import os
import uuid

import pymongo
import pytest
import redis
from scrapy.settings import default_settings

from albumcrawl.engine import wiring


@pytest.fixture(autouse=True)
def addon(request, monkeypatch):
    """Each test has empty stores. As in Scrapy, a retry does not wait."""
    if hasattr(request.module, "AiohttpDownloadHandlerMixin"):
        mixin = request.module.AiohttpDownloadHandlerMixin
        handlers = dict.fromkeys(["http", "https"], wiring.handler)
        monkeypatch.setattr(mixin, "download_handler_cls", wiring.handler)
        monkeypatch.setattr(mixin, "settings_dict", {"DOWNLOAD_HANDLERS": handlers})
        # Ours can do more than the handler that these classes describe.
        monkeypatch.setattr(request.cls, "handler_supports_bindaddress_meta", True, raising=False)
        monkeypatch.setattr(request.cls, "handler_bad_header_handling", "skip-bad", raising=False)
        yield
        return
    monkeypatch.setattr(default_settings, "ADDONS", {"albumcrawl.addon.Addon": 100})
    monkeypatch.setenv("MONGO_DATABASE", database := f"scrapy_{uuid.uuid4().hex}")
    monkeypatch.setenv("RETRY_DELAY", "0")
    yield
    with pymongo.MongoClient(os.environ["MONGO_URI"]) as client:
        client.drop_database(database)
    with redis.Redis.from_url(os.environ["REDIS_URL"]) as server:
        server.flushall()
