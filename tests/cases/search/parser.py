"""A page of results. The argument `site` names a shipped site."""

from albumcrawl.spiders.keyword_search.checkup import read
from tests.cases import response_of


def parse(body, case):
    return {"rows": read(response_of(body, case), case["arguments"]["site"])}
