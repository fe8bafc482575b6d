"""How `rss_articles` knows an entry again, and reads its `feeds` argument."""

import pytest

from albumcrawl.errors import BadInput
from albumcrawl.parsers import feeds
from albumcrawl.spiders.common import recognise
from albumcrawl.spiders.common.entries import Entry
from albumcrawl.spiders.rss_articles.args import FeedArgs
from tests.web.blogs import rss_of

A, B = "https://a.test/feed", "https://b.test/rss?tags=x,y"


def read(spelled, stored=()):
    """Each entry is spelled as its id, link, title and day, with - for none."""
    rows = [[part.strip("-") for part in entry.split()] for entry in spelled.split(",")]
    body = rss_of(
        {
            "guid": guid,
            "link": link and f"/{link}",
            "title": title,
            "pubDate": day and f"2024-03-{day}",
        }
        for guid, link, title, day in rows
    )
    own = {"entry_id": "", "target": None, "feed": A, "feed_id": "a", "feed_title": None}
    entries = [Entry(**e._asdict(), **own) for e in feeds.parse(body.encode(), "", A).entries]
    return [e.document() | {"_id": e.key} for e in recognise.assign_ids(entries, stored)]


@pytest.mark.parametrize(
    ("before", "after", "same_as"),
    [
        pytest.param("x a T 1", "y a T 1", [0], id="a new id"),
        pytest.param("x a T 1", "y a T 2", [0], id="a new id and time for each request"),
        pytest.param("x a T 1", "y a U 1", [0], id="a new id and an edited title"),
        pytest.param("x a T 1", "x b U 2", [0], id="only the id stays"),
        pytest.param("- a T -", "- a U -", [0], id="no id and an edited title"),
        pytest.param("- - T 1", "- - U 2, - - T 1", [None, 0], id="no id and no link"),
        pytest.param("x a T 1", "y a U 2", [None], id="a link that is used again"),
        pytest.param("x a T 1", "y b T 1", [None], id="only the title and time agree"),
        pytest.param("x a T 1, x b U 1", "x c V 1, x a T 1", [None, 0], id="one id for all"),
        pytest.param("- a T 1, - a U 1", "- a V 1, - a T 1", [None, 0], id="one link for all"),
        pytest.param("- a#1 T 1", "- a#2 T 1, - a#1 T 1", [None, 0], id="fragments"),
        pytest.param("1 a T 1, 2 b U 1", "1 c V 1, 2 a T 1", [None, 0], id="ids by position"),
        pytest.param("1 a T 1", "1 b U 2", [None], id="a position that is used again"),
        pytest.param("x a T 1", "x a T 1, x a T 1", [0], id="listed twice"),
    ],
)
def test_an_entry_stays_one_record_and_a_new_one_replaces_none(before, after, same_as):
    stored = read(before)
    ids = [record["_id"] for record in stored]
    found = [record["_id"] for record in read(after, stored)]
    assert [ids.index(key) if key in ids else None for key in found] == same_as


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("feeds.txt", f"我的订阅\r\n\r\n# news\r\nfeed://a.test/feed\r\n{B}\r\n{A}\r\n"),
        ("feeds.csv", f'title,domain,url\n新闻,a.test,{A}\n博客,b.test,"{B}"\n'),
        ("feeds", f"订阅地址;名称\n{A};News\n{B};Blog\n"),
        (
            "my feeds, 2024.xml",
            f'<opml><outline text="新闻"><outline htmlUrl="https://a.test/" xmlUrl="{A}"/>'
            f'<outline xmlUrl="{B}"/><outline xmlUrl="newsletter:7"/></outline></opml>',
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_feeds_from_a_list_a_table_or_opml(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding)
    assert FeedArgs.parse({"feeds": str(tmp_path / name)}).feeds == [A, B]


@pytest.mark.parametrize("typed", [f"{B},{A}", f"a.test/feed，{B}", f"{B}, a.test/feed,"])
def test_typed_feeds_keep_their_own_commas(typed):
    assert FeedArgs.parse({"feeds": typed}).feeds == [A, B]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("absent.opml", "Cannot read absent.opml"),
        ("", "feeds"),
        ("ftp://a.test/feed", "ftp://a.test/feed"),
        ("https://me:t0ken/x@a.test/feed", "a.test"),
    ],
)
def test_bad_feeds_are_named(typed, cause):
    with pytest.raises(BadInput, match=cause) as raised:
        FeedArgs.parse({"feeds": typed})
    assert "t0ken" not in str(raised.value)
