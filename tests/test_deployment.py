"""scrapyd, installed packages, and the container files."""

import importlib.util
import json
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from tests.harness import ROOT, Run, clean_environment, free_port, wait_for
from tests.web import chat
from tests.web.blogs import Blog
from tests.web.douban import Douban, url

BIN = Path(sys.executable).parent


def run(*command, cwd, env=None):
    done = subprocess.run(
        command, cwd=cwd, env=clean_environment() | (env or {}), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def data_files(names):
    return {name for name in names if name.endswith((".lua", ".yaml", ".css", ".tmpl"))}


def assert_has_package_data(archive):
    ours = (str(path.relative_to(ROOT)) for path in (ROOT / "albumcrawl").rglob("*"))
    assert data_files(zipfile.ZipFile(archive).namelist()) == data_files(ours)


def test_deploy_schedule_cancel_resume_and_repeat(project, web, checkout, tmp_path):
    Douban(web, 150)
    port, home = free_port(), tmp_path / "scrapyd"
    home.mkdir()
    (home / "scrapyd.conf").write_text(f"[scrapyd]\nhttp_port = {port}\npoll_interval = 0.1\n")
    env = {name: str(value) for name, value in project.env.items() if name != "REDIS_URL"}
    project.runs.append(Run([BIN / "scrapyd"], env, home))

    def api(name, *pairs, **fields):
        data = urlencode([("project", "albumcrawl"), *pairs, *fields.items()])
        address = f"http://127.0.0.1:{port}/{name}.json"
        request = (f"{address}?{data}",) if name.startswith("list") else (address, data.encode())
        with (
            suppress(OSError),
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(*request) as reply,
        ):
            return json.load(reply)

    def log_at_end(job):
        wait_for(lambda: job in [done["id"] for done in api("listjobs")["finished"]])
        return next(home.rglob(f"{job}.log")).read_text()

    wait_for(lambda: api("listprojects"))
    config = checkout / "scrapy.cfg"
    config.write_text(config.read_text().replace("6800", str(port)))
    run(BIN / "scrapyd-deploy", cwd=checkout)
    assert_has_package_data(next(home.rglob("*.egg")))

    redis = ("setting", f"REDIS_URL={project.env['REDIS_URL']}")
    job = api("schedule", redis, ("setting", "HOST_RATE=10"), spider="douban_albums", start=url(0))
    wait_for(lambda: project.count("albums") > 3)
    api("cancel", job=job["jobid"])
    assert "pending" in log_at_end(job["jobid"])
    log = log_at_end(api("schedule", redis, spider="douban_albums", start=url(0))["jobid"])
    assert project.count("albums") == len(web.fetched()) == 150
    assert "Finished" in log
    assert project.env["REDIS_URL"] not in log

    blog, repeat = Blog(web, "a.test", range(2)), ("setting", "REPEAT_EVERY=1s")
    job = api("schedule", redis, repeat, spider="rss_articles", feeds=blog.feed)
    wait_for(lambda: project.count("articles") == 2)
    blog.posts = range(3)
    wait_for(lambda: project.count("articles") == 3)
    api("cancel", job=job["jobid"])
    assert "The next pass begins" in log_at_end(job["jobid"])

    robot = chat.Feishu(web)
    project.run("sources", "add", blog.feed, "--every", "1s")
    project.run("topics", "add", "新闻", "据介绍")
    job = api("schedule", redis, ("setting", f"ALERT_URL={robot.url}"), spider="watch")
    wait_for(lambda: project.count("watched", settled={"$ne": None}))
    blog.posts, blog.edit = range(4), lambda entry: entry | {"pubDate": ""}
    wait_for(lambda: blog.url(3) in robot.text)
    api("cancel", job=job["jobid"])
    assert "Sent 1 story to Feishu" in log_at_end(job["jobid"])


def test_a_wheel_and_a_git_url_install_and_run_from_any_folder(project, web, checkout, tmp_path):
    if not (uv := shutil.which("uv")):
        pytest.skip("uv is not installed")
    Douban(web, 9)
    run(uv, "build", "--wheel", "--out-dir", tmp_path, cwd=checkout)
    assert_has_package_data(wheel := next(tmp_path.glob("*.whl")))
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.test")
    for step in (["init"], ["add", "."], ["commit", "-m", "test"]):
        run(*git, *step, cwd=checkout)
    for number, source in enumerate([wheel, f"git+{checkout.as_uri()}"], 1):
        venv = tmp_path / f"venv{number}"
        run(uv, "venv", "--python", sys.executable, venv, cwd=tmp_path)
        run(uv, "pip", "install", "--python", venv, source, cwd=tmp_path)
        env = {name: str(value) for name, value in project.env.items()}
        run(venv / "bin/albumcrawl", "crawl", "douban_albums", "-a", "limit=3", cwd="/", env=env)
        assert project.count("albums") == 3 * number


def test_compose_has_passwords_and_only_loopback_ports():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    for name in ("mongodb", "redis", "scrapyd"):
        assert all(port.startswith("127.0.0.1:") for port in services[name]["ports"])
        assert "_PASSWORD:?" in str(services[name])
    assert not {"ports", "container_name"} & services["worker"].keys()
    assert services["watch"]["command"] == "albumcrawl crawl watch"
    assert {"noeviction", "--appendonly"} <= set(services["redis"]["command"])
    for line in (ROOT / "Dockerfile").read_text().splitlines():
        if line.startswith("COPY"):
            assert all((ROOT / source).exists() for source in line.split()[1:-1])


@pytest.mark.extras
@pytest.mark.usefixtures("servers_home")  # it starts servers of its own
@pytest.mark.parametrize("third", range(3))
def test_every_part_of_the_benchmark_runs(third):
    if not importlib.util.find_spec("crawlee"):
        pytest.skip("the dependency group `benchmark` is not installed")
    from benchmarks.__main__ import PARTS

    parts = [name for name in PARTS if name != "soak"][third::3]
    printed = run(sys.executable, "-m", "benchmarks", "--quick", *parts, cwd=ROOT)
    assert all("|" in table for table in printed.split("## ")[1:])
    assert printed.count("## ") == len(parts)
    assert "speed" not in parts or "Against stock" in printed
