"""Python values as JSON and back, for `meta` and `cb_kwargs`. Nothing is pickled.

A value that JSON lacks is written as `{"$type": NAME, "value": …}`.
"""

import sys
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from math import isfinite
from typing import Any

from itemadapter import ItemAdapter

TAG = "$type"
_COLLECTIONS: dict[str, Callable[[Any], Any]] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "Decimal": Decimal,
    "float": float,
    "bytes": bytes.fromhex,
}


def encode(value: Any) -> Any:
    """The value as JSON. Raises `TypeError` if another worker could not make it again."""
    kind = type(value)
    if value is None or kind in (str, int, bool) or (kind is float and isfinite(value)):
        return value
    if isinstance(value, list):
        return [encode(each) for each in value]
    if isinstance(value, dict):
        if TAG not in value and all(type(key) is str for key in value):
            return {key: encode(each) for key, each in value.items()}
        return {TAG: "dict", "value": [encode(list(pair)) for pair in value.items()]}
    if isinstance(value, Enum):
        return {TAG: _path(kind), "value": encode(value.value)}
    if hasattr(kind, "_fields"):
        return {TAG: _path(kind), "value": encode(value._asdict())}
    if isinstance(value, tuple | set | frozenset):
        name = "tuple" if isinstance(value, tuple) else kind.__name__
        return {TAG: name, "value": encode(list(value))}
    if isinstance(value, bytes):
        return {TAG: "bytes", "value": value.hex()}
    if kind in (datetime, date, time, Decimal, float):
        return {TAG: kind.__name__, "value": str(value)}
    if isinstance(value, str):
        return str(value)
    if ItemAdapter.is_item(value):
        return {TAG: _path(kind), "value": encode(dict(ItemAdapter(value)))}
    raise TypeError(
        f"A {kind.__name__} cannot go into meta or cb_kwargs, since requests wait in Redis. "
        "Pass items or plain values."
    )


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(each) for each in value]
    if not isinstance(value, dict):
        return value
    if TAG not in value:
        return {key: decode(each) for key, each in value.items()}
    name, content = value[TAG], decode(value["value"])
    if make := (_COLLECTIONS | _FROM_TEXT | {"dict": dict}).get(name):
        return make(content)
    kind = _loaded_class(name)
    return kind(content) if issubclass(kind, Enum) else kind(**content)


def _path(kind: type) -> str:
    if "<locals>" in kind.__qualname__:
        raise TypeError(f"To go into meta or cb_kwargs, {kind.__name__} must be a module's class.")
    return f"{kind.__module__}:{kind.__qualname__}"


def _loaded_class(path: str) -> Any:
    """An item, enum or named tuple class. Whatever Redis holds, no module is imported for it."""
    module, _, names = path.partition(":")
    kind: Any = sys.modules.get(module)
    for name in names.split("."):
        kind = getattr(kind, name, None)
    if isinstance(kind, type) and (
        issubclass(kind, Enum)
        or ItemAdapter.is_item_class(kind)
        or (issubclass(kind, tuple) and hasattr(kind, "_fields"))
    ):
        return kind
    raise ValueError(f"{path} is not an item class that this project has imported")
