"""Crawls against nginx and tinyproxy on loopback. A server of our own shares our assumptions."""

import shutil
import signal
import socket
import subprocess

import pytest
import trustme

from tests.harness import free_port, wait_for
from tests.web import blogs, news

COUNT = 40
NGINX = """
daemon off; user {user}; pid {root}/nginx.pid; error_log {root}/error.log;
events {{}}
http {{
  access_log {root}/access.log; default_type "text/html; charset=utf-8";
  client_body_temp_path {root}; proxy_temp_path {root}; fastcgi_temp_path {root};
  uwsgi_temp_path {root}; scgi_temp_path {root};
  limit_req_zone all zone=one:1m rate=20r/s; limit_req_status 429;
  server {{
    listen 127.0.0.1:{port} ssl; root {root}/site;
    ssl_certificate {root}/{chain}.pem; ssl_certificate_key {root}/key.pem;
    keepalive_timeout 100ms; keepalive_requests 5; gzip on; gzip_types *;
    {extra}
  }}
}}
"""


class Daemon:
    def __init__(self, program, port, *arguments):
        if not (path := shutil.which(program) or shutil.which(program, path="/usr/sbin")):
            pytest.skip(f"{program} is not installed")
        self.command, self.port, self.process = [path, *map(str, arguments)], port, None

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        wait_for(self._is_listening, 10)

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()


@pytest.fixture
def nginx(project, tmp_path):
    """Starts a blog on https, whose certificate comes from an intermediate authority."""
    authority, port = trustme.CA(), free_port()
    certificate = authority.create_child_ca().issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "leaf.pem")
    for pem in certificate.cert_chain_pems:
        pem.write_to_path(tmp_path / "whole.pem", append=True)
    (site := tmp_path / "site").mkdir()
    (site / "index.html").write_text(blogs.links(*(f"/{n}.html" for n in range(COUNT))))
    for number in range(COUNT):
        title, paragraphs = blogs.post(number)
        (site / f"{number}.html").write_text(news.article_page(title, "</p><p>".join(paragraphs)))
    project.env |= {"http_proxy": None, "https_proxy": None, "SSL_CERT_FILE": tmp_path / "ca.pem"}
    server = Daemon("nginx", port, "-c", tmp_path / "nginx.conf", "-e", tmp_path / "error.log")
    server.url, server.log = f"https://127.0.0.1:{port}/", tmp_path / "access.log"

    def start(extra="", chain="whole"):
        values = {"root": tmp_path, "port": port, "user": tmp_path.owner()}
        (tmp_path / "nginx.conf").write_text(NGINX.format(**values, extra=extra, chain=chain))
        server.start()
        return server

    yield start
    server.stop()


def test_short_keep_alive_gzip_and_a_rate_limit_cost_no_page_and_a_304_no_link(project, nginx):
    server = nginx("limit_req zone=one burst=8 nodelay;")
    assert "HTTP 429" in project.crawl("site", start=server.url, limit=COUNT - 5).err
    project.redis.flushall()
    project.crawl("site", start=server.url, HOST_RATE=15)
    assert project.count("articles") == COUNT
    assert project.count("pages", state="failed") == 0
    assert '"GET / HTTP/1.1" 304' in server.log.read_text()


def test_a_reload_and_a_restart_in_mid_crawl_cost_no_page(project, nginx):
    server = nginx()
    run = project.start_crawl("site", start=server.url, HOST_RATE=15)
    wait_for(lambda: server.log.read_text().count("\n") > 8)
    server.process.send_signal(signal.SIGHUP)
    wait_for(lambda: server.log.read_text().count("\n") > 16)
    server.stop()
    wait_for(lambda: "Pausing" in run.err)
    server.start()
    run.finish()
    assert project.count("articles") == COUNT


def test_a_missing_intermediate_certificate_is_named_with_the_setting_that_helps(project, nginx):
    run = project.crawl("site", start=nginx(chain="leaf").url, status=1, FIRST_ANSWER_SECONDS=1)
    assert "intermediate" in run.err
    assert "SSL_CERT_FILE" in run.err


def test_tls_1_0_is_named_with_the_setting_that_then_reads_the_site(project, nginx):
    server = nginx("ssl_protocols TLSv1; ssl_ciphers DEFAULT:@SECLEVEL=0;")
    run = project.crawl("site", start=server.url, status=1, FIRST_ANSWER_SECONDS=1)
    assert "DOWNLOAD_TLS_MIN_VERSION=TLSv1.0" in run.err
    project.crawl("site", "-s", "DOWNLOAD_TLS_MIN_VERSION=TLSv1.0", start=server.url)
    assert project.count("articles") == COUNT


def test_a_proxy_with_a_password_that_restarts_in_mid_crawl(project, nginx, tmp_path):
    server, port = nginx(), free_port()
    config = f"Port {port}\nListen 127.0.0.1\nTimeout 1\nBasicAuth me hunter2\nLogLevel Critical\n"
    (tmp_path / "tinyproxy.conf").write_text(config)
    proxy = Daemon("tinyproxy", port, "-d", "-c", tmp_path / "tinyproxy.conf")
    (file := tmp_path / "proxies.txt").write_text(f"me:hunter2@127.0.0.1:{port}")
    proxy.start()
    try:
        run = project.start_crawl(
            "site", "-L", "DEBUG", start=server.url, HOST_RATE=15, PROXY_FILE=file
        )
        wait_for(lambda: server.log.read_text().count("\n") > 10)
        proxy.stop()
        wait_for(lambda: "is down" in run.err)
        proxy.start()
        assert "hunter2" not in run.finish().text
    finally:
        proxy.stop()
    assert project.count("articles") == COUNT
