"""Telling feeds from other files."""

import csv
from datetime import UTC, datetime

import pytest

from albumcrawl import traps
from albumcrawl.parsers import feeds
from tests.harness import shared
from tests.web.blogs import atom, rss


def parse(text, url="https://example.test/feed"):
    return feeds.parse(text.encode() if isinstance(text, str) else text, "", url)


def test_every_saved_file_is_judged_rightly():
    with shared("feeds/index.tsv").open() as index:
        for row in csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE):
            found = parse(shared(f"feeds/{row['file']}").read_bytes())
            expected = (row["format"], row["title"]) if row["is_feed"] == "1" else None
            assert (found and (found.format, found.title or "")) == expected, row["file"]


@pytest.mark.parametrize(
    "body",
    [
        rss("新闻").replace("?>", ' encoding="gb2312"?>').encode("gbk"),
        rss("新闻").encode("utf-16"),
        rss("新闻").encode("utf-16-be"),
        "<br />\n<b>Warning</b>: x in <b>a.php</b><br />\n" + rss("新闻"),
        rss("新闻")[:-10],
        atom("新闻"),
        '{"version": "https://jsonfeed.org/version/1.1", "title": "新闻", "items": [{"id": "1"}]}',
    ],
)
def test_feeds_in_any_encoding_and_state(body):
    assert (parse(body).title, parse(body).entry_count) == ("新闻", 1)


@pytest.mark.parametrize(
    "body",
    [
        "",
        '{"id": 7}',
        '{"a":' * 100_000,
        f"<html><body><pre>{rss('x')}</pre>",
        "<urlset><url><loc>https://example.test/</loc></url></urlset>",
        '<opml><body><outline xmlUrl="https://example.test/feed"/></body></opml>',
        '<entry xmlns="http://www.w3.org/2005/Atom"><title>x</title></entry>',
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/>',
    ],
    ids=range(8),
)
def test_other_files_are_no_feeds(body):
    assert parse(body) is None


def test_entities_read_no_file_and_do_not_expand(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("t0ken")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    doctype = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{secret.as_uri()}"><!ENTITY e0 "ha">{laughs}]>'
    title = parse(rss("&x;&e9;").replace("?>", f"?>{doctype}")).title
    assert len(title) < 20
    assert "t0ken" not in title


def test_a_long_feed_has_all_its_entries_counted():
    found = parse(rss("Podcast", [f"https://example.test/{n}" for n in range(3000)]))
    assert (found.entry_count, found.last_entry) == (3000, datetime(2024, 6, 3, 8, tzinfo=UTC))


def test_urls_of_one_shape_are_grouped():
    shapes = [
        "/cal?month=1",
        "/cal?month=2",
        "/cal/2020/1/",
        "/cal/2021/2/",
        "/tag/a/b",
        "/tag/c/d",
    ]
    assert len({traps.shape(f"https://a.test{path}") for path in shapes}) == 3
