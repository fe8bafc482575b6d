"""A search site as its YAML file describes it, and the reading of its pages."""

import codecs
import json
import re
import string
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from parsel import Selector, SelectorList
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator
from selectolax.lexbor import LexborHTMLParser

from albumcrawl import urls
from albumcrawl.args import Login, Model
from albumcrawl.parsers.text import clean

PLACEHOLDERS = ("query", "first", "second", "first_id", "second_id", "page")
#: What a row gives its search result. Any other field of a row goes to `listings`.
RESULT_FIELDS = ("url", "title", "source", "published", "summary")
_RESERVED = ("site", "keywords", "keyword_ids", "first_seen", "last_seen", "detail_seen")
#: A page with more text than this is not a block page, whatever words it has.
MAX_BLOCK_TEXT = 2000


def _select(node: Selector, query: str) -> SelectorList[Selector]:
    return node.xpath(query) if query.startswith(("/", "./", "(")) else node.css(query)


def _valid_selector(query: str) -> str:
    try:
        _select(Selector(text="<p>"), query)
    except Exception as error:  # cssselect and lxml each have their own
        raise ValueError(f"{query!r} is no CSS selector or XPath ({error})") from None
    return query


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Query = Annotated[str, AfterValidator(_valid_selector)]
Texts = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_listed)]


class Way(Model):
    """One way to read a field."""

    select: Query | None = None
    #: A key of the row's `data`.
    key: str | None = None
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

    def read(self, node: Selector, data: dict[str, Any]) -> Any:
        if self.select:
            found = _select(node, self.select)
            texts = [
                n.get() if isinstance(n.root, str) else n.xpath("string()").get() for n in found
            ]
        else:
            value = str(data.get(self.key or "") or "")
            texts = [value if "://" in value[:8] else LexborHTMLParser(value).text()]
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


Ways = Annotated[list[Way], BeforeValidator(_listed), Field(min_length=1)]
Fields = dict[Annotated[str, AfterValidator(_plain_name)], Ways]


def _read(fields: Fields, node: Selector, data: dict[str, Any]) -> dict[str, Any]:
    """For each field, the first of its ways that gives a value."""
    values: dict[str, Any] = {}
    for name, ways in fields.items():
        for way in ways:
            values[name] = way.read(node, data)
            if values[name] not in (None, []):
                break
    return values


class Paging(Model):
    by: Literal["number", "offset"] = "number"
    #: The first page's number or offset: by default 1 or 0.
    first: int | None = Field(None, ge=0)
    #: Rows a page, for offsets.
    step: int = Field(10, ge=1)
    pages: int = Field(5, ge=1, le=1000)

    def value(self, page: int) -> int:
        if self.by == "offset":
            return (self.first or 0) + (page - 1) * self.step
        return (1 if self.first is None else self.first) + page - 1


class Blocked(Model):
    #: Parts of the address that a block redirects to.
    redirects: Texts = []
    text: Texts = []


class Site(Model):
    name: str = Field(min_length=1)
    url: str
    charset: str = "utf-8"
    joiner: str = " "
    rate: float | None = Field(None, gt=0, allow_inf_nan=False)
    paging: Paging = Field(default_factory=lambda: Paging.parse({}))
    rows: Query
    #: Where a row holds JSON, for fields to name by `key`.
    data: Query | None = None
    fields: Fields
    #: Starts of addresses that only pass the reader on.
    redirectors: Texts = []
    #: The fields of the pages that rows link to, unless those are `articles`.
    detail: Fields | None = None
    articles: bool = False
    blocked: Blocked = Field(default_factory=Blocked)
    login: Login | None = None
    render: bool = False

    @field_validator("url")
    @classmethod
    def _template(cls, url: str) -> str:
        for _, name, spec, conversion in string.Formatter().parse(url):
            if name is not None and (name not in PLACEHOLDERS or spec or conversion):
                raise ValueError(f"{{{name}}} is unknown; use {', '.join(PLACEHOLDERS)}")
        if not urls.absolute(
            url.format_map(dict.fromkeys(PLACEHOLDERS, "1"))
        ) or "{" in urls.origin(url):
            raise ValueError("it must start with http:// or https:// and a fixed host")
        return url

    @field_validator("charset")
    @classmethod
    def _known_charset(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is unknown; use utf-8 or gbk") from None
        return "gb18030" if codecs.lookup(name).name in ("gbk", "gb2312") else name

    @field_validator("fields")
    @classmethod
    def _has_url(cls, fields: Fields) -> Fields:
        if "url" not in fields:
            raise ValueError("it needs a field named url")
        for name in RESULT_FIELDS:
            if any(way.type != "text" for way in fields.get(name, ())):
                raise ValueError(f"{name} must have the type text")
        return fields

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "paging" in self.model_fields_set and "{page}" not in self.url:
            raise ValueError("The key 'paging' needs {page} in 'url'")
        if self.detail and (self.articles or "url" in self.detail):
            raise ValueError("The key 'detail' cannot go with 'articles', or have a field 'url'")
        return self

    @property
    def host(self) -> str:
        return urls.netloc(self.page_url((), (), 1))

    @property
    def takes_keywords(self) -> bool:
        return re.search(r"\{(?!page\})\w+\}", self.url) is not None

    def page_url(self, words: Sequence[str], ids: Sequence[str], page: int) -> str:
        """Raises `UnicodeError` for a word that the site's charset cannot hold."""
        first, second, *_ = escaped = [quote(word, "", self.charset) for word in (*words, "", "")]
        first_id, second_id, *_ = (quote(value, "", self.charset) for value in (*ids, "", ""))
        url = self.url.format(
            query=quote(self.joiner, "+,%|", self.charset).join(escaped[:-2]),
            page=self.paging.value(page),
            first=first, second=second, first_id=first_id, second_id=second_id,
        )  # fmt: skip
        return urls.absolute(url) or url

    def read_rows(self, html: str, url: str) -> list[dict[str, Any]]:
        """The rows that link somewhere, each with its absolute `url`."""
        page = Selector(text=html, type="html")
        base = urls.absolute(page.css("base::attr(href)").get() or url, url) or url
        rows = [_read(self.fields, row, self._data(row)) for row in _select(page, self.rows)]
        for row in rows:
            row["url"] = (
                row["url"] and not row["url"].startswith("#") and urls.absolute(row["url"], base)
            )
        merged: dict[str, dict[str, Any]] = {}  # a picture and a title may each link to one page
        for row in (row for row in rows if row["url"]):
            first = merged.setdefault(row["url"], row)
            first |= {name: value for name, value in row.items() if first[name] in (None, [])}
        return list(merged.values())

    def _data(self, row: Selector) -> dict[str, Any]:
        text = (self.data and _select(row, self.data).get()) or ""
        try:
            data = json.loads(text[text.find("{") : text.rfind("}") + 1], strict=False)
        except (ValueError, RecursionError):
            return {}
        return dict(data)

    def read_detail(self, html: str) -> dict[str, Any]:
        return _read(self.detail or {}, Selector(text=html, type="html"), {})

    def block_sign(self, html: str) -> str | None:
        if not any(sign in html for sign in self.blocked.text):
            return None
        page = Selector(text=html, type="html")
        if _select(page, self.rows):
            return None
        text = clean(
            " ".join(page.xpath("//text()[not(parent::script or parent::style)]").getall())
        )
        signs = self.blocked.text if len(text) < MAX_BLOCK_TEXT else []
        return next((f"a page that says {sign}" for sign in signs if sign in text), None)
