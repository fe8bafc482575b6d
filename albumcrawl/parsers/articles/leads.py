"""Compares a page with its lead: the words of the row, link or entry that led to it."""

import re

from albumcrawl.parsers.articles import cues
from albumcrawl.parsers.articles.items import Article
from albumcrawl.parsers.articles.page import Page
from albumcrawl.utils import grams

#: A page agrees with its lead if it has this share of the lead's words.
AGREES = 0.5
#: The fewest words of a lead to speak of, and of a headline, which no menu's entry has.
LEAD_WORDS, HEADLINE_WORDS = 3, 7
#: An undated text of fewer characters may be anything that a site says in a page's place.
SLIGHT = 120
_CJK = "぀-ヿ㐀-鿿가-힯"
_PAIR = re.compile(rf"(?=([{_CJK}]{{2}}))")
_WORD = re.compile(rf"[^\W{_CJK}_]{{2,}}")
_STOCK_PHRASE = re.compile(
    r"点击|这里|此处|进入|阅读|查看|浏览|了解|继续|全文|原文|详情|详细|更多|[上下]一[篇条页]"
    r"|\b(?:click|here|read|continue|reading|learn|view|see|more|the|full|story|article|details?"
    r"|link|next|previous|page|post)\b"
)


def words(text: str) -> set[str]:
    """The distinct words. Chinese has no spaces, so each pair of its characters is one."""
    text = grams.fold(text)
    return {*_PAIR.findall(text), *_WORD.findall(text)}


def _own_words(lead: str | None) -> set[str]:
    """The words of a lead, less those that any link may have, such as "read more"."""
    return words(_STOCK_PHRASE.sub(" ", grams.fold(lead or "")))


def _weight(found: set[str]) -> int:
    """A spelt word says as much as about two pairs of characters."""
    return sum(2 if word.isascii() and word.isalpha() else 1 for word in found)


def has_own_words(lead: str | None) -> bool:
    """Whether a link says anything but "more" and the like."""
    return any(map(str.isalpha, _STOCK_PHRASE.sub("", grams.fold(lead or ""))))


def is_a_lead(lead: str | None) -> bool:
    """Whether the words say which page they lead to."""
    return _weight(_own_words(lead)) >= LEAD_WORDS


def is_a_headline(lead: str | None) -> bool:
    return _weight(_own_words(lead)) >= HEADLINE_WORDS


def holds(text: str, lead: str | None) -> bool:
    """Whether a good part of the lead is in the text."""
    wanted, text = _own_words(lead), grams.fold(text)
    return bool(wanted) and sum(word in text for word in wanted) >= AGREES * len(wanted)


def shown_text(page: Page) -> str:
    """All that a page says, with its title."""
    return "\n".join([page.title, *page.metas.values(), *(b.text for b in page.layout.blocks)])


def agrees(article: Article, page: Page, lead: str | None) -> bool:
    """Whether a good part of the lead is in the article's own headline or text."""
    if not is_a_lead(lead):  # too short to be looked for in a text
        letters = cues.letters(lead or "") if _own_words(lead) else ""
        is_held = len(letters) >= LEAD_WORDS and letters in cues.letters(article.title)
    else:
        is_held = holds(f"{article.title}\n{article.text}", lead)
    # An article that shows no headline is given its lead for one, so look at the page too.
    return is_held and holds(shown_text(page), lead)


def is_slight(article: Article) -> bool:
    return not article.published and len(article.text) < SLIGHT
