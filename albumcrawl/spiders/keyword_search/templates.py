"""The placeholders in a site file's address, headers and body."""

import json
import re
import string
from collections.abc import Callable, Mapping
from typing import Any

from albumcrawl.utils.userfiles import Bare

PLACEHOLDERS = ("query", "first", "second", "first_id", "second_id", "page")
_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
_LITERAL = re.compile(r"true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?")


def _unknown(name: str) -> ValueError:
    return ValueError(f"{{{name}}} is unknown; use {', '.join(PLACEHOLDERS)}")


def check_url(url: str) -> None:
    for _, name, spec, conversion in string.Formatter().parse(url):
        if name is not None and (name not in PLACEHOLDERS or spec or conversion):
            raise _unknown(name)


def used(template: Any) -> set[str]:
    return set(_PLACEHOLDER.findall(json.dumps(template)))


def body(given: Any) -> Any:
    """A checked template. It may be written as a JSON text."""
    if isinstance(given, str) and given.lstrip().startswith(("{", "[")):
        given = json.loads(re.sub(r"(?<=[:\s]){page}(?=\s*[,}])", '"{page}"', given))
    template = _each(given, lambda text: text)
    if unknown := used(template) - set(PLACEHOLDERS):
        raise _unknown(min(unknown))
    return template


def fill(template: Any, values: Mapping[str, str]) -> Any:
    return _each(template, lambda text: _filled(text, values))


def typed(template: Any, values: Mapping[str, str]) -> Any:
    """For JSON: the page, and numbers that the file has without quotes, are numbers."""

    def value(text: str) -> Any:
        is_literal = text == "{page}" or (isinstance(text, Bare) and _LITERAL.fullmatch(text))
        return json.loads(_filled(text, values)) if is_literal else _filled(text, values)

    return _each(template, value)


def _filled(text: str, values: Mapping[str, str]) -> str:
    if re.match(r'\s*[{[]+\s*"', text):  # JSON inside a form's field
        values = {name: json.dumps(v, ensure_ascii=False)[1:-1] for name, v in values.items()}
    return _PLACEHOLDER.sub(lambda match: values[match[1]], text)


def _each(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, list):
        return [_each(part, change) for part in value]
    if isinstance(value, dict):
        if list(value.values()) == [""] and isinstance(value[name := min(value)], Bare):
            return change(f"{{{name}}}")  # without quotes, YAML takes {query} for a mapping
        return {name: _each(part, change) for name, part in value.items()}
    return change(value) if isinstance(value, str) else value
