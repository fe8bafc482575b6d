"""The query language of `search` and topics, and the passage of an article that answers a query."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, Self, TypeVar

from albumcrawl.errors import BadInput
from albumcrawl.spider import Document
from albumcrawl.utils.words import Text, Word, unwrapped

MAX_WORDS, MAX_LETTERS = 200, 200
#: A longer sentence is cut to about so many characters around its match.
MAX_SENTENCE = 120
_TOKEN = re.compile(r'(-?)(?:"([^"]*)"|([^\s"]+))')
_SENTENCE = re.compile(r"(?:[^\n。！？!?.]|\.(?!\s))+[。！？!?.]*[”’」』]?")
_NOT_OURS = {
    "AND": "Leave AND out: all words must be there anyway",
    "NOT": "Write -word in the place of NOT word",
    "|": "Write OR in the place of |",
    "-": "Write - right before the word to leave out",
    "(": "Leave the brackets out: OR binds tighter than a space",
}
Owner = TypeVar("Owner")


class Passage(NamedTuple):
    text: str
    #: The name of the attachment that it is from, if it is not from the article's own text.
    file: str | None = None


def text_of(article: Document) -> Text:
    """All that a query looks at: the title, the text and the texts of the files."""
    files = (unwrapped(each.get("text")) for each in article.get("attachments") or ())
    return Text(article.get("title"), article.get("text"), *files)


@dataclass(frozen=True)
class Query:
    #: One word of each group must be there.
    groups: list[list[Word]]
    excluded: list[Word]

    @classmethod
    def parse(cls, typed: str) -> Self:
        """Raises `BadInput` for a query that makes no sense."""
        groups: list[list[Word]] = []
        excluded, last = [], None
        for kind, word in _tokens(typed):
            if (kind == "OR" and last != "word") or (last == "OR" and kind != "word"):
                raise _bad("OR needs a word on each side, and neither may have a -")
            if kind == "excluded":
                excluded.append(word)
            elif kind == "word" and last == "OR":
                groups[-1].append(word)
            elif kind == "word":
                groups.append([word])
            last = kind
        if last == "OR":
            raise _bad("OR needs a word on each side")
        if not groups:
            raise _bad("Give at least one word that must be there")
        return cls(groups, excluded)

    @cached_property
    def words(self) -> list[Word]:
        return [word for group in self.groups for word in group]

    @cached_property
    def marks(self) -> re.Pattern[str]:
        """Finds any of the wanted words, the longest first."""
        longest_first = sorted(self.words, key=lambda word: -len(word.squeezed))
        return re.compile("|".join(word.regex.pattern for word in longest_first), re.IGNORECASE)

    def matches(self, text: Text) -> bool:
        has_all = all(any(word in text for word in group) for group in self.groups)
        return has_all and not any(word in text for word in self.excluded)

    def files_needed(self, article: Document) -> list[Document]:
        """The attachments that hold a word which the article's own title and text lack."""
        if not (attachments := article.get("attachments")):
            return []
        own = Text(article.get("title"), article.get("text"))
        lacking = [w for group in self.groups if not any(w in own for w in group) for w in group]
        texts = ((each, Text(unwrapped(each.get("text")))) for each in attachments if lacking)
        return [each for each, text in texts if any(word in text for word in lacking)]

    def where(self, article: Document) -> Passage:
        """The text in which to show the match: a file's, if only a file holds one of the words."""
        for file in self.files_needed(article):
            return Passage(unwrapped(file["text"]), file["name"] or file["url"])
        return Passage(article.get("text") or "")

    def sentence(self, article: Document) -> Passage:
        """The first sentence with the most of the words. With none, that is the opening one."""
        text, file = self.where(article)
        sentences = _sentences(text, article)
        best = max(sentences, key=lambda each: len(set(self.marks.findall(each))), default="")
        match = self.marks.search(best) if len(best) > MAX_SENTENCE else None
        return Passage(_cut(best, max(0, match.start() - MAX_SENTENCE // 3) if match else 0), file)


class Sieve(Generic[Owner]):
    """Finds which of many queries a text matches, in one pass over it."""

    def __init__(self, queries: Mapping[Owner, Query]) -> None:
        from ahocorasick_rs import AhoCorasick

        self._queries = list(queries.items())
        # A query is looked at only if the text has a word of its first group.
        words = [(n, word) for n, query in enumerate(queries.values()) for word in query.groups[0]]
        self._numbers = [number for number, _ in words]
        self._finder = AhoCorasick([word.squeezed for _, word in words])

    def matching(self, text: Text) -> list[Owner]:
        """The owners of those queries, in their order."""
        found = self._finder.find_matches_as_indexes(text.squeezed, overlapping=True)
        likely = (self._queries[n] for n in sorted({self._numbers[word] for word, _, _ in found}))
        return [owner for owner, query in likely if query.matches(text)]


def opening(article: Document) -> Passage:
    """An article's first sentence."""
    return Passage(_cut("".join(_sentences(article.get("text") or "", article)[:1]), 0))


def _sentences(text: str, article: Document) -> list[str]:
    """A text's sentences, less any that repeats the title. Lines with no full stop come last."""
    found = (each[0].strip() for each in _SENTENCE.finditer(text))
    own = (each for each in found if each.rstrip("。.") not in ("", article.get("title")))
    return sorted(own, key=lambda each: each[-1] not in "。！？!?.”")


def _cut(sentence: str, start: int) -> str:
    end = start + MAX_SENTENCE
    return "…" * bool(start) + sentence[start:end] + "…" * (end < len(sentence))


def _tokens(typed: str) -> Iterator[tuple[str, Word]]:
    """Each word, with its kind: "word", "excluded" or "OR"."""
    typed = re.sub(r"(?<!\S)－", "-", re.sub("[“”＂]", '"', typed))
    if typed.count('"') % 2:
        raise _bad("A quotation mark is not closed")
    if len(tokens := _TOKEN.findall(typed)) > 2 * MAX_WORDS:
        raise _bad(f"It may have {MAX_WORDS} words at most")
    for minus, phrase, bare in tokens:
        opens_a_group = re.fullmatch(r"[(（][^)）]*", bare)
        if advice := _NOT_OURS.get("(" if opens_a_group else bare):
            raise _bad(advice)
        if not 0 < len((word := Word(phrase or bare)).squeezed) <= MAX_LETTERS:
            raise _bad(f"A word or a phrase has 1 to {MAX_LETTERS} characters")
        yield "excluded" if minus else "OR" if bare == "OR" else "word", word


def _bad(why: str) -> BadInput:
    return BadInput(f"Bad query. {why}.")
