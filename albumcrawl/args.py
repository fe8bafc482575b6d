"""Spider arguments (`-a`) as typed models: one place for validation, help and docs."""

import os
import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from albumcrawl.errors import BadInput
from albumcrawl.utils import urls

#: The validation context of a run that needs no seeds.
SEEDLESS = {"seedless": True}
#: What scrapyd passes to every spider.
SCRAPYD_ARGS = ("_job", "_version")


def split_commas(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return [part.strip() for part in re.split("[,，、]", value) if part.strip()]


#: A list typed with ASCII or Chinese commas.
CommaList = Annotated[list[str], BeforeValidator(split_commas)]


class Model(BaseModel):
    """Input from the user. Unknown keys are mistakes."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], what: str = "argument", context: Any = None) -> Self:
        """Validate `values`, or raise `BadInput` with the first mistake and its key."""
        try:
            return cls.model_validate(values, context=context)
        except ValidationError as error:
            mistakes = sorted(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
            mistake = mistakes[0]
        key = ".".join(str(part) for part in mistake["loc"] if part not in (0, "[key]"))
        if mistake["type"] == "extra_forbidden":
            names = (f.alias or name for name, f in cls.model_fields.items() if not f.exclude)
            known = f" Known: {', '.join(names)}." if len(mistake["loc"]) == 1 else ""
            raise BadInput(f"Unknown {what} {key!r}.{known}")
        if mistake["type"] == "missing":
            raise BadInput(f"The {what} {key!r} is required.")
        message = mistake["msg"].removeprefix("Value error, ").rstrip(".")
        raise BadInput(f"Bad {what} {key!r}: {message}." if key else f"{message}.")


class SpiderArgs(Model):
    """A spider's arguments. One named `limit` is enforced."""

    #: Arguments that only name the seeds, so that callbacks do without them.
    seeding: ClassVar[Collection[str]] = ()

    @classmethod
    def again(cls, arguments: Mapping[str, Any]) -> Self:
        """For `scrapy reparse`, which must not depend on the seed files of an old run."""
        kept = {name: value for name, value in arguments.items() if name not in cls.seeding}
        return cls.parse(kept, context=SEEDLESS)

    def crawl_key(self) -> Any:
        """The JSON value that says what to visit. Runs with equal keys share one queue."""
        return self.model_dump(mode="json", exclude={"limit"})


class LimitArgs(SpiderArgs):
    limit: int | None = Field(None, ge=1)


class Login(Model):
    """A form that is posted once for each identity, before the first page of its site."""

    url: str
    #: Field values may name environment variables, as in `${SITE_PASSWORD}`.
    form: dict[str, str]
    #: The page that holds the form, if its hidden fields or cookies are needed.
    page: str | None = None
    #: Text that the answer holds only after a good login.
    success: str | None = None

    @field_validator("url", "page")
    @classmethod
    def _absolute(cls, url: str) -> str:
        if not (checked := urls.absolute(url)):
            raise ValueError("it must be an http(s) URL")
        return checked

    def values(self) -> dict[str, str]:
        try:
            return {
                name: re.sub(r"\$\{(\w+)\}", lambda match: os.environ[match[1]], value)
                for name, value in self.form.items()
            }
        except KeyError as error:
            raise BadInput(f"The login needs the environment variable {error.args[0]}.") from None
