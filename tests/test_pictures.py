"""Which changes of a spider are noticed."""

import itertools
from dataclasses import dataclass, field

import pytest
import scrapy

from albumcrawl.engine.plain.pictures import Attributes


@dataclass
class Row:
    tags: list = field(default_factory=list)


class Pager:
    page = 0


class Base(scrapy.Spider):
    name = "base"


def spider():
    class Mine(Base):
        seen = set()

    made = Mine()
    made.counts, made.rows, made.pager = {"a": [-1]}, [Row()], Pager()
    made.numbers, made.itself = itertools.count(), made
    return made


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ("mine.page = 1", "page"),
        ("del mine.rows", "rows"),
        ("mine.seen.add(1)", "seen"),
        ("type(mine).total = 1", "total"),
        ("mine.counts['a'][0] -= 1", "counts"),
        ("mine.rows[0].tags.append('x')", "rows"),
        ("mine.pager.page += 1", "pager"),
        ("next(mine.numbers)", "numbers"),
        ("mine.counts = {'a': [-1]}; mine.logger.debug('the same')", None),
    ],
)
def test_a_change_is_noticed_however_deep_it_is(change, name):
    mine = spider()
    del mine.itself
    attributes = Attributes(mine)
    attributes.look()
    exec(change)
    attributes.look(at_once=True)
    assert attributes.changed == name


def test_a_spider_that_holds_itself_can_be_looked_at():
    attributes = Attributes(spider())
    attributes.look()
    attributes.look(at_once=True)
    assert attributes.changed is None
