"""Chooses when an article was published, among all the dates on its page."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from math import log1p
from typing import NamedTuple

from albumcrawl.parsers import times
from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.body import Body
from albumcrawl.parsers.articles.layout import Box
from albumcrawl.parsers.articles.model import Features, Model
from albumcrawl.parsers.articles.page import Lead, Page
from albumcrawl.parsers.times import Found

#: The least chance of a date that is stored: no date is better than a wrong one.
BELIEVE = 0.4
#: A page that makes another day this nearly as likely contradicts itself.
TIE = 0.8
#: Of the dates in sight, so many are read: those nearest to the headline or the end of the text.
_MAX_SHOWN = 8
_INDIRECT = ("from lead", "from url", "is in text")
_MEANINGS = {
    "published": re.compile(
        r"publi|pub_?(?:date|time)|posted|creat|release|issued|发[布表稿]|發[布佈表]|创建"
    ),
    "changed": re.compile(r"updat|modif|edited|revis|review|更新|修改|编辑于"),
}
#: The words before a date that is not the article's at all.
_OTHER = re.compile(
    r"(?:今天是|今日|现在是?|当前(?:时间|日期)|有效期|截止|截至|到期|失效"
    r"|废止|expir|until|today is|deadline)"
    r"\D{0,6}$"
)
_DATE_NAME = re.compile(r"date|time|publish|modif|creat")
_IN_URL = re.compile(r"(?<!\d)(20[0-3]\d|199\d)[-/_]?([01]\d)[-/_]?([0-3]\d)(?=\D|\d{4}|$)")
_YEAR = re.compile(r"(?:19|20)\d\d")
_RELATIVE = re.compile(
    r"(?i)\d:\d\d|[时钟天]前|\bago\b|(?:^|[ :：])(?:[今昨前]天|刚刚|yesterday)(?: |$)"
)


class Dated(NamedTuple):
    found: Found
    features: Features


class Choice(NamedTuple):
    best: Dated | None = None
    chance: float = 0
    #: The chance of the likeliest date that is two days or more from it.
    rival: float = 0

    @property
    def published(self) -> datetime | None:
        is_sure = self.chance > BELIEVE and self.rival < TIE * self.chance
        return self.best.found.at if self.best and is_sure else None


def choose(found: list[Dated], model: Model) -> Choice:
    """The likeliest candidate, told as exactly as any that agrees with it."""
    ranked = sorted(((model.chance(d.features), d) for d in found), key=lambda pair: -pair[0])
    if not ranked:
        return Choice()
    chance, best = ranked[0]
    # A later date that the page shows as well is that of a change, whether it says so or not.
    declared = [(odds, d) for odds, d in ranked if _is_declared(d)]
    if len({d.found.at.date() for _, d in declared}) == 1 and declared[0][0] >= TIE * chance:
        chance, best = declared[0]
        ranked = [pair for pair in ranked if (pair[1].found.at - best.found.at).days < 2]
    for other in (dated for odds, dated in ranked if odds > chance / 4):
        if _refines(other.found, best.found):
            best = best._replace(found=other.found)
    others = (odds for odds, d in ranked if abs(d.found.at - best.found.at).days > 1)
    return Choice(best, chance, next(others, 0))


def _is_declared(dated: Dated) -> bool:
    """Whether the page tells machines that it was published then."""
    has = dated.features.get
    return bool(has("published") and (has("from meta") or has("from ld")))


def _refines(finer: Found, rough: Found) -> bool:
    """Whether `finer` is the same time, with seconds or a zone that `rough` lacks."""
    if rough.is_zoned or not finer.precision:
        return False
    apart = finer.at.replace(tzinfo=None) - rough.at.replace(tzinfo=None)
    agrees = timedelta(0) <= apart < timedelta(seconds=60 if rough.precision else 86400)
    return agrees and (finer.precision, finer.is_zoned) > (rough.precision, False)


def candidates(page: Page, headline: int, body: Body, lead: Lead, now: datetime) -> list[Dated]:
    found = [*_declared(page, lead), *_shown(page, headline, body, now)]
    # "09-30 22:46" is read as the latest such day, unless the page gives that day a year.
    whole = {
        (d.found.at.month, d.found.at.day): d.found for d in found if "is vague" not in d.features
    }
    found = [
        d._replace(found=whole.get((d.found.at.month, d.found.at.day), d.found))
        if "is vague" in d.features
        else d
        for d in found
    ]
    latest = now + timedelta(days=2)
    found = [dated for dated in found if dated.found.at.year > 1970 and dated.found.at < latest]
    days = Counter(dated.found.at.date() for dated in found)
    # "Posted on" in a list of other posts says nothing of this one.
    own = [d for d in found if not d.features.get("alike") or d.features["is by headline"]]
    said = {
        fact: {dated.found.at.date() for dated in own if dated.features.get(fact)}
        for fact in ("published", "changed", "from url", "from lead", "is by headline", "from ld")
    }
    for (at, precision, *_), features in found:
        day = at.date()
        features |= {
            f"precision {precision}": 1,
            "agreement": days[day] / len(found),
            "days": log1p(len(days)),
            "is first published": day == min(said["published"], default=None),
        }
        for fact, its_days in said.items():
            if its_days:
                features[f"{'agrees' if day in its_days else 'differs'}: {fact}"] = 1
    if lead.is_row and lead.published:  # the row fills in, where the page shows no date
        found = [d for d in found if not any(map(d.features.get, _INDIRECT))]
    # The day of a change is no candidate, though it tells against others on that day.
    return [d for d in found if d.features.get("published") or not d.features.get("changed")]


def _meaning(words: str) -> Features:
    return {name: 1 for name, pattern in _MEANINGS.items() if pattern.search(words.lower())}


def _declared(page: Page, lead: Lead) -> Iterator[Dated]:
    values = [("meta", name, value) for name, value in page.metas.items()]
    values += [
        ("ld", name, str(thing[name]))
        for thing in page.things[:8]
        for name in ("datePublished", "dateCreated", "dateModified", "pubDate")
        if name in thing
    ]
    for source, name, value in values:
        if _DATE_NAME.search(name.lower()) and (found := times.absolute(value[:60])):
            words = {f"name:{word}": 1.0 for word in cues.name_words(name)}
            yield Dated(found, {f"from {source}": 1, **_meaning(name), **words})
    match = _IN_URL.search(page.url)
    if match and (found := times.absolute("-".join(match.groups()))):
        yield Dated(found, {"from url": 1})
    if at := lead.published:
        precision = 2 if at.second else 1 if at.hour or at.minute else 0
        yield Dated(Found(at, precision), {"from lead": 1})


def _has_a_year(text: str) -> bool:
    return ("20" in text or "19" in text) and _YEAR.search(text) is not None


def _shown(page: Page, headline: int, body: Body, now: datetime) -> Iterator[Dated]:
    blocks, kept = page.layout.blocks, set(body.kept)
    first, last = (body.kept[0], body.kept[-1]) if kept else (headline, headline)
    top = headline if headline >= 0 else first - 1
    # The dates of a list's entries, or of comments, are all marked up alike.
    alike = Counter(block.box.path for block in blocks if block.is_dated)

    def place(index: int, box: Box, names: str) -> Features:
        block = blocks[min(index, len(blocks) - 1)]
        return {
            "from headline": log1p(abs(index - top)),
            "is above headline": index < top,
            "is by headline": -3 < index - top < 6 and index not in kept,
            "is before text": top <= index <= first,
            "is in text": index in kept,
            "is after text": index > last,
            "from end": log1p(abs(index - last)),
            "size": log1p(block.size),
            "alike": log1p(max(0, alike[block.box.path] - 2)),
            "is sentence": "。" in block.text,
            "linked": block.linked,
            "follows link": index - 1 != headline and blocks[min(index, len(blocks)) - 1].linked,
            **{f"within {hint}": 1 for hint in box.hints - body.container.hints},
            **{f"name:{word}": 1 for word in cues.name_words(names)},
            **_meaning(names),
        }

    def nearness(index: int) -> int:
        return min(abs(index - top), abs(index - last) + 5)

    stamps = sorted(page.layout.stamps, key=lambda mark: nearness(mark.position)) if blocks else []
    for index, box, given in stamps[:_MAX_SHOWN]:
        value = given.get("datetime") or given.get("content") or given.get("title") or ""
        if found := times.absolute(value[:60]):
            names = f"{given.get('class') or ''} {given.get('itemprop') or ''}"
            before = blocks[min(index, len(blocks) - 1)].text[:12]
            meaning = _meaning(names) or _meaning(f"{given.get('title')} {before}")
            yield Dated(found, {"from stamp": 1, **place(index, box, names), **meaning})
    dated = [i for i, block in enumerate(blocks) if block.size < 300 and _has_a_year(block.text)]
    for index in sorted(dated, key=nearness)[:_MAX_SHOWN]:
        block = blocks[index]
        # Tags may part a date from its neighbours, or from itself.
        for order, found in enumerate([*times.every(block.spaced)] or times.every(block.text)):
            if index != headline and not _OTHER.search(found.label):
                features = place(index, block.box, f"{block.box.names} {block.names}")
                if meaning := _meaning(found.label[-20:]):
                    features |= dict.fromkeys(_MEANINGS, 0) | meaning
                yield Dated(found, features | {"from text": 1, "is second": order > 0})
    for index in range(top + 1, min(first + 1, top + 6)):
        block = blocks[index]
        is_relative = index not in dated and block.size < 100 and _RELATIVE.search(block.spaced)
        if is_relative and not block.prose and (at := times.parse(block.spaced, now)):
            features = place(index, block.box, f"{block.box.names} {block.names}")
            yield Dated(
                Found(at, 1), features | {"from text": 1, "is vague": 1} | _meaning(block.text)
            )
