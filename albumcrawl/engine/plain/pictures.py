"""Comparable pictures of Python values: they show a change, a lossy copy or a shared object."""

import sys
import time
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from datetime import date, timedelta
from datetime import time as time_of_day
from decimal import Decimal
from enum import Enum
from itertools import count
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from itemadapter import ItemAdapter
from scrapy import Spider

ATOMS = frozenset({type(None), bool, int, str, bytes})
_SHOWN_BY_REPR = (float, Decimal, date, time_of_day, timedelta, Enum, bytearray, count)
#: Looking at a spider with large tables takes no more than this share of the time.
TIME_SHARE = 0.02


class Painter:
    """Draws values, and counts how often it meets each object that can change."""

    def __init__(self, packages: Collection[str] = ()) -> None:
        """It looks into containers and items, and into objects of these packages' classes."""
        self.objects, self._packages = Counter[int](), packages

    def draw(self, value: Any) -> Any:
        """Something small that is equal for values of the same types and contents."""
        try:
            return self._draw(value)
        except Exception:  # it is too deep or odd to look into, or a thread is changing it
            return uuid4()

    def _draw(self, value: Any) -> Any:
        kind = type(value)
        package = kind.__module__.partition(".")[0]
        if kind in ATOMS or (package == "lxml" and isinstance(value, str)):
            return value
        if isinstance(value, tuple | frozenset):
            return self._draw_all(kind, value)
        if isinstance(value, _SHOWN_BY_REPR):
            return repr(value)
        self.objects[id(value)] += 1
        if self.objects[id(value)] > 1:
            return id(value)
        if isinstance(value, list | set | deque):
            return self._draw_all(kind, value)
        if isinstance(value, dict) or ItemAdapter.is_item(value):
            fields = value if isinstance(value, dict) else ItemAdapter(value)
            return self._draw_all(kind, [*fields, *fields.values()])
        if package in self._packages or kind is SimpleNamespace:
            return self._draw_all(kind, getattr(value, "__dict__", {}).items())
        # An iterator or a file cannot be looked into, and is there to be used up.
        return uuid4() if isinstance(value, Iterator) else id(value)

    def _draw_all(self, kind: type, values: Iterable[Any]) -> int:
        parts = [value if type(value) in ATOMS else self._draw(value) for value in values]
        return hash((kind, repr(parts)))


class Attributes:
    """Watches a spider's attributes, those of its classes, and its module's variables."""

    def __init__(self, spider: Spider) -> None:
        classes = [kind for kind in type(spider).__mro__ if not _is_a_librarys(kind)]
        modules = [sys.modules.get(kind.__module__) for kind in classes]
        self._owners = [spider, *classes, *filter(None, modules)]
        self._packages = {kind.__module__.partition(".")[0] for kind in classes}
        self._first: dict[tuple[int, str], Any] | None = None
        self._objects: Collection[int] = ()
        self._next_look = 0.0
        #: The name of the first that was found changed.
        self.changed: str | None = None

    def look(self, at_once: bool = False) -> None:
        """Compare them with what they were at the first look."""
        if self.changed or ((began := time.monotonic()) < self._next_look and not at_once):
            return
        painter = Painter(self._packages)
        now = {
            (number, name): painter.draw(value)
            for number, owner in enumerate(self._owners)
            for name, value in list(vars(owner).items())
            if not name.startswith("__")
        }
        first = self._first = now if self._first is None else self._first
        if now != first:
            self.changed = next(key[1] for key in now | first if _differ(key, now, first))
        self._objects, spent = painter.objects, time.monotonic() - began
        self._next_look = began + spent / TIME_SHARE if spent > 0.001 else 0

    def may_hold(self, objects: Collection[int]) -> bool:
        """Whether the spider may have one of the objects with these ids."""
        return bool(self.changed) or any(each in self._objects for each in objects)


def _is_a_librarys(kind: type) -> bool:
    package = kind.__module__.partition(".")[0]
    return package in ("scrapy", "scrapy_redis") or package in sys.stdlib_module_names


def _differ(key: Any, one: dict[Any, Any], other: dict[Any, Any]) -> bool:
    return key not in one or key not in other or one[key] != other[key]
