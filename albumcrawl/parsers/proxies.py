"""Proxies as people and vendors list them."""

import re
from pathlib import Path
from urllib.parse import quote, unquote

from albumcrawl.errors import BadInput
from albumcrawl.utils.userfiles import read_lines

_ADDRESS = r"(?P<host>[\w-]+(?:\.[\w-]+)*)[:：](?P<port>\d{1,5})"
_LOGIN = r"(?P<user>[^:\s]+):(?P<password>\S+)"
_FORMS = (rf"(?:{_LOGIN}@)?{_ADDRESS}/?", rf"{_ADDRESS}:{_LOGIN}")


def proxy_url(text: str, where: str) -> str:
    """`[http://][user:password@]host:port`, or `host:port:user:password` as vendors list them."""
    for form in _FORMS:
        match = re.fullmatch(rf"(?i:http://)?{form}", text)
        if match and 0 < int(match["port"]) < 65536:
            parts = [quote(unquote(match[name] or ""), safe="") for name in ("user", "password")]
            login = f"{parts[0]}:{parts[1]}@" if match["user"] else ""
            return f"http://{login}{match['host'].lower()}:{match['port']}"
    # The text may hold a password, so it is not repeated.
    raise BadInput(f"{where} is not an HTTP proxy: write http://[user:password@]host:port.")


def read_proxies(path: Path) -> list[str]:
    lines = [(number, re.sub(r"\s+#.*", "", line)) for number, line in read_lines(path)]
    if len(lines) > 1 and not re.search(r"[:：]\d", lines[0][1]):
        del lines[0]  # a title
    if not lines:
        raise BadInput(f"{path} holds no proxy.")
    return [proxy_url(line, f"{path}, line {number}") for number, line in lines]
