"""Saves a page as a test case for a bug report, with nothing in it that names the user."""

import html
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from selectolax.lexbor import LexborHTMLParser

from albumcrawl.utils.files import replacing

HIDDEN = "REMOVED"
#: Where sites greet the reader, and keep the reader's tokens.
_PERSONAL = (
    "script:not([type*=ld]), iframe, input[type=hidden], meta[name*=token i], #db-global-nav, "
    ".top-nav-info, .nav-user-account, #interest_sect_level, #u, .ntes-nav-loginout"
)
_ACCOUNT = re.compile(r"([^<>\"']{1,40})的[帐账]号|class=\"?s?-?user-?name[^>]*>([^<]{1,40})")
_TOKEN = re.compile(r"(?i)(?<=[?&;])((?:ck|uid|user_?id|\w*token)=)[^&\"'\s<]+")
#: A shorter cookie, such as `1` or `en`, names nobody, and is all over any page.
MIN_SECRET = 4


def anonymous(text: str, cookies: Iterable[str]) -> str:
    """The page without the account's name, the cookies' values, scripts and form tokens."""
    secrets = {(name or other).strip() for name, other in _ACCOUNT.findall(text)} - {"", "我", "你"}
    for value in cookies:
        pieces = [value.strip('"'), unquote(value), *re.split(r"[\":|&=,]", unquote(value))]
        secrets.update(piece for piece in pieces if len(piece) >= MIN_SECRET)
    if text.lstrip().startswith("<"):
        page = LexborHTMLParser(text)
        for node in page.css(_PERSONAL):
            node.decompose(recursive=False)
        text = page.html or ""
    for secret in sorted(secrets, key=len, reverse=True):
        spellings = {secret, quote(secret), html.escape(secret, False), json.dumps(secret)[1:-1]}
        for spelling in spellings:
            text = text.replace(spelling, HIDDEN)
    return _TOKEN.sub(rf"\1{HIDDEN}", text)


def save(stem: Path, text: str, case: Mapping[str, Any]) -> Path:
    """Write the page and its JSON, as tests/cases has them. Returns the page's path."""
    page = stem.with_suffix(".html" if text.lstrip().startswith("<") else ".txt")
    labels = json.dumps(case, ensure_ascii=False, indent=2) + "\n"
    for path, content in ((page, text), (stem.with_suffix(".json"), labels)):
        with replacing(path) as file:
            file.write(content.encode(errors="replace"))
    return page
