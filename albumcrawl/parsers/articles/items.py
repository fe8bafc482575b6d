"""An article, as it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from albumcrawl.items import Record, identity
from albumcrawl.utils import grams

#: The shares of the shorter text that an edited article, and another view of one, have in common.
EDITED, SAME = 0.3, 0.8
#: The field that is true once an article, as it now is, has been compared with the topics.
SIFTED = "is_sifted"


def is_an_edit(old: str, new: str) -> bool:
    """Whether two texts are versions of one, however much was cut or added."""
    return grams.overlap(old, new) >= EDITED


@dataclass(kw_only=True)
class Article(Record):
    collection = "articles"
    indexes = (["terms"], ["-published"], ["keywords"], ["categories"], ["url"], ["aliases"])
    accumulated = ("keywords", "keyword_ids", "categories", "aliases")
    revised = ("title", "text")

    title: str
    published: datetime | None = None
    source: str | None = None
    author: str | None = None
    text: str
    images: list[str] = field(default_factory=list)
    #: Each has a `url` and a `name`, and more once it has been fetched.
    attachments: list[dict[str, Any]] = field(default_factory=list)
    #: Its own document number (发文字号).
    number: str | None = None
    #: The URLs of its pages.
    parts: list[str] = field(default_factory=list)
    #: A paywall or a missing page cut it.
    is_partial: bool = False
    #: When its page was found removed. A page that gives it again clears that.
    gone: datetime | None = None
    keywords: list[str] = field(default_factory=list)
    keyword_ids: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)
    #: The identities of its other addresses, and of the one that it names as canonical.
    aliases: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._key = identity(self.url)

    @property
    def key(self) -> str:
        return self._key

    def merge_into(self, key: str) -> None:
        """Store it as that record, which is the same article at another address."""
        self.aliases = [name for name in dict.fromkeys([*self.aliases, self._key]) if name != key]
        self.store_as(key)

    def store_as(self, key: str) -> None:
        self._key = key

    def document(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_key"}

    @classmethod
    def is_a_version(cls, stored: Mapping[str, Any]) -> bool:
        """An entry's text that stood in for the page is none."""
        return stored.get("parts") != [] or not stored.get("is_partial")

    def spoils(self, stored: Mapping[str, Any], confirmed: bool) -> str | None:
        old = stored.get("text") or ""
        if old == self.text or not old or not self.is_a_version(stored):
            return None
        if self.is_partial and not stored.get("is_partial") and len(self.text) < len(old):
            return "it is only a part of the stored article"
        return None if confirmed or is_an_edit(old, self.text) else "it is another text"
