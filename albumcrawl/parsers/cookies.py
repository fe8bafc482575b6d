"""Cookies as browsers export them: a Netscape cookies.txt, or an extension's JSON."""

import json
import re
from http.cookiejar import Cookie
from pathlib import Path
from typing import Any

from albumcrawl.errors import BadInput
from albumcrawl.utils.userfiles import read_text


def read_cookies(path: Path) -> list[Cookie]:
    """Messages never quote the file, which is as secret as a password."""
    text = read_text(path).strip()
    cookies = _json(path, text) if text.startswith(("[", "{")) else _netscape(path, text)
    if not cookies:
        raise BadInput(f"{path} holds no cookie.")
    if all(cookie.is_expired() for cookie in cookies):
        raise BadInput(f"All cookies in {path} (COOKIES_FILE) have expired. Export them again.")
    return cookies


def dumps(cookie: Cookie) -> str:
    return json.dumps({name: value for name, value in vars(cookie).items() if name[0] != "_"})


def loads(text: str) -> Cookie:
    return Cookie(**json.loads(text), rest={})


def _netscape(path: Path, text: str) -> list[Cookie]:
    cookies = []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        try:
            cells = line.split("\t" if "\t" in line else None, 6)  # editors turn tabs into spaces
            if line.count("\t") < 6 and not re.fullmatch(r"-?[\d.]*", cells[4].strip()):
                cells.insert(4, "")  # the empty expiry was left out
            domain, subdomains, folder, secure, expires, name, *value = cells
            expires = expires.strip() or "0"
            wide, secure_only = subdomains.upper() == "TRUE", secure.upper() == "TRUE"
            cookies.append(
                _cookie(name, "".join(value), domain, wide, folder, secure_only, float(expires))
            )
        except (ValueError, IndexError, OverflowError):
            raise BadInput(f"{path}, line {number} is not a line of a cookies.txt file.") from None
    return cookies


def _json(path: Path, text: str) -> list[Cookie]:
    try:
        data: Any = json.loads(text)
        return [
            _cookie(
                entry["name"].strip(),
                str(entry["value"]),
                entry["domain"],
                not entry.get("hostOnly", not entry["domain"].startswith(".")),
                entry.get("path") or "/",
                entry.get("secure") is True,
                float(entry.get("expirationDate") or entry.get("expires") or 0),
            )
            for entry in (data["cookies"] if isinstance(data, dict) else data)
        ]
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}, line {error.lineno} is not valid JSON.") from None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise BadInput(f"{path} must list cookies, each with a name, value and domain.") from None


def _cookie(
    name: str, value: str, domain: str, subdomains: bool, path: str, secure: bool, expires: float
) -> Cookie:
    if not (host := domain.lower().strip(".")):
        raise ValueError("a cookie for every domain")
    return Cookie(
        version=0, name=name, value=value, port=None, port_specified=False,
        domain=f".{host}" if subdomains else host,
        domain_specified=subdomains, domain_initial_dot=subdomains,
        path=path, path_specified=True, secure=secure,
        expires=int(expires) if expires > 0 else None,
        discard=False, comment=None, comment_url=None, rest={},
    )  # fmt: skip
