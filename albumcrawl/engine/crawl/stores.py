"""Finds MongoDB and Redis: those that the settings name, or else private ones."""

import inspect
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from albumcrawl.config import Config
from albumcrawl.engine.storage.store import Store

if TYPE_CHECKING:
    from albumcrawl.engine.frontier.connection import Server


class Stores:
    """Each is started and connected to when it is first used, which blocks.

    A server that is configured is never replaced by a private one.
    """

    def __init__(self, config: Config, settings: BaseSettings) -> None:
        self.config, self._settings = config, settings

    def _private(self, name: str) -> str:
        from albumcrawl.engine import servers  # only needed with no server of the user's

        return servers.start(name, self.config.ALBUMCRAWL_HOME, self.config.CONDA_CHANNEL)

    @cached_property
    def mongo_uri(self) -> str:
        return self.config.MONGO_URI or self._private("mongodb")

    @cached_property
    def redis_url(self) -> str | None:
        """None if scrapy-redis's other settings say where it is."""
        from albumcrawl.engine.frontier import connection  # most commands need no Redis

        if self.config.REDIS_URL or connection.is_scrapy_redis_project(self._settings):
            return self.config.REDIS_URL
        return self._private("redis")

    @cached_property
    def store(self) -> Store:
        return Store.connect(self.mongo_uri, self.config.MONGO_DATABASE, self.is_projects_database)

    @cached_property
    def is_projects_database(self) -> bool:
        """Whether a pipeline of the project's may read MONGO_DATABASE, as in Scrapy's manual."""
        places = self._settings.getdict("ITEM_PIPELINES")
        pipelines = [name for name, place in places.items() if place is not None]
        is_named = "MONGO_DATABASE" in self.config.model_fields_set
        return is_named and any(map(_speaks_of_mongodb, pipelines))

    @cached_property
    def server(self) -> "Server":
        from albumcrawl.engine.frontier import connection

        return connection.connect(self._settings, self.redis_url)


def _speaks_of_mongodb(pipeline: Any) -> bool:
    with suppress(Exception):  # Scrapy reports a pipeline that cannot be loaded
        classes = inspect.getmro(load_object(pipeline))[:-1]
        return any("mongo" in inspect.getsource(each).lower() for each in classes)
    return False
