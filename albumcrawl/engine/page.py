"""A page to visit: a request as data, in the form that Redis, the ledger and the archive hold."""

import hashlib
import json
import re
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from functools import lru_cache
from operator import attrgetter
from typing import Any, Self

from scrapy import Request

from albumcrawl.items import digest, identity
from albumcrawl.utils import urls

DIGEST_SIZE = 12
_encode = json.JSONEncoder(separators=(",", ":")).encode
_ADDRESS = re.compile(r"(\w+):(?://(?:[^/?#]*@)?([^/?#]*))?")
_SECRET = re.compile(
    r"(?i)cookie|auth(?!or(?!i[sz]))|token|secret|pass(?:wd|word)?$|api.?key|session"
)


class State(StrEnum):
    """How a page ended."""

    DONE = "done"
    MISSING = "missing"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(slots=True)
class Page:
    """Callbacks are named, and `meta` and `cb_kwargs` are as `codec` writes them.

    Pages share their lists and dictionaries, so make a changed one with `replace`.
    """

    url: str
    callback: str | None = None
    referer: str | None = None

    errback: str | None = None
    cb_kwargs: dict[str, Any] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)
    priority: int = 0
    #: Empty for GET.
    method: str = ""
    body: str = ""
    headers: dict[str, Any] | None = None
    cookies: Any = None
    flags: list[str] | None = None
    dont_filter: bool = False
    #: Each is a `Budget`.
    budgets: Any = ()
    #: What the project's own request fingerprinter calls it, if the project has one.
    fingerprint: str = ""
    #: Sets it apart from other pages with its URL in the seen set.
    salt: str = ""
    #: For a guess: the digest of its URL, in hex. It is dropped if that has been seen.
    claim: str = ""
    #: Whether it may be on a private network, as the user named its site.
    private: bool = False
    #: Whether it is a seed, or where one redirected to; and the key of the source that led to it.
    is_seed: bool = False
    source: str = ""
    #: The URLs that redirected to it.
    via: list[str] | None = None
    #: For the target of a temporary redirect: the page that was asked for, as `dumps` gives it.
    origin: str = ""
    #: How often it has met a block.
    tries: int = 0
    #: How many of its bad answers have counted, and what the last of them said.
    answers: int = 0
    said: str = ""
    #: How many of those were failed downloads, which Scrapy would have retried too.
    retries: int = 0
    #: A digest of the end of its last body, if that seemed cut short.
    cut: str = ""
    #: The earlier passes that left it open.
    passes: int = 0
    #: Names the pass whose seeds led to it, if its crawl resumes passes.
    of_pass: str = ""
    #: The name of its request's class, if that is not `Request`, and its encoding, if not UTF-8.
    request_class: str = ""
    encoding: str = ""
    #: For the stub of a request that stays in a process: its worker's name and a number, and the
    #: page that can make it again, as `dumps` gives it.
    owner: str = ""
    ancestor: str = ""

    # These do not go to Redis: a stub's request while it is visited, and how to queue the page.
    request: Request | None = None
    #: To go `first` is to go before the host's waiting pages, but for the next `behind` of them.
    first: bool = False
    behind: int = 0
    force: bool = False
    distance: int | None = None

    @property
    def host(self) -> str:
        return host_of(self.url)

    @property
    def public_url(self) -> str:
        return urls.without_login(self.url)

    @property
    def kind(self) -> str:
        """Pages of one kind are read by the same code. `CrawlSpider` numbers its rules."""
        rule = self.meta.get("rule")
        return (self.callback or "parse") + (f"{rule}" if isinstance(rule, int) else "")

    @property
    def is_repeatable(self) -> bool:
        """Whether asking for it again changes nothing on the site."""
        return not self.method or bool(self.meta.get("repeatable"))

    @property
    def seen_digest(self) -> bytes:
        return self.digest(f"{self.meta.get('revision', '')}{self.salt}")

    def is_left_over(self, pass_id: str) -> bool:
        """Whether the seeds of an earlier pass led to it."""
        return self.of_pass not in ("", short_name(pass_id))

    def digest(self, salt: str = "") -> bytes:
        name = self.fingerprint or (identity if self.meta.get("once") else urls.canonical)(self.url)
        name += salt
        if self.method and not self.fingerprint:
            name += f" {self.method} {self.body}"
        return hashlib.blake2b(name.encode(errors="replace"), digest_size=DIGEST_SIZE).digest()

    def at(self, url: str, referer: str | None) -> "Page":
        """A page like this one at another address. It is `replace`, at a fifth of the cost."""
        return Page(url, self.callback, referer, *_options(self))

    def dumps(self) -> str:
        options = {name: value for name, value in zip(_KEPT, _kept(self), strict=True) if value}
        return _encode([self.url, self.callback, self.referer, options])

    @classmethod
    def loads(cls, entry: str) -> Self:
        url, callback, referer, options = json.loads(entry)
        if options:  # formats 1 and 2 had these
            options.pop("accused", None)
            options.pop("lacked", None)
            options.setdefault("salt", options.pop("guessed", ""))
        return cls(url, callback, referer, **options)

    def for_storage(self) -> str | None:
        """A fresh copy for MongoDB or the archive, or None if it is a stub or may hold a secret."""
        if (
            self.cookies
            or self.owner
            or (self.body and not self.is_repeatable)
            or any(map(_SECRET.search, [*(self.headers or ()), *self.meta.keys() - _OPEN_META]))
            or "@" in str(self.meta.get("proxy"))
            or self.public_url != self.url
        ):
            return None
        if self.tries or self.answers or self.claim or self.passes or self.origin:
            return replace(
                self, tries=0, answers=0, retries=0, said="", claim="", passes=0, origin=""
            ).dumps()
        return self.dumps()


_KEPT = [each.name for each in fields(Page)][3:-5]
_kept = attrgetter(*_KEPT)
_options = attrgetter(*[each.name for each in fields(Page)][3:])
_OPEN_META = {"cookiejar", "dont_merge_cookies"}


@lru_cache(maxsize=1024)  # a page is asked for its host many times
def host_of(url: str) -> str:
    """The host and port. For a URL that has none, such as a `file:` one, the scheme."""
    address = _ADDRESS.match(url)
    return (address[2] or address[1]).lower() if address else ""


def short_name(pass_id: str) -> str:
    return digest(pass_id)[:6]


def origin_of(url: str) -> str:
    return f"{url.partition(':')[0]}://{host_of(url)}"
