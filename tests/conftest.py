import shutil
import uuid

import pytest
from hypothesis import settings

from albumcrawl.engine import servers as services
from tests.fresh import fresh  # noqa: F401
from tests.harness import ROOT, Project
from tests.web import Web

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def servers_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("servers")
    yield home
    for name in services.SERVERS:
        services.stop(name, home)


@pytest.fixture(scope="session")
def servers(servers_home):
    """A real mongod and redis-server, got the way a first crawl gets them."""
    return {s.setting: services.start(name, servers_home) for name, s in services.SERVERS.items()}


@pytest.fixture
def web():
    with Web() as web:
        yield web


@pytest.fixture
def project(servers, web, tmp_path):
    """Runs `scrapy` commands against `web`, with an empty database and an empty Redis."""
    own = {"MONGO_DATABASE": f"test_{uuid.uuid4().hex[:12]}", "ALBUMCRAWL_HOME": tmp_path / "home"}
    project = Project(servers | web.env | own)
    project.redis.flushall()
    database = project.db.name
    yield project
    project.close()
    with Project(servers | own).db.client as client:
        client.drop_database(database)


@pytest.fixture
def checkout(tmp_path):
    """A copy of the project, for tests that build it or add to it."""
    leave_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "venv")
    return shutil.copytree(ROOT, tmp_path / "checkout", ignore=leave_out)


def pytest_collection_modifyitems(items):
    for item in items:
        if not {"servers_home", "checkout", "web"} & set(item.fixturenames):
            item.add_marker("no_server")
