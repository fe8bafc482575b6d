"""How an extractor's answers compare with the labels."""

import re
from collections import Counter
from datetime import datetime
from statistics import mean
from typing import NamedTuple

from albumcrawl.parsers.articles.cues import letters

_TOKEN = re.compile(r"[一-鿿]|[^\W一-鿿]+")


class Answer(NamedTuple):
    text: str
    title: str | None = None
    date: datetime | None = None


def tokens(text):
    return _TOKEN.findall(text)


def shingles(words):
    return [tuple(words[i : i + 4]) for i in range(max(len(words) - 3, bool(words)))]


def precision_and_recall(text, label):
    found, wanted = Counter(shingles(tokens(text))), Counter(shingles(tokens(label)))
    right = (found & wanted).total()
    return right / found.total() if found else None, right / max(1, wanted.total())


def is_chinese(text):
    return len(re.findall("[一-鿿]", text)) > len(text) / 5 and not re.search("[ぁ-ん]{2}", text)


def is_same_day(at, label):
    labelled = datetime.fromisoformat(label)
    if labelled.tzinfo and at.tzinfo and at.astimezone(labelled.tzinfo).date() == labelled.date():
        return True
    return at.date() == labelled.date()


def f1(results):
    """Zyte's measure. A refusal counts as an empty text, for recall only."""
    pairs = [precision_and_recall(a.text if a else "", s.text) for s, a in results]
    precision = mean([p for p, _ in pairs if p is not None] or [0])
    recall = mean([r for _, r in pairs] or [0])
    return f"{2 * precision * recall / (precision + recall or 1):.3f}"


def percent(facts):
    return f"{100 * mean(facts):.1f}%" if facts else ""


def figures(results):
    """`results` are (sample, answer) pairs, with None for a refusal."""
    texts = [(s, a) for s, a in results if s.is_article and s.text]
    stored = [(s, a) for s, a in results if s.is_article and a]
    dates = [a.date and is_same_day(a.date, s.date) for s, a in stored if s.date]
    dates = dates if any(dates) else []
    return {
        "F1, Chinese": f1([(s, a) for s, a in texts if is_chinese(s.text)]),
        "F1, other": f1([(s, a) for s, a in texts if not is_chinese(s.text)]),
        "Articles refused": percent([not a for s, a in results if s.is_article]),
        "Other pages stored": percent([bool(a) for s, a in results if not s.is_article]),
        "Titles right": percent(
            [letters(a.title or "") == letters(s.title) for s, a in stored if s.title]
        ),
        "Dates right": percent([is_right is True for is_right in dates]),
        "Dates wrong": percent([is_right is False for is_right in dates]),
    }
