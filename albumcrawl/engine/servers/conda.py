"""Installs a program from conda-forge, or from a mirror of it, into the user's cache."""

import asyncio
import base64
import re
import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote

import platformdirs
from filelock import FileLock

from albumcrawl.errors import BadInput, Fatal

_LOGIN = re.compile(r"(?<=://)(.*)@")


def install(package: str, series: str, otherwise: str, channel: str = "conda-forge") -> Path:
    """The folder of a package and all that it needs. `otherwise` is advice for a failure."""
    cache = platformdirs.user_cache_path("albumcrawl", ensure_exists=True)
    prefix = cache / f"{package}-{series}"
    with FileLock(f"{prefix}.lock"):
        if (prefix / ".complete").exists():
            return prefix
        address, login = _split(channel.strip())
        print(_without_token(f"Installing {package} from {address} into {prefix}"), file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=cache) as downloads:
            try:
                # Not asyncio.run, which would unset the event loop that Scrapy has made.
                with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
                    spec = f"{package} {series}.*"
                    runner.run(_fetch(spec, address, login, prefix, Path(downloads)))
            except Exception as error:  # rattler's errors share no base class
                cause = str(error).strip().partition("\n")[0]
                failure = _without_token(f"Cannot install {package} from {address} ({cause}).")
                raise Fatal(
                    f"{failure} Check the network, set CONDA_CHANNEL to the URL of a mirror of "
                    f"conda-forge, or {otherwise}."
                ) from None
        (prefix / ".complete").touch()
    return prefix


def _split(channel: str) -> tuple[str, str]:
    """The address and the login in it. rattler would print a login, and save it with packages."""
    if not re.fullmatch(r"[\w-]+|(https?://|file://|/).+", channel):
        raise BadInput("CONDA_CHANNEL must be a mirror's URL, such as https://HOST/conda-forge.")
    login = _LOGIN.search(channel)
    return _LOGIN.sub("", channel), unquote(login[1]) if login else ""


def _without_token(text: str) -> str:
    return re.sub(r"/t/[^/\s]+", "/t/…", text)


async def _fetch(spec: str, channel: str, login: str, prefix: Path, downloads: Path) -> None:
    import rattler

    headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
    client = rattler.Client([rattler.networking.RetryMiddleware()], headers if login else None)
    records = await rattler.solve(
        [channel],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index", client=client, show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=downloads / "packages", client=client, show_progress=True
    )
