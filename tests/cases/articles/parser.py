"""The article extractor. `has` and `lacks` are passages of the text."""

from datetime import UTC, datetime

from albumcrawl.parsers import articles
from albumcrawl.spiders.common.news import page_of
from tests.cases import response_of


def parse(body, case):
    return articles.parse(page_of(response_of(body, case)), case["clock"] or datetime.now(UTC))


def check(found, expected):
    for passage in expected.pop("has", ()):
        assert passage in found["text"]
    for passage in expected.pop("lacks", ()):
        assert passage not in found["text"]
    assert {name: found[name] for name in expected} == expected
