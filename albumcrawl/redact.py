"""Hides passwords and tokens in text that people will see."""

import re
from typing import Any

_PASSWORD = re.compile(r"(?<=://)([^/\s:]*):[^/\s]*@")
_SECRET_VALUE = re.compile(
    r"(?i)([?&;](?:[\w.-]*(?:token|secret|passw(?:or)?d|pwd|(?:api|app|access|auth|pass|rss)[_-]?key"
    r"|[_-]key|signature|session_?id)|key|auth|pass|sign|sig|code)=)[^&#\s,]*[^&#\s,.:)]"
)


def without_secrets(text: str) -> str:
    """The text with the passwords and tokens in its URLs hidden, to be shown to people."""
    return _SECRET_VALUE.sub(r"\1…", _PASSWORD.sub(r"\1:…@", text))


def without_logins(value: Any) -> Any:
    """A string or a list of them, with no `user:password@` in any address."""
    if isinstance(value, list):
        return list(map(without_logins, value))
    return re.sub(r"(?<=://)[^/\s]*@", "", value) if isinstance(value, str) else value
