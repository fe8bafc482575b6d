"""What spiders store. A record's class says where it goes and how two sightings of it merge."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar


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
    #: Fields whose values are appended to `history` whenever one of them changes.
    tracked: ClassVar[Sequence[str]] = ()
    #: True for a list's view of a thing: its empty fields never blank stored values.
    partial: ClassVar[bool] = False

    #: When the page was fetched. The crawl fills it in.
    last_seen: datetime | None = None

    @property
    def key(self) -> str:
        """The document's `_id`."""
        raise NotImplementedError


def is_empty(value: Any) -> bool:
    return value is None or value == "" or value == []
