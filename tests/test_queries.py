"""The query language of `search` and topics, and how a word is found."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from albumcrawl.errors import BadInput
from albumcrawl.parsers.times import CHINA
from albumcrawl.spiders.common.query import Query, Sieve, text_of
from albumcrawl.utils.words import holds_any

#: Each query, with texts that it matches and texts that it does not.
QUERIES = {
    "储能": (["新型儲能", "储\u200b能", "储\u00ad能", "储 能", "储\u3000能"], ["储，能", "储\n能"]),
    "儲能": (["储能电站"], ["存储"]),
    "AI": (["用ai写作", "ＡＩ", "An AI, too", "AI2.0"], ["said", "AIDS", "s\u00adai", "a i"]),
    "5G": (["5g基站"], ["15G", "5GB"]),
    "c++ a.b": (["C++ 与 a.b"], ["C 与 a.b", "C++ 与 axb"]),
    "AI芯片": (["AI 芯片"], ["AI的芯片"]),
    "甲 OR 乙 丙": (["甲丙", "乙丙"], ["甲乙", "丙"]),
    "丁 OR 戊 OR 己 -招聘": (["己"], ["丁招聘", "招聘"]),
    '"solar  power" -"job ad"': (["Solar Power job"], ["power solar", "solar power job ad"]),
    "“光伏 电站” －广告": (["光伏电站"], ["光伏的电站", "光伏电站广告"]),
    "tea or milk": (["milk or tea"], ["tea milk"]),
    '"OR" e-mail': (["e-mail or not"], ["email or not"]),
}


def test_a_sieve_finds_the_same_queries_as_trying_each():
    queries = {typed: Query.parse(typed) for typed in [*QUERIES, "储能 电站", "能 OR 储能"]}
    for line in (line for some in QUERIES.values() for lines in some for line in lines):
        text = text_of({"text": line})
        assert Sieve(queries).matching(text) == [q for q in queries if queries[q].matches(text)]


@pytest.mark.parametrize("typed", QUERIES)
def test_what_a_query_matches(typed):
    found = [
        [Query.parse(typed).matches(text_of({"text": t})) for t in ts] for ts in QUERIES[typed]
    ]
    assert all(found[0])
    assert not any(found[1])


@pytest.mark.parametrize(
    "typed",
    [
        *("", " ", '""', "\u200b", '"a b', "OR a", "a OR", "a OR OR b", "a OR -b", "-a OR b", "-a"),
        *("a - b", "a AND b", "a NOT b", "(a OR b) c", "a" * 201, "a " * 500),
    ],
)
def test_a_bad_query_gets_one_line(typed):
    with pytest.raises(BadInput, match=r"\ABad query\. [^\n]+\.\Z"):
        Query.parse(typed)


def test_match_finds_words_in_the_same_way():
    assert holds_any(["AI", "储能"], "標題", "儲 能")
    assert not holds_any(["AI", "储能"], "He said 储", "能")


def test_the_sentence_is_the_one_with_the_most_words_even_in_a_file():
    query = Query.parse("储能 补贴")
    article = {"title": "通知", "text": "储能很好。Fine. 储能可领补贴！没有了。"}
    assert query.sentence(article) == ("储能可领补贴！", None)
    file = {"name": "方案.pdf", "text": f"{'前言' * 200}发放补\n贴{'后记' * 200}"}
    text, name = query.sentence({"title": "储能", "text": "见附件。", "attachments": [file]})
    assert (name, "发放补 贴" in text, len(text) < 130) == ("方案.pdf", True, True)


def found(project, *arguments):
    lines = project.run("search", *arguments, "--json").out.splitlines()
    return {json.loads(line)["_id"] for line in lines}


def test_search_finds_the_same_with_and_without_its_index(project):
    texts = list({text for both in QUERIES.values() for texts in both for text in texts})
    fillers = [f"无关{n}" for n in range(1024 - len(texts))]
    project.db.articles.insert_many({"_id": t, "url": "", "text": t} for t in [*texts, *fillers])
    either = '儲能 OR AI OR 5G OR "solar power" OR c++ OR AI芯片 OR 己'
    wanted = {t for t in texts if Query.parse(f"{either} -job -招聘").matches(text_of({"text": t}))}
    assert len(wanted) > 12
    for _ in range(2):
        assert found(project, either, "-job", "-招聘", "-sale", "-s", "LOG_LEVEL=ERROR") == wanted
        assert project.count("search_blocks") == 1
    assert len(project.run("search", "a", "OR", status=2).text.splitlines()) == 1


def test_dates_with_no_time_or_in_the_future_and_a_filters_day(project):
    now = datetime.now(UTC)
    today = now.astimezone(CHINA).replace(hour=0, minute=0, second=0, microsecond=0)
    dates = {
        "yesterday's": (today - timedelta(days=1), now - timedelta(hours=1)),
        "backfill": (today - timedelta(days=30), now),
        "2049": (datetime(2049, 1, 1, 1, tzinfo=UTC), now - timedelta(days=40)),
        "early": (datetime(2020, 1, 2, 1, tzinfo=CHINA), now),
    }
    project.db.articles.insert_many(
        {"_id": name, "url": name, "text": "储能", "published": published, "first_seen": seen}
        for name, (published, seen) in dates.items()
    )
    assert found(project, "储能", "--since", "2h") == {"yesterday's"}
    order = [line.split()[-1] for line in project.run("search", "储能").out.splitlines()]
    assert order == ["yesterday's", "backfill", "2049", "early"]
    day = '{published: {$gte: "2020-01-02", $lt: "2020/1/3"}}'
    assert "early" in project.run("export", "articles", "-", "--filter", day, TZ="CST-8").out
