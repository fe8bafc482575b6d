"""albumcrawl's own settings. `-s` wins, then the environment, then the spider's default."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import unquote

import platformdirs
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from albumcrawl.args import Model, split_commas
from albumcrawl.utils.spans import seconds

UserPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return dict(pair.lower().partition("=")[::2] for pair in split_commas(value))


class Config(Model):
    """The validated settings. docs/settings.md explains each one."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)

    MONGO_URI: str | None = Field(None, repr=False)
    REDIS_URL: str | None = Field(None, repr=False)
    MONGO_DATABASE: str = "albumcrawl"
    ALBUMCRAWL_HOME: UserPath = Field(
        default_factory=lambda: platformdirs.user_data_path("albumcrawl")
    )
    FILES_STORE: Annotated[str | None, BeforeValidator(str)] = Field(None, repr=False)
    ARCHIVE_MAX_MB: float = Field(10_000, ge=0)

    HOST_RATE: float = Field(2, ge=0)
    HOST_PRIORITIES: Annotated[
        dict[str, Annotated[int, Field(ge=-100, le=100)]], BeforeValidator(_pairs)
    ] = {}
    BACKOFF_STEP: float = Field(30, gt=0)
    BACKOFF_MAX_TRIES: int = Field(30, ge=1)
    RETRY_TIMES: int = Field(2, ge=0)
    RETRY_DELAY: float = Field(10, ge=0)
    FIRST_ANSWER_SECONDS: float = Field(23, gt=0)
    ROBOTSTXT_OBEY: bool = False
    LAYOUT_ALARM: bool = True
    TRAP_SHAPE_PAGES: int = Field(200, ge=1)

    REPEAT_EVERY: Annotated[float, Field(ge=0), BeforeValidator(seconds)] = 0
    ALERT_URL: str | None = Field(None, repr=False)

    FRONTIER_ENABLED: bool = True
    FRONTIER_LEASE_SECONDS: float = Field(60, ge=1)
    FRONTIER_RESUME: bool | None = None
    FRONTIER_WAIT: bool = False
    FRONTIER_MAX_PENDING: int = Field(0, ge=0)
    FRONTIER_BLOOM_CAPACITY: int = Field(0, ge=0, le=10**10)
    FRONTIER_BLOOM_ERROR_RATE: float = Field(0.001, ge=1e-9, lt=1)

    PROXY_FILE: UserPath | None = None
    COOKIES_ENABLED: bool = True
    COOKIES_FILE: UserPath | None = None
    CONDA_CHANNEL: str = Field("conda-forge", repr=False)
    BROWSER_PATH: UserPath | None = None

    @field_validator("MONGO_DATABASE")
    @classmethod
    def _usable_name(cls, name: str) -> str:
        if not 0 < len(name.encode()) < 64 or set(name) & set('/\\. "$*<>:|?[]'):
            raise ValueError("use up to 63 letters, digits, '-' and '_'")
        return name

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        values = {}
        for name in cls.model_fields:
            priority = settings.getpriority(name) or 0
            if priority < SETTINGS_PRIORITIES["cmdline"] and os.environ.get(name):
                values[name] = os.environ[name]
            elif priority > SETTINGS_PRIORITIES["default"] and settings[name] not in (None, ""):
                values[name] = settings[name]
        named = re.match(r"[^/]*//[^/]*/([^?]+)", str(values.get("MONGO_URI")))
        if named and named[1] != "admin":
            values.setdefault("MONGO_DATABASE", unquote(named[1]))
        return cls.parse(values, "setting")
