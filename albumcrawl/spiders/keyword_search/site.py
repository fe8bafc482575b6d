"""A search site as its YAML file describes it, and the reading of its pages."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, Self
from urllib.parse import quote, urlencode

from parsel import Selector
from pydantic import Field, field_validator, model_validator
from scrapy import Request

from albumcrawl.args import Login, Model
from albumcrawl.parsers.text import clean, json_in
from albumcrawl.spiders.keyword_search import templates
from albumcrawl.spiders.keyword_search.fields import (
    Fields,
    JsonPath,
    Query,
    Texts,
    listed,
    look_up,
    read,
    select,
)
from albumcrawl.spiders.keyword_search.templates import PLACEHOLDERS
from albumcrawl.utils import urls

#: What a row gives its search result. Any other field of a row goes to `listings`.
RESULT_FIELDS = ("url", "title", "source", "published", "summary")
#: A page with more text than this is not a block page, whatever words it has.
MAX_BLOCK_TEXT = 2000
_NO_RESULTS = re.compile(r"(?i)(?:没有|未)(?:找|搜索?)到|[暂没]?[无有]相关结果|无结果|no results")


class Paging(Model):
    by: Literal["number", "offset", "next"] = "number"
    #: The link to the next page: in HTML, or in JSON.
    select: Query | None = None
    key: JsonPath | None = None
    #: The first page's number or offset: by default 1 or 0.
    first: int | None = Field(None, ge=0)
    #: Rows a page, for offsets.
    step: int = Field(10, ge=1)
    pages: int = Field(5, ge=1, le=1000)
    #: Where a JSON answer says how many pages there are.
    count: JsonPath | None = None

    @model_validator(mode="after")
    def _names_its_link(self) -> Self:
        if (self.by == "next") != bool(self.select or self.key):
            raise ValueError("by: next and select go together")
        return self

    @property
    def is_stated(self) -> bool:
        """Whether each page says if another follows."""
        return self.by == "next" or bool(self.count)

    def value(self, page: int) -> int:
        if self.by == "offset":
            return (self.first or 0) + (page - 1) * self.step
        return (1 if self.first is None else self.first) + page - 1


class JsonRows(Model):
    key: JsonPath


class Blocked(Model):
    #: Parts of the address that a block redirects to.
    redirects: Texts = []
    text: Texts = []


class Site(Model):
    name: str = Field(min_length=1)
    url: str
    #: The body of a POST, as a form or as JSON.
    form: dict[str, Any] | None = None
    json_body: Any = Field(None, alias="json")
    headers: dict[str, str] = {}
    charset: str = "utf-8"
    joiner: str = " "
    rate: float | None = Field(None, gt=0, allow_inf_nan=False)
    paging: Paging = Field(default_factory=lambda: Paging.parse({}))
    rows: Query | None = None
    #: What `rows` says, where it is a key.
    json_rows: JsonRows | None = Field(None, exclude=True)
    #: Words of a page that truly has no results.
    empty: Texts = []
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

    @model_validator(mode="before")
    @classmethod
    def _json_short_forms(cls, given: Any) -> Any:
        """Where the rows are JSON, what would be a selector is a path."""
        if not isinstance(given.get("rows"), dict):
            return given
        given = given | {"json_rows": given["rows"], "rows": None}
        if isinstance(fields := given.get("fields"), dict):
            given["fields"] = {name: list(map(_as_key, listed(v))) for name, v in fields.items()}
        if "paging" in given and isinstance(given["paging"], dict):
            given["paging"] = _as_key(given["paging"])
        return given

    @field_validator("form", "json_body")
    @classmethod
    def _body(cls, body: Any) -> Any:
        return templates.body(body)

    @field_validator("headers")
    @classmethod
    def _sendable(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not value.isprintable():
                raise ValueError(f"{name!r} must be a header's name, with one line of text")
        return templates.body(headers)  # type: ignore[no-any-return]

    @field_validator("url")
    @classmethod
    def _template(cls, url: str) -> str:
        templates.check_url(url)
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
        if not (self.rows or self.json_rows):
            raise ValueError("The key 'rows' is missing")
        if self.form is not None and self.json_body is not None:
            raise ValueError("Give the key 'form' or the key 'json', not both")
        if "paging" in self.model_fields_set and not self.has_pages:
            raise ValueError("The key 'paging' needs {page} in 'url', 'form' or 'json'")
        if self.detail and (self.articles or "url" in self.detail):
            raise ValueError("The key 'detail' cannot go with 'articles', or have a field 'url'")
        return self

    @property
    def host(self) -> str:
        return urls.netloc(self.request((), (), 1).url)

    @cached_property
    def placeholders(self) -> set[str]:
        return templates.used([self.url, self.form, self.json_body])

    @property
    def takes_keywords(self) -> bool:
        return bool(self.placeholders - {"page"})

    @property
    def has_pages(self) -> bool:
        return "page" in self.placeholders or self.paging.by == "next"

    def request(self, words: Sequence[str], ids: Sequence[str], page: int) -> Request:
        """Raises `UnicodeError` for a word that the site's charset cannot hold."""
        pairs = [*words, "", ""][:2] + [*ids, "", ""][:2]
        values = [self.joiner.join(words), *pairs, str(self.paging.value(page))]
        plain = dict(zip(PLACEHOLDERS, values, strict=True))
        escaped = {name: quote(value, "", self.charset) for name, value in plain.items()}
        escaped["query"] = quote(self.joiner, "+,%|", self.charset).join(
            quote(word, "", self.charset) for word in words
        )
        url, headers = self.url.format_map(escaped), templates.fill(self.headers, escaped)
        body = content_type = None
        if self.form is not None:
            content_type = "application/x-www-form-urlencoded"
            body = urlencode(templates.fill(self.form, plain), True, "", self.charset, "strict")
        elif self.json_body is not None:
            content_type, body = (
                "application/json",
                json.dumps(templates.typed(self.json_body, plain)),
            )
        request = Request(
            urls.absolute(url) or url, None, "POST" if content_type else "GET", headers, body
        )
        if content_type:
            request.headers.setdefault("Content-Type", content_type)
        return request

    def next_url(self, text: str, url: str) -> str | None:
        """Where a page's link to the next one leads."""
        if self.paging.key:
            return (
                urls.absolute(str(link), url)
                if (link := look_up(json_in(text), self.paging.key))
                else None
            )
        page = Selector(text=text, type="html")
        for node in select(page, self.paging.select or ""):
            link = node.get() if isinstance(node.root, str) else node.xpath(".//@href").get()
            if link and not link.startswith("#"):
                return urls.absolute(link, _base(page, url), self.charset)
        return None

    def is_last(self, text: str, page: int) -> bool:
        """Whether the answer itself says that no page comes after this one."""
        count = self.paging.count and str(look_up(json_in(text), self.paging.count))
        return bool(count and count.isdecimal() and page >= int(count))

    def says_empty(self, text: str) -> bool:
        """Whether a page with no rows says that it has no results."""
        if self.json_rows:
            data = json_in(text)
            is_said = any(
                words in f"{text} {json.dumps(data, ensure_ascii=False)}" for words in self.empty
            )
            return is_said or look_up(data, self.json_rows.key) == []
        shown = _shown(Selector(text=text, type="html"))
        return (
            any(words in shown for words in self.empty)
            if self.empty
            else bool(_NO_RESULTS.search(shown))
        )

    def read_rows(self, text: str, url: str) -> list[dict[str, Any]]:
        """The rows that link somewhere, each with its absolute `url`."""
        page = Selector(text="" if self.json_rows else text, type="html")
        base = _base(page, url)
        rows = [read(self.fields, node, data) for node, data in self._rows(page, text)]
        for row in rows:
            row["url"] = (
                row["url"]
                and not row["url"].startswith("#")
                and urls.absolute(row["url"], base, self.charset)
            )
        merged: dict[str, dict[str, Any]] = {}  # a picture and a title may each link to one page
        for row in (row for row in rows if row["url"]):
            first = merged.setdefault(row["url"], row)
            first |= {name: value for name, value in row.items() if first[name] in (None, [])}
        return list(merged.values())

    def _rows(self, page: Selector, text: str) -> Iterator[tuple[Selector, Any]]:
        """Each row's markup and its JSON."""
        if self.json_rows:
            found = look_up(json_in(text), self.json_rows.key)
            yield from ((page, row) for row in (found if isinstance(found, list) else ()))
        for row in select(page, self.rows) if self.rows else ():
            data = (self.data and select(row, self.data).get()) or ""
            yield row, json_in(data[data.find("{") :])

    def read_detail(self, html: str) -> dict[str, Any]:
        return read(self.detail or {}, Selector(text=html, type="html"), {})

    def block_sign(self, html: str) -> str | None:
        if not any(sign in html for sign in self.blocked.text):
            return None
        page = Selector(text=html, type="html")
        if any(self._rows(page, html)):
            return None
        text = _shown(page)
        signs = self.blocked.text if len(text) < MAX_BLOCK_TEXT else []
        return next((f"a page that says {sign}" for sign in signs if sign in text), None)


def _as_key(way: Any) -> Any:
    if not isinstance(way, dict):
        return {"key": way}
    return {"key" if name == "select" else name: value for name, value in way.items()}


def _base(page: Selector, url: str) -> str:
    return urls.absolute(page.css("base::attr(href)").get() or url, url) or url


def _shown(page: Selector) -> str:
    return clean(" ".join(page.xpath("//text()[not(parent::script or parent::style)]").getall()))
