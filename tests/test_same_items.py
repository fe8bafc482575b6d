"""Generated spiders give the same items with the add-on as under stock Scrapy.

To try more of them, set SPIDER_SEEDS to a range such as 0-200.
"""

import json
import os
import random

import pytest

from tests import idioms
from tests.harness import wait_for

FIRST, LAST = map(int, os.environ.get("SPIDER_SEEDS", f"0-{idioms.SEEDS_FOR_ALL - 1}").split("-"))
OURS = dict.fromkeys(["_id", "first_seen", "last_seen"], False)


def lines(items):
    return sorted(json.dumps(item, sort_keys=True) for item in items)


def exported(file):
    return lines(map(json.loads, file.read_text().splitlines()))


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_run_after_run_and_after_a_kill(project, web, tmp_path, seed):
    idioms.add_site(web)
    (tmp_path / "made.py").write_text(idioms.spider(seed))
    project.cwd = tmp_path

    def start(name):
        addon = "-s", 'ADDONS={"albumcrawl.addon.Addon": 100}'
        return project.start("runspider", "made.py", "-o", name, *addon * (name != "stock.jl"))

    def items(name):
        run = start(name)
        assert run.wait(90) == 0, run.err[-3000:]
        return exported(tmp_path / name)

    expected, requests = items("stock.jl"), len(web.fetched())
    assert expected

    killed = start("killed.jl")
    due = requests + random.Random(seed).randint(1, max(1, requests - 2))
    wait_for(lambda: len(web.fetched()) >= due or killed.poll() is not None)
    killed.kill()
    killed.wait()
    assert set(items("killed.jl")) == set(expected)
    assert set(lines(project.db.made.find({}, OURS))) == set(expected)

    assert items("again.jl") == expected
    assert set(lines(project.db.made.find({}, OURS))) == set(expected)
    assert project.count("made") <= len(expected)
