"""NetEase's lists, by the address. Its articles are in the folder `articles`."""

from albumcrawl.spiders.netease_news.checkup import read_list
from tests.cases import response_of


def parse(body, case):
    return {"rows": read_list(response_of(body, case))}
