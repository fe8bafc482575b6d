"""Answers with sloppy headers are read at least as stock Scrapy reads them."""

import json
import sys
import textwrap

import pytest

from tests.harness import Run
from tests.web import Reply, blogs, news

SLOPPY = {
    "space-in-name": b"X Powered By: ASP",
    "space-after-name": b"X-Powered-By : ASP",
    "no-colon": b"Powered by ASP",
    "no-name": b": ASP",
    "control-in-name": b"X-\x01Powered: ASP",
    "control-in-value": b"X-Powered-By: A\x01SP",
    "nul-in-value": b"X-Powered-By: A\x00SP",
    "gbk-name": "服务器: ASP".encode("gbk"),
    "folded": b"X-Powered-By: A\r\n SP",
    "nine-kb": b"X-Long: " + b"x" * 9000,
    "two-lengths": b"Content-Length: %(length)d",
}
BROKEN = {
    "bad-status": b"HTTP/1.1 OK\r\nContent-Length: %(length)d",
    "bad-length": b"HTTP/1.1 200 OK\r\nContent-Length: many",
}
SPIDER = """
import scrapy

class Own(scrapy.Spider):
    name = "own"
    custom_settings = {"RETRY_TIMES": 1, "DOWNLOAD_DELAY": 0, "ROBOTSTXT_OBEY": False}

    async def start(self):
        for url in self.urls.split(","):
            yield scrapy.Request(url)

    def parse(self, response):
        yield {"url": response.url, "title": response.css("h1::text").get()}
"""


def raw(head, title):
    body = news.article_page(title).encode()
    return Reply(body, head=head % {b"length": len(body)} if b"%" in head else head)


def sloppy(line, title):
    usual = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n"
    return raw(usual + line + b"\r\nContent-Length: %(length)d", title)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_we_read_every_page_that_stock_scrapy_reads(project, web, tmp_path, scheme):
    replies = {name: sloppy(line, name) for name, line in SLOPPY.items()}
    replies |= {name: raw(head, name) for name, head in BROKEN.items()}
    for name, reply in replies.items():
        web.page(f"{scheme}://{name}.test/", reply)
    urls = "urls=" + ",".join(web.pages)
    (tmp_path / "own.py").write_text(SPIDER)
    project.run("runspider", tmp_path / "own.py", "-a", urls)
    project.cwd = tmp_path
    project.start("runspider", "own.py", "-a", urls, "-o", "stock.jsonl").wait(60)
    lines = (tmp_path / "stock.jsonl").read_text().splitlines()
    stock, ours = {json.loads(line)["title"] for line in lines}, project.db.own.distinct("title")
    assert {"no-colon", "control-in-value", "nine-kb"} <= stock <= set(ours)
    assert {
        row["url"].split("/")[2][:-5] for row in project.db.pages.find({"state": "failed"})
    } >= BROKEN.keys()


def test_a_whole_sloppy_site_is_crawled_with_its_guards_on(project, web):
    site = blogs.Blog(web, "a.test", range(5))
    web.page("https://a.test/", blogs.rows({site.url(n): blogs.post(n)[0] for n in range(6)}))
    web.page(site.url(5), b"\0" * 5000)
    for reply in web.pages.values():
        reply.headers["X-Powered-By"] = "ASP\r\nand no colon"
    project.crawl("site", start="a.test")
    assert project.count("articles") == 5
    assert project.count("pages", reason="neither a page nor a feed") == 1


def test_a_sloppy_servers_name_cannot_turn_private_on_its_second_lookup(project, web, tmp_path):
    """The name is public for aiohttp and for our check, and private for whoever asks after."""
    port = web.proxy.port
    code = f"""
    import socket
    import scrapy
    from scrapy.crawler import AsyncCrawlerProcess
    from albumcrawl.engine.pages.visit import Trip
    from albumcrawl.utils import urls

    real, asked = socket.getaddrinfo, []

    def lookup(host, *args, **options):
        if host == "moving.test":
            asked.append(host)
            host = "127.0.0.1" if len(asked) <= 2 else "127.0.0.2"
        return real(host, *args, **options)

    socket.getaddrinfo = lookup
    urls.is_private = lambda host: host == "127.0.0.2"

    class Own(scrapy.Spider):
        name = "own"

        async def start(self):
            for _ in range(2):
                meta = {{"albumcrawl": Trip()}}
                request = scrapy.Request("http://moving.test:{port}/", meta=meta)
                try:
                    print((await self.crawler.engine.download_async(request)).ip_address)
                except Exception as error:
                    print(error)
            return
            yield

    addon = {{"ADDONS": {{"albumcrawl.addon.Addon": 100}}, "FRONTIER_ENABLED": False}}
    process = AsyncCrawlerProcess(addon | {{"ROBOTSTXT_OBEY": False, "HTTPPROXY_ENABLED": False}})
    process.crawl(Own)
    process.start()
    """
    web.page(f"http://moving.test:{port}/", sloppy(SLOPPY["no-colon"], "x"))
    env = {name: str(value) for name, value in project.env.items()}
    run = Run([sys.executable, "-c", textwrap.dedent(code)], env, tmp_path).finish()
    assert run.out.splitlines() == ["127.0.0.1", "a private address"]
