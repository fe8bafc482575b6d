"""The feed parser's rules. Whole files are in cases/feeds and cases/links."""

import csv
from datetime import UTC, datetime

import pytest

from albumcrawl.errors import Skipped
from albumcrawl.parsers import feeds, links
from albumcrawl.spiders.common import traps
from tests.harness import shared
from tests.web import blogs
from tests.web.blogs import rss, rss_of


def parse(text, whole=False):
    return feeds.parse(
        text.encode() if isinstance(text, str) else text, "", "https://example.test/feed", whole
    )


def test_every_saved_file_is_judged_rightly():
    with shared("feeds/index.tsv").open() as index:
        for row in csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE):
            found = parse(shared(f"feeds/{row['file']}").read_bytes())
            expected = (row["format"], row["title"]) if row["is_feed"] == "1" else None
            assert (found and (found.format, found.title or "")) == expected, row["file"]


def test_every_saved_feed_gives_all_its_entries():
    with shared("feeds/index.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE))
    for row in (row for row in rows if row["is_feed"] == "1"):
        entries = parse(shared(f"feeds/{row['file']}").read_bytes(), whole=True).entries
        assert len(entries) == int(row["entry_count"]), row["file"]
        assert all(entry.url or entry.content for entry in entries), row["file"]


def test_json_nested_past_all_reason_is_no_feed():
    assert parse('{"a":' * 100_000) is None


@pytest.mark.parametrize(
    ("written", "title", "utc"),
    [
        ("Tue, 05 Mar 2024 15:20:00", "新闻", "07:20"),
        ("Tue, 05 Mar 2024 15:20:00 GMT+8", "新闻", "07:20"),
        ("Tue, 05 Mar 2024 15:20:00 CST", "新闻", "07:20"),
        ("星期二, 05 三月 2024 15:20:00", "新闻", "07:20"),
        ("2024-03-05 15:20:00", "新闻", "07:20"),
        ("1709623200", "新闻", "07:20"),
        ("Tue, 05 Mar 2024 15:20:00 CST", "News", "21:20"),
        ("Tue, 05 Mar 24 15:20:00 -0100", "News", "16:20"),
    ],
)
def test_a_time_is_chinas_unless_the_feed_says_otherwise(written, title, utc):
    [entry] = parse(rss_of([{"pubDate": written}], title)).entries
    assert entry.published == datetime.fromisoformat(f"2024-03-05T{utc}Z")


@pytest.mark.parametrize(
    ("title", "is_comments"),
    {
        "青溪商业评论": False,
        "青溪的评论": True,
        "青溪 » 评论": True,
        "Comments on: x": True,
    }.items(),
)
def test_a_review_is_no_feed_of_comments(title, is_comments):
    assert feeds.describe(parse(rss(title)), "https://a.test/feed")["is_comments"] == is_comments


def test_every_link_of_a_page_is_read():
    page = links.in_page(blogs.links(*(f"/{n}" for n in range(12_000))), "https://a.test/")
    assert len(page.links) == 12_000


def test_entities_read_no_file_and_do_not_expand(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("t0ken")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    doctype = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{secret.as_uri()}"><!ENTITY e0 "ha">{laughs}]>'
    title = parse(rss("&x;&e9;").replace("?>", f"?>{doctype}")).title
    assert len(title) < 20
    assert "t0ken" not in title


def test_a_long_feed_has_all_its_entries_counted():
    podcast = rss("Podcast", [f"https://example.test/{n}" for n in range(1000)])
    found = feeds.describe(parse(podcast), "https://a.test/feed")
    assert (found["entry_count"], found["last_entry"]) == (
        1000,
        datetime(2024, 6, 3, 8, tzinfo=UTC),
    )
    assert len(parse(podcast, whole=True).entries) == 1000
    with pytest.raises(Skipped, match="20,000 entries"):
        parse(rss_of([{}] * 20_001), whole=True)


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
