"""What spiders store. A record's class says where it goes and how two sightings of it merge."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from itemadapter import ItemAdapter

from albumcrawl.utils import urls

# NetEase serves one story under many hosts and folders, and any spider may come upon them.
_NETEASE_STORY = re.compile(r"(?:[\w.]+\.)?163\.com/.*\b([0-9A-Z]{16})\.html")


def identity(url: str) -> str:
    """The same for all addresses of one article or feed: http or https, `www.` or not, tracked."""
    address, _, query = (
        urls.canonical(urls.without_tracking(url)).partition("://")[2].partition("?")
    )
    address = address.removeprefix("www.").rstrip("/")
    if story := _NETEASE_STORY.fullmatch(address):
        return f"163.com/{story[1]}"
    return f"{address}?{query}" if query else address


@dataclass(kw_only=True)
class Record:
    """A document in MongoDB. Storing it again replaces its fields, unless the copy is older."""

    collection: ClassVar[str]
    #: Each index is a list of field names; a leading "-" sorts downwards.
    indexes: ClassVar[Sequence[Sequence[str]]] = ()
    #: List fields that gain each sighting's values and never lose one.
    accumulated: ClassVar[Sequence[str]] = ()
    #: Fields that keep their first value.
    kept: ClassVar[Sequence[str]] = ()
    #: Fields that keep their greatest value.
    maxed: ClassVar[Sequence[str]] = ()
    #: Fields whose values are appended to `history` whenever one of them changes.
    tracked: ClassVar[Sequence[str]] = ()
    #: Fields whose earlier values go to `revisions` whenever one changes. `revised` says when.
    revised: ClassVar[Sequence[str]] = ()
    #: True for a list's view of a thing: its empty fields never blank stored values.
    partial: ClassVar[bool] = False
    #: False for a spider's own bookkeeping, which a run's totals leave out.
    is_data: ClassVar[bool] = True
    #: The field that says how old the stored copy is.
    clock: ClassVar[str] = "last_seen"

    url: str

    @property
    def key(self) -> str:
        """The document's `_id`."""
        return identity(self.url)

    def document(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def is_a_version(cls, stored: Mapping[str, Any]) -> bool:
        """Whether a stored document that is being replaced is worth keeping in `revisions`."""
        return True

    def spoils(self, stored: Mapping[str, Any], confirmed: bool) -> str | None:
        """Why this must not replace the stored document, if it is not of the same thing.

        `confirmed` means that the page was asked for again and gave items once more.
        Fields that would be blanked are guarded for every record.
        """
        return None


def fields_of(item: Any) -> dict[str, Any]:
    """The fields of a `Record` or of any other Scrapy item."""
    return item.document() if isinstance(item, Record) else ItemAdapter(item).asdict()


def is_empty(value: Any) -> bool:
    return value is None or value == "" or value == []


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
