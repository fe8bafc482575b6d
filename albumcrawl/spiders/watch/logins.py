"""The logins of sources. They stay on this machine, in files that only its user can read."""

from contextlib import suppress
from pathlib import Path

from albumcrawl.config import Config
from albumcrawl.items import digest, identity
from albumcrawl.utils.files import replacing


def _path(config: Config, url: str) -> Path:
    return config.ALBUMCRAWL_HOME / "logins" / digest(config.MONGO_DATABASE, identity(url))


def save(config: Config, url: str, authorization: str) -> Path:
    path = _path(config, url)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(authorization.encode())
    path.chmod(0o600)
    return path


def headers(config: Config, url: str) -> dict[str, str]:
    with suppress(FileNotFoundError):
        return {"Authorization": _path(config, url).read_text()}
    return {}


def forget(config: Config, url: str) -> None:
    _path(config, url).unlink(missing_ok=True)
