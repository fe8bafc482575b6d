"""The connection to Redis, and the Lua scripts that run there."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import resources
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.retry import Retry
from scrapy.settings import BaseSettings
from scrapy_redis.connection import get_redis_from_settings

from albumcrawl.errors import BadInput, Fatal, Unavailable

Server = redis.Redis
_encode = json.JSONEncoder(separators=(",", ":")).encode


@contextmanager
def reaching_redis() -> Iterator[None]:
    """Turn the driver's errors into one line. Also a decorator."""
    try:
        yield
    except redis.OutOfMemoryError:
        raise Unavailable("Redis is out of memory. Raise its maxmemory.") from None
    except (redis.AuthenticationError, redis.exceptions.NoPermissionError) as error:
        raise Fatal(f"Redis refuses us ({str(error)[:100]}). Check REDIS_URL.") from None
    except redis.RedisError as error:
        raise Unavailable(f"Redis is not available ({str(error).rstrip('.')}).") from None


def is_scrapy_redis_project(settings: BaseSettings) -> bool:
    """Whether scrapy-redis's settings say where Redis is. For its components, that is localhost."""
    components = [settings["SCHEDULER"], settings["DUPEFILTER_CLASS"], *settings["ITEM_PIPELINES"]]
    return any(settings[f"REDIS_{name}"] for name in ("HOST", "PORT", "PARAMS")) or any(
        "scrapy_redis." in str(component) for component in components
    )


def client(settings: BaseSettings, url: str | None) -> Server:
    """By scrapy-redis's own settings, such as REDIS_HOST and REDIS_PARAMS, unless `url` is set."""
    given = settings.getdict("REDIS_PARAMS")
    params = {"socket_timeout": 5, "socket_connect_timeout": 4} | given
    params |= {
        "decode_responses": True,
        "protocol": 2,
        "retry_on_timeout": False,
        "retry": Retry(NoBackoff(), 0),  # callers know which steps are safe to repeat
    }
    ours = {name: settings[name] for name in ("REDIS_HOST", "REDIS_PORT", "REDIS_DB")}
    try:
        server: Server = get_redis_from_settings(
            BaseSettings(ours | {"REDIS_PARAMS": params, "REDIS_URL": url})
        )
    except ValueError:
        # The driver's message may quote the password.
        raise BadInput(
            "REDIS_URL is not a usable redis:// URL. Percent-encode any password in it."
        ) from None
    except TypeError as error:
        raise BadInput(f"Bad setting 'REDIS_PARAMS': {error}.") from None
    return server


def connect(settings: BaseSettings, url: str | None) -> Server:
    """A client whose server has answered, and is one that keeps what it is given."""
    server = client(settings, url)
    try:
        with reaching_redis():
            info: Any = server.info()
    except Unavailable as error:
        raise Unavailable(f"{error} Check {'REDIS_URL' if url else 'REDIS_HOST'}.") from None
    if info.get("cluster_enabled"):
        raise Fatal("Redis is a cluster, and albumcrawl needs a single server.")
    # Of our keys only lanes expire, and a lost lane costs no page.
    if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
        raise Fatal(
            f"Redis would drop pages when full: its maxmemory-policy is {policy}. "
            "Set it to noeviction."
        )
    if int(str(info["redis_version"]).partition(".")[0]) < 7:
        raise Fatal(f"Redis {info['redis_version']} is too old: albumcrawl needs 7 or later.")
    return server


@cache
def _script(name: str) -> Script:
    folder = resources.files("albumcrawl.engine.frontier") / "lua"
    shebang, _, body = (folder / f"{name}.lua").read_bytes().partition(b"\n")
    source = b"\n".join([shebang, (folder / "common.lua").read_bytes(), body])
    return Script(None, source)  # type: ignore[arg-type]


def run(server: Server, script: str, prefix: str, args: dict[str, Any], *rest: bytes | str) -> Any:
    with reaching_redis():
        return _script(script)(args=(prefix, _encode(args), *rest), client=server)
