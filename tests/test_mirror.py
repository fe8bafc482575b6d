"""CONDA_CHANNEL: where the private servers come from."""

import asyncio
import base64
import io
import json
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from albumcrawl.engine.servers import conda
from tests.harness import Project


class Private(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] != f"Basic {base64.b64encode(b'me:s3/cr@t').decode()}":
            self.send_response(401)
            return self.end_headers()
        return super().send_head()

    def log_message(self, *args):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The host and path of a channel with one package, behind a password."""
    folder = tmp_path / "conda-forge/noarch"
    folder.mkdir(parents=True)
    index = {"name": "tool", "version": "1.0", "build": "0", "build_number": 0, "subdir": "noarch"}
    paths = {"paths_version": 1, "paths": [{"_path": "bin/tool", "path_type": "hardlink"}]}
    with tarfile.open(folder / "tool-1.0-0.tar.bz2", "w:bz2") as package:
        for name, value in {
            "info/index.json": index,
            "info/paths.json": paths,
            "bin/tool": 1,
        }.items():
            member, content = tarfile.TarInfo(name), json.dumps(value).encode()
            member.size = len(content)
            package.addfile(member, io.BytesIO(content))
    (folder / "repodata.json").write_text(json.dumps({"packages": {"tool-1.0-0.tar.bz2": index}}))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Private, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"127.0.0.1:{server.server_port}/conda-forge"
        server.shutdown()


def test_a_mirror_is_used_beside_a_running_loop_and_its_password_is_not_kept(mirror, capfd):
    async def crawl():
        channel = f"http://me:s3%2Fcr@t@{mirror}/"
        return await asyncio.to_thread(conda.install, "tool", "1", "", channel)

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        prefix = runner.run(crawl())
    assert (prefix / "bin/tool").read_text() == "1"
    [record] = prefix.glob("conda-meta/*.json")
    assert "cr@t" not in record.read_text() + capfd.readouterr().err


@pytest.mark.parametrize(
    ("channel", "status"),
    [("http://me:s3cret@{}", 1), ("http://{}/t/s3cret/conda-forge", 1), ("me:s3cret@{}", 2)],
)
def test_a_failed_install_names_the_setting_and_no_secret(mirror, tmp_path, channel, status):
    project = Project({"ALBUMCRAWL_HOME": tmp_path / "home", "no_proxy": "127.0.0.1"})
    run = project.run("services", "start", CONDA_CHANNEL=channel.format(mirror), status=status)
    assert "CONDA_CHANNEL" in run.err.splitlines()[-1]
    assert "s3cret" not in run.text
