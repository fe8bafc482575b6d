"""The arguments of `keyword_search`, and the site and queries that they name."""

from functools import cached_property
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, ValidationInfo, model_validator

from albumcrawl.args import LimitArgs
from albumcrawl.errors import BadInput
from albumcrawl.spider import Records
from albumcrawl.spiders.keyword_search import keywords
from albumcrawl.spiders.keyword_search.keywords import Query
from albumcrawl.utils import userfiles

if TYPE_CHECKING:
    from albumcrawl.spiders.keyword_search.site import Site

MONGO = "mongo:"


def shipped_sites() -> dict[str, Traversable]:
    files = (resources.files(__package__) / "sites").iterdir()
    return {file.name.removesuffix(".yaml"): file for file in sorted(files, key=str)}


def load_site(name: str) -> "Site":
    from albumcrawl.spiders.keyword_search.site import Site

    shipped = shipped_sites()
    if name in shipped:
        data = userfiles.parse_yaml(shipped[name].read_text("utf-8"), name)
    elif Path(name).suffix or "/" in name:
        data = userfiles.read_yaml(Path(name))
    else:
        raise BadInput(f"Unknown site {name!r}. Use {', '.join(sorted(shipped))} or a YAML file.")
    try:
        if not isinstance(data, dict):
            raise BadInput("It must hold keys such as url, rows and fields.")
        given = {key.lower(): value for key, value in data.items()}
        return Site.parse({"name": Path(name).stem} | given, "key")
    except BadInput as error:
        raise BadInput(f"{name}: {error}".replace("json_rows", "rows")) from None


class SearchArgs(LimitArgs):
    seeding = ("keywords",)

    site: str
    keywords: str | None = None
    pages: int | None = Field(None, ge=1, le=1000)
    details: bool = True

    @cached_property
    def description(self) -> "Site":
        return load_site(self.site)

    @cached_property
    def _typed(self) -> list[Query] | None:
        """The queries, unless they are in MongoDB."""
        if not self.keywords:
            return [] if self.description.takes_keywords else [Query(())]
        return (
            None if self.keywords.startswith(MONGO) else self._fitting(keywords.read(self.keywords))
        )

    @property
    def typed_queries(self) -> list[Query]:
        return self._typed or []

    def queries(self, records: Records) -> list[Query]:
        if self._typed is not None:
            return self._typed
        name = (self.keywords or "").removeprefix(MONGO)
        if not name.replace("_", "").replace("-", "").isalnum():
            raise BadInput(f"{name!r} cannot be a collection's name.")
        return self._fitting(
            keywords.from_documents(records.find(name), f"The collection {name!r}")
        )

    def _fitting(self, queries: list[Query]) -> list[Query]:
        site = self.description
        for words, ids in queries:
            given = {"{second}": words[1:], "{first_id}": ids, "{second_id}": ids[1:]}
            if lacking := [
                name for name in given if name[1:-1] in site.placeholders and not given[name]
            ]:
                raise BadInput(
                    f"{site.name} needs pairs: {words[0]!r} has no value for {lacking[0]}."
                )
            try:
                site.request(words, ids, 1)
            except UnicodeError:
                raise BadInput(
                    f"{' '.join(words)!r} cannot be written in {site.charset}."
                ) from None
        return queries

    @model_validator(mode="after")
    def _complete(self, info: ValidationInfo) -> Self:
        site = self.description
        if not info.context and bool(self.keywords) != site.takes_keywords:
            raise ValueError(
                f"{site.name} {'needs' if site.takes_keywords else 'takes no'} keywords"
            )
        if site.login and not info.context:
            site.login.values()
        return self

    def crawl_key(self) -> Any:
        what = self.keywords if self._typed is None else sorted(self._typed)
        site = self.description
        return [site.name, site.url, what, self.details, *filter(None, [site.form, site.json_body])]
