"""Sites and feeds as people write them."""

import re

from albumcrawl.utils import urls


def site_url(text: str) -> str | None:
    """A domain or address as a URL. A bare word or number is more likely a heading or a count."""
    url = urls.typed(text.strip().removeprefix("*."))
    host = urls.hostname(url or "")
    named = re.fullmatch(r"(?:[\w-]+\.)+[a-z][\w-]+|\d+\.\d+\.\d+\.\d+|localhost|.*:.*", host)
    return url if named or (url and re.search(r"://|:\d", text)) else None
