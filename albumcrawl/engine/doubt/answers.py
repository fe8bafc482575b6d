"""What a page answered, in the terms that doubt needs, and what doubt may decide about it.

A sign is one thing that a page gave:

| Sign | The page gave |
|---|---|
| `links` | at least a link, as a menu does |
| `any` | good news: an item or rows |
| `pages/KIND` | the same, and is of that kind |
| `KIND pages/item` | an item, and is of that kind |
| `GROUP/FIELD` | an item with that field filled |
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

LINKS, GOOD = "links", "any"


def kind_sign(kind: str) -> str:
    return f"pages/{kind}"


def item_sign(kind: str) -> str:
    return f"{kind} pages/item"


@dataclass(frozen=True, slots=True)
class BadNews:
    #: Two answers are the same news if this is equal.
    said: str
    #: How often the page must give it before it is final. With 0 it is no news: a missed guess.
    times: int = 2
    #: A refusal or an error, and not a page that is missing or empty.
    is_error: bool = False
    #: The usual signs that the page lacks, if that is the news.
    lacks: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True, eq=False)
class Answer:
    """It is good news if it gave `GOOD`, bad news if `bad` is set, and else no news.

    A page that gives an item but lacks a usual field is both.
    """

    url: str
    #: Pages of one kind are read by the same code.
    kind: str
    #: When the request was sent.
    asked: float
    gave: frozenset[str] = frozenset()
    bad: BadNews | None = None
    #: How many of the page's earlier answers have counted, and what the last of them said.
    counted: int = 0
    said_before: str = ""
    #: The host said in so many words that we must back off.
    is_block: bool = False
    #: It was the one request that may find out whether a paused lane works again.
    is_probe: bool = False
    #: The crawl would sooner wait for this host than end one of its pages on an error.
    is_awaited: bool = False
    #: The page no longer exists at this address.
    is_gone: bool = False
    #: The length of the body, if the status was 200; and a number that is equal for equal bodies.
    size: int = 0
    checksum: int = 0
    #: The caller's own record of the answer. Doubt only hands it back.
    ticket: Any = None

    @property
    def kind_sign(self) -> str:
        return kind_sign(self.kind)

    @property
    def has_items(self) -> bool:
        return item_sign(self.kind) in self.gave


@dataclass(slots=True, eq=False)
class Control:
    """A page that has worked, and so can show whether its host is well."""

    url: str
    #: The length of the body that it gave, or 0 if that is not known.
    size: int = 0
    #: What the caller needs to fetch it again.
    ticket: Any = None
    failures: int = 0
    is_gone: bool = False


class Accept(NamedTuple):
    """The answer is final. `is_vouched_for` is false if nothing showed that the host was well."""

    answer: Answer
    is_vouched_for: bool = True


class AskAgain(NamedTuple):
    """The page is pending again. If the answer `counts`, the next one is a step nearer to final."""

    answer: Answer
    delay: float = 0
    counts: bool = False


class FetchControl(NamedTuple):
    """Fetch the control by the way that `like` took, and give its answer to `hear_control`."""

    control: Control
    like: Answer


class Pause(NamedTuple):
    cause: Answer


class GuessAgain(NamedTuple):
    """Guesses have missed while the host may have been down. Make them again."""


class Resume(NamedTuple):
    """The lane was paused, and `cause` shows that it works again."""

    cause: Answer


class Alarm(NamedTuple):
    """The layout has changed: the pages in `samples` are whole, but lack `sign`."""

    sign: str
    samples: tuple[Answer, ...]


Step = Accept | AskAgain | FetchControl | Pause | GuessAgain | Resume | Alarm
