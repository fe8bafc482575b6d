"""How a site file names a value on a page: by CSS, by XPath, or by a path into JSON."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

import jmespath
from parsel import Selector, SelectorList
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from albumcrawl.args import Model
from albumcrawl.parsers.text import clean
from albumcrawl.spiders.keyword_search.values import number, without_markup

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
    #: What a number is multiplied by, such as 0.01 for a price in fen.
    scale: Decimal = Field(Decimal(1), ge=Decimal("1e-12"), le=10**12)

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"select": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if bool(self.select) == bool(self.key):
            raise ValueError("give either select or key")
        if self.scale != 1 and self.type != "number":
            raise ValueError("scale needs type: number")
        return self

    def read(self, node: Selector, data: Any) -> Any:
        if self.select:
            found = select(node, self.select)
            texts = [
                n.get() if isinstance(n.root, str) else n.xpath("string()").get() for n in found
            ]
        else:
            given = [str(v) for v in listed(look_up(data, self.key or "")) if v is not None]
            texts = list(map(without_markup, given))
        values = list(filter(None, map(self._narrow, map(clean, texts))))
        if self.type == "number":
            return number(values[0], self.scale) if values else None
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
