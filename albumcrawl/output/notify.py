"""Delivers a message through Apprise, and keeps its URLs, which hold tokens, out of the log."""

import logging
from typing import Any


def services(urls: str) -> Any:
    """None unless Apprise knows all of them."""
    import apprise

    for name in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    found = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
    return found if found.add(urls) and len(found) else None


def send(urls: str, title: str, body: str, is_good: bool) -> bool:
    """Whether any of the services took it."""
    kind = "success" if is_good else "failure"
    whole = services(urls)
    sent = []
    for service in list(whole or ()):
        whole.clear()
        whole.add(service)
        sent.append(whole.notify(body, title, notify_type=kind, body_format="text"))
    return any(sent)
