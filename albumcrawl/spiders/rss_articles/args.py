"""The arguments of `rss_articles`: feeds as addresses, or in a list, a table or an OPML file."""

import logging
import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from albumcrawl.args import CommaList, LimitArgs
from albumcrawl.errors import BadInput
from albumcrawl.items import identity
from albumcrawl.spiders.common.addresses import (
    FEED_HEADERS,
    authorization,
    feed_url,
    shown,
    site_url,
)
from albumcrawl.spiders.common.fence import site_of
from albumcrawl.utils import urls, userfiles

logger = logging.getLogger(__name__)

A_FEED = "a feed's address"
#: A file's name that would pass for a host's.
_FILE_NAME = re.compile(r"(?i)[^/]*\.(?:txt|[ct]sv|opml|xml|xlsx?|json|list)")
#: An address may hold commas too, so one parts two only if a host follows.
_BETWEEN = re.compile(r"\s*[，、]\s*|\s*,(?:\s+|$|(?=\w+:|[\w-]+(?:\.[\w-]+)+[/:]))")


class FeedArgs(LimitArgs):
    seeding = ("feeds",)

    feeds: list[str] = Field([], min_length=1)
    domain: CommaList = Field([], min_length=1)
    match: CommaList = []
    details: bool = True
    files: bool = False
    _logins: dict[str, str | None] = {}

    @field_validator("feeds", mode="before")
    @classmethod
    def _addresses(cls, given: Any) -> list[str]:
        if isinstance(given, str | Path):
            given = str(given).strip()
            given = [given] if _is_file(given) and Path(given).is_file() else _BETWEEN.split(given)
        found = []
        for text in filter(None, given):
            if _is_file(text):
                found += _read(Path(text))
            elif url := feed_url(text):
                found.append(url)
            else:
                raise ValueError(f"{shown(text)} is not {A_FEED}")
        found.sort(key=urls.without_login)  # https sorts last
        return list({identity(urls.without_login(url)): url for url in found}.values())

    @field_validator("domain")
    @classmethod
    def _sites(cls, names: list[str]) -> list[str]:
        if bad := [name for name in names if not site_url(name)]:
            raise ValueError(f"{bad[0]!r} is not a domain")
        return sorted({site_of(site_url(name) or "") for name in names})

    @model_validator(mode="after")
    def _sorted_words(self) -> Self:
        self.match = sorted(set(self.match))
        return self

    @model_validator(mode="after")
    def _logins_apart(self) -> Self:
        self._logins = {urls.without_login(url): authorization(url) for url in self.feeds}
        self.feeds = list(self._logins)
        return self

    def login_for(self, feed: str) -> str | None:
        return self._logins.get(feed)

    def crawl_key(self) -> Any:
        key = [sorted(map(identity, self.feeds)), self.domain, self.match, not self.details]
        return key if any(key) else None


def _is_file(text: str) -> bool:
    if "://" in text or not text:
        return False
    return bool(not feed_url(text) or _FILE_NAME.fullmatch(text) or Path(text).is_file())


def _read(path: Path) -> list[str]:
    from albumcrawl.parsers import links

    text = userfiles.read_text(path)
    if not re.search(r"(?i)<(?:opml|outline)\b", text):
        if text.lstrip().startswith("<"):
            raise BadInput(f"{path} is not an OPML file. For one feed, give its address.")
        return userfiles.read_list(path, A_FEED, feed_url, FEED_HEADERS)
    found = []
    for address in links.opml_addresses(text):
        if "/" in address and (url := feed_url(address)):
            found.append(url)
        else:  # readers also export newsletters and saved searches
            logger.warning("%s: leaving out %s, which is not %s.", path, shown(address), A_FEED)
    if not found:
        raise BadInput(f"{path} has no <outline> with a feed's address as its xmlUrl.")
    return found
