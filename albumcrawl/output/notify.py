"""Delivers a message through Apprise, and keeps its URLs, which hold tokens, out of the log."""

import json
import logging
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import unquote

from albumcrawl.items import digest

#: A service that took a message and answers late would get it again.
ANSWER_SECONDS = 20
#: Addresses as the apps show them, where Apprise wants its own form.
_PASTED = {
    r"(?i)https?://oapi\.dingtalk\.com/robot/send/?\?access_token=(\w+)&?": r"dingtalk://\1/?",
    r"(?i)https?://open\.feishu\.cn/open-apis/bot/v2/hook/([\w-]+)/?": r"feishu://\1/",
}


def _utf8_bytes(text: str) -> int:
    return len(text.encode())


def _json_bytes(text: str) -> int:
    """As JSON spells it at its longest, with six bytes for a Chinese character."""
    return len(json.dumps(text))


class Limits(NamedTuple):
    most_bytes: int
    size_of: Callable[[str], int] = _utf8_bytes
    #: The least time from one message to the next.
    seconds: float = 1


#: By Apprise's name for the service. The sizes leave room for what it puts around a text.
_LIMITS = {
    "DingTalk": Limits(19_000, _json_bytes, 3.3),
    "WeCom Bot": Limits(2_040, _utf8_bytes, 3.3),
    "Feishu": Limits(19_000, _json_bytes, 0.7),
    "Lark (Feishu)": Limits(19_000, _json_bytes, 0.7),
}


class Service:
    """One robot, mailbox or webhook."""

    def __init__(self, plugin: Any) -> None:
        plugin.socket_read_timeout = max(plugin.socket_read_timeout, ANSWER_SECONDS)
        self._plugin, self.name = plugin, str(plugin.service_name)
        #: Tells it from other services, and gives nothing of its URL away.
        self.key = digest(plugin.url())[:10]
        self.limits = _LIMITS.get(self.name) or Limits(plugin.body_maxlen)

    def send(self, title: str, body: str, kind: str = "info") -> str | None:
        """Send plain text. Returns why it was not taken, or None if it was."""
        import apprise

        result = apprise.Apprise([self._plugin]).notify(body, title, kind, body_format="text")
        if result:
            return None
        said = next((entry.message for entry in result.logs()), f"{self.name} did not take it")
        return self._without_secrets(" ".join(said.split()))[:200].rstrip(".")

    def _without_secrets(self, said: str) -> str:
        """Apprise may quote the URL, or any part of it."""
        address = self._plugin.url().partition("://")[2]
        parts = re.split(r"[/:@?&]|\w+=", address)
        for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
            said = said.replace(part, "…") if len(part) > 3 else said
        return said


def services(urls: str) -> list[Service]:
    """The services in a setting's value. None at all, unless Apprise knows each of them."""
    import apprise

    for name in ("urllib3", "requests_oauthlib", "oauthlib"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    own_log = logging.getLogger("apprise")
    own_log.setLevel(logging.WARNING)  # its results tell why a message was refused
    own_log.propagate = False
    if roots := os.environ.get("SSL_CERT_FILE"):  # as for downloads
        os.environ.setdefault("REQUESTS_CA_BUNDLE", roots)
    for pasted, known in _PASTED.items():
        urls = re.sub(pasted, known, urls)
    found = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
    return list(map(Service, found)) if found.add(urls) else []


def send(urls: str, title: str, body: str, is_good: bool) -> bool:
    """Whether any of the services took it. A body that is too long for one is cut."""
    kind = "success" if is_good else "failure"
    refusals = [each.send(title, cut(body, each.limits, title), kind) for each in services(urls)]
    return None in refusals


def cut(text: str, limits: Limits, beside: str = "") -> str:
    """As much of the text as fits into a message that also holds `beside`."""
    room = limits.most_bytes - limits.size_of(beside)
    while text and (size := limits.size_of(text)) > room:
        text = text[: max(0, min(len(text) - 1, len(text) * room // size))]
    return text
