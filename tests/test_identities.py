"""Proxies and cookies."""

import base64
import json
import time

import pytest

from albumcrawl.errors import BadInput
from albumcrawl.parsers.cookies import read_cookies
from albumcrawl.parsers.proxies import proxy_url
from tests.harness import wait_for
from tests.test_backoff import assert_whole
from tests.web import Reply
from tests.web.douban import HOST, Douban, url


def everything_stored(project):
    return str([list(project.db[name].find()) for name in project.db.list_collection_names()])


def test_a_blocked_or_dead_proxy_cools_down_and_the_others_carry_on(project, web, tmp_path):
    Douban(web, 60)
    good, blocked, dead = (web.add_proxy() for _ in range(3))
    dead.stop()
    web.faults.append(lambda hit: hit.port == blocked.port and Reply(status=403))
    file = tmp_path / "proxies.txt"
    file.write_text(f"{dead.url}\n127.0.0.1:{blocked.port}\n127.0.0.1:{good.port}:me:s3cr@t\n")
    run = project.crawl(
        "douban_albums", "-L", "DEBUG", start=url(0), PROXY_FILE=file, BACKOFF_STEP=500
    )
    assert_whole(project, 60)
    assert {hit.port for hit in web.hits} == {good.port, blocked.port}
    assert sum(hit.port == blocked.port for hit in web.hits) < 10
    login = base64.b64encode(b"me:s3cr@t").decode()
    assert web.hits[-1].headers["proxy-authorization"] == f"Basic {login}"
    assert "s3cr" not in run.text + everything_stored(project) + project.run("proxies", "list").out


def test_with_every_proxy_dead_the_crawl_waits_even_if_redis_is_wiped(project, web):
    Douban(web, 60)
    first, second = web.add_proxy(), web.add_proxy()
    project.run("proxies", "add", first.url)
    run = project.start_crawl("douban_albums", start=url(0), HOST_RATE=20, BACKOFF_STEP=60)
    wait_for(lambda: len(web.hits) > 5)
    first.stop()
    wait_for(lambda: "is down" in run.err)
    assert f"127.0.0.1:{first.port}" in [pause["proxy"] for pause in project.status()["paused"]]
    run.terminate()
    run.finish()

    project.redis.flushall()
    run = project.start_crawl("douban_albums", start=url(0))
    wait_for(lambda: "pool is empty" in run.err)
    time.sleep(0.5)
    project.run("proxies", "add", second.url)
    run.finish()
    assert project.count("albums") == 60
    assert {hit.port for hit in web.hits} == {first.port, second.port}


def test_each_identity_keeps_its_jar_and_browser_until_a_block(project, web):
    site, proxies = Douban(web, 30), [web.add_proxy(), web.add_proxy()]
    project.run("proxies", "add", *(proxy.url for proxy in proxies))

    def hand_out_cookies(hit):
        if hit.url == url(3) and len(web.fetched(url(3))) == 1:
            return Reply(status=403)
        reply = site(hit) or Reply(status=404)
        if "cookie" not in hit.headers:
            reply.headers["Set-Cookie"] = f"bid={hit.port}-{len(web.hits)}; Path=/"
        return reply

    web.sites[HOST] = hand_out_cookies
    options = ("-s", "CONCURRENT_REQUESTS=1")
    project.crawl("douban_albums", *options, start=url(0), COOKIES_ENABLED=True, HOST_RATE=20)
    sent = {
        (h.port, h.headers["cookie"], h.headers["user-agent"])
        for h in web.hits
        if "cookie" in h.headers
    }
    assert len(sent) == 3  # one for each proxy, and one more after the block
    assert all(cookie.startswith(f"bid={port}-") for port, cookie, _ in sent)


def test_exported_cookies_go_only_to_their_domain_and_into_no_record(project, web, tmp_path):
    Douban(web, 3)
    file = tmp_path / "cookies.txt"
    file.write_text(
        "#HttpOnly_.douban.com\tTRUE\t/\tTRUE\t0\tdbcl2\tt0ken\n"
        "douban.com\tFALSE\t/\tFALSE\t0\thost_only\t1\n"
        ".example.com\tTRUE\t/\tFALSE\t0\tother\t1\n"
    )
    run = project.crawl("douban_albums", "-L", "DEBUG", start=url(0), COOKIES_FILE=file)
    assert {hit.headers["cookie"] for hit in web.hits} == {"dbcl2=t0ken"}
    assert "t0ken" not in run.text + everything_stored(project)


def test_a_cookie_file_may_be_json_and_its_mistakes_do_not_quote_it(tmp_path):
    file = tmp_path / "cookies.json"
    file.write_text(json.dumps([{"name": "a", "value": "1", "domain": ".x.cn"}]), "utf-8-sig")
    assert [(c.name, c.value, c.domain) for c in read_cookies(file)] == [("a", "1", ".x.cn")]
    file.write_text("dbcl2=t0ken")
    with pytest.raises(BadInput, match="line 1") as error:
        read_cookies(file)
    assert "t0ken" not in str(error.value)


def test_a_cookie_may_lack_an_expiry_and_a_file_that_has_expired_says_so(tmp_path):
    file = tmp_path / "cookies.txt"
    for line in (".x.cn\tTRUE\t/\tTRUE\t\ta\t1", ".x.cn TRUE / TRUE a 1"):
        file.write_text(line)
        assert [(c.name, c.value, c.expires) for c in read_cookies(file)] == [("a", "1", None)]
    file.write_text(".x.cn\tTRUE\t/\tTRUE\t1500000000\ta\t1")
    with pytest.raises(BadInput, match=r"COOKIES_FILE.*expired"):
        read_cookies(file)


def test_an_expiry_that_a_spreadsheet_respelled_is_never_taken_for_a_cookies_name(tmp_path):
    file = tmp_path / "cookies.txt"
    file.write_text(".x.cn\tTRUE\t/\tTRUE\t4.1E+09\ta\t1")
    assert [(c.name, c.value, c.expires) for c in read_cookies(file)] == [("a", "1", 4_100_000_000)]
    file.write_text(".x.cn\tTRUE\t/\tTRUE\t4,100,000,000\ta\t1")
    with pytest.raises(BadInput, match="line 1"):
        read_cookies(file)


@pytest.mark.parametrize("text", ["socks5://127.0.0.1:1080", "127.0.0.1", "me:pw@127.0.0.1:99999"])
def test_a_proxy_that_cannot_be_used_is_refused(text):
    with pytest.raises(BadInput, match="not an HTTP proxy"):
        proxy_url(text, "This")
