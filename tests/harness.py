"""Runs the real `scrapy` command against real servers and the practice web."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import textwrap
import time
from functools import cached_property
from pathlib import Path

import pymongo
import pytest
import redis

from albumcrawl.config import Config

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
#: Waits are short in tests, unless a test says otherwise.
QUICK = {"HOST_RATE": 0, "BACKOFF_STEP": 0.2, "RETRY_DELAY": 0.1}


def shared(path):
    """A file or folder of real pages, or a skipped test where they are absent."""
    if not (SHARED / path).exists():
        pytest.skip(f"the saved pages in ../shared/{path} are absent")
    return SHARED / path


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def clean_environment():
    """This process's environment without the developer's own albumcrawl and proxy settings."""
    return {
        name: value
        for name, value in os.environ.items()
        if name not in (*Config.model_fields, "PYTHONDONTWRITEBYTECODE")
        and not name.lower().endswith("_proxy")
    }


class Run(subprocess.Popen):
    """A process whose output can be read while it runs."""

    def __init__(self, command, env, cwd, stdin=""):
        self._files = [tempfile.TemporaryFile() for _ in range(2)]  # noqa: SIM115
        out, err = self._files
        super().__init__(command, env=env, cwd=cwd, stdin=subprocess.PIPE, stdout=out, stderr=err)
        self.stdin.write(stdin.encode())
        self.stdin.close()

    def _read(self, number):
        return os.pread(self._files[number].fileno(), 1 << 26, 0).decode(errors="replace")

    out = property(lambda self: self._read(0))
    err = property(lambda self: self._read(1))
    text = property(lambda self: self.err + self.out)

    def finish(self, status=0, seconds=150):
        """Wait for the end, and check the exit status and that no traceback was printed."""
        try:
            self.wait(seconds)
        except subprocess.TimeoutExpired:
            pytest.fail(f"still running after {seconds} s:\n{self.text[-4000:]}")
        assert self.returncode == status, self.text[-4000:]
        assert "Traceback" not in self.text, self.text[-4000:]
        return self


class Project:
    """A user's checkout, with a database of its own. Keyword arguments are the environment."""

    def __init__(self, env):
        self.env = clean_environment() | QUICK | env
        self.cwd = ROOT
        self.runs = []

    def start(self, *args, stdin="", **env):
        env = {name: str(value) for name, value in (self.env | env).items() if value is not None}
        command = [sys.executable, "-m", "scrapy.cmdline", *map(str, args)]
        self.runs.append(Run(command, env, self.cwd, stdin))
        return self.runs[-1]

    def run(self, *args, status=0, **env):
        return self.start(*args, **env).finish(status)

    def start_crawl(self, spider, *options, **arguments):
        """Lower-case keywords are spider arguments, upper-case ones settings."""
        env = {name: arguments.pop(name) for name in list(arguments) if name.isupper()}
        pairs = [word for name, value in arguments.items() for word in ("-a", f"{name}={value}")]
        return self.start("crawl", spider, *pairs, *options, **env)

    def crawl(self, spider, *options, status=0, **arguments):
        return self.start_crawl(spider, *options, **arguments).finish(status)

    def status(self, status=0):
        """What `scrapy status --json` says of the one crawl that has run."""
        [crawl] = json.loads(self.run("status", "--json", status=status).out)["crawls"]
        return crawl

    def count(self, collection, **query):
        return self.db[collection].count_documents(query)

    def add_spider(self, folder, code):
        """Make the spiders in `code` known. Returns the options that `crawl` needs for them."""
        (folder / "extra_spiders.py").write_text(textwrap.dedent(code))
        self.env["PYTHONPATH"] = folder
        return "-s", "SPIDER_MODULES=extra_spiders"

    @cached_property
    def db(self):
        client = pymongo.MongoClient(self.env["MONGO_URI"], tz_aware=True)
        return client[self.env["MONGO_DATABASE"]]

    @cached_property
    def redis(self):
        return redis.Redis.from_url(self.env["REDIS_URL"])

    def close(self):
        for run in self.runs:
            run.kill()
            run.wait()
        if "db" in vars(self):
            self.db.client.close()
