"""How a site file names a value on a page: by CSS, by XPath, or by a path into JSON."""

import json
import re
from typing import Annotated, Any, Literal, Self

import jmespath
from parsel import Selector, SelectorList
from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from selectolax.lexbor import LexborHTMLParser

from albumcrawl.args import Model
from albumcrawl.parsers.text import clean

#: Read as HTML, `?a=1&copy=2` would lose its `&copy`.
_ADDRESS = re.compile(r"\S*[/?]\S*=\S*$(?<!>)")
_RESERVED = ("site", "keywords", "keyword_ids", "first_seen", "last_seen", "detail_seen")


def select(node: Selector, query: str) -> SelectorList[Selector]:
    return node.xpath(query) if query.startswith(("/", "./", "(")) else node.css(query)


def _valid_selector(query: str) -> str:
    try:
        select(Selector(text="<p>"), query)
    except Exception as error:  # cssselect and lxml each have their own
        raise ValueError(f"{query!r} is no CSS selector or XPath ({error})") from None
    return query


def look_up(data: Any, path: str) -> Any:
    """The value of a plain key, such as `标题` or `pub-date`, or else of a JMESPath."""
    if isinstance(data, dict) and path in data:
        return data[path]
    try:
        return jmespath.search(path, data)
    except ValueError:  # a function got a value of another type, such as null
        return None


def _valid_path(path: str) -> str:
    try:
        if re.search(r"[.[(|]", path):
            jmespath.compile(path)
    except ValueError:
        raise ValueError(f'{path!r} is no JMESPath; put names such as "标题" in quotes') from None
    return path


def json_in(text: str) -> Any:
    """The value in JSON, JSONP or a text such as `var data = {…}`. None if it has none."""
    text = text.lstrip("\ufeff \t\r\n")
    call = None if text.startswith(("{", "[")) else re.search(r"[(=:]\s*(?=[{[])", text[:1000])
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, call.end() if call else 0)[0]
    except (ValueError, RecursionError):
        return None


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Query = Annotated[str, AfterValidator(_valid_selector)]
JsonPath = Annotated[str, Field(min_length=1), AfterValidator(_valid_path)]
Texts = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(listed)]


class Way(Model):
    """One way to read a field."""

    select: Query | None = None
    #: A path into the row's JSON.
    key: JsonPath | None = None
    regex: re.Pattern[str] | None = None
    type: Literal["text", "list", "number"] = "text"

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"select": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if bool(self.select) == bool(self.key):
            raise ValueError("give either select or key")
        return self

    def read(self, node: Selector, data: Any) -> Any:
        if self.select:
            found = select(node, self.select)
            texts = [
                n.get() if isinstance(n.root, str) else n.xpath("string()").get() for n in found
            ]
        else:
            given = [str(v) for v in listed(look_up(data, self.key or "")) if v is not None]
            texts = [v if _ADDRESS.match(v) else LexborHTMLParser(v).text() for v in given]
        values = list(filter(None, map(self._narrow, map(clean, texts))))
        if self.type == "number":
            match = re.search(r"\d{1,15}(\.\d+)?", values[0].replace(",", "")) if values else None
            return match and (float(match[0]) if match[1] else int(match[0]))
        return values if self.type == "list" else next(iter(values), None)

    def _narrow(self, text: str) -> str:
        if self.regex is None:
            return text
        match = self.regex.search(text)
        return clean(match[1 if self.regex.groups else 0]) if match else ""


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_]\w*", name) or name in _RESERVED:
        raise ValueError("this cannot be a field's name")
    return name


Ways = Annotated[list[Way], BeforeValidator(listed), Field(min_length=1)]
Fields = dict[Annotated[str, AfterValidator(_plain_name)], Ways]


def read(fields: Fields, node: Selector, data: Any) -> dict[str, Any]:
    """For each field, the first of its ways that gives a value."""
    values: dict[str, Any] = {}
    for name, ways in fields.items():
        for way in ways:
            values[name] = way.read(node, data)
            if values[name] not in (None, []):
                break
    return values
