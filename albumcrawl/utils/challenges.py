"""The usual titles of captcha and challenge pages: a short cut to knowing that we are blocked."""

import re

from w3lib.encoding import html_to_unicode

#: Challenges are small. Only these are decoded, to keep the test cheap.
MAX_BYTES = 40_000
_TITLE = re.compile(r"<title[^>]*>\s*([^<]{0,200}?)\s*</title", re.IGNORECASE)
# The whole title, give or take the site's name: an article may be about captchas.
_CHALLENGE = re.compile(
    r"(?:.{0,4}|.{0,20}[-_|] *)"
    r"(?:(?:安全|访问|人机|滑动|身份)验证(?:中心)?|(?:请输入)?验证码|访问(?:过于|太)频繁|访问异常"
    r"|just a moment|attention required|checking your browser|security check|are you a robot"
    r"|verify you are (?:a )?human|captcha|access denied)"
    r"[.…!?！]*(?: *[-_|].{0,20})?",
    re.IGNORECASE,
)


def challenge(body: bytes, content_type: str) -> str | None:
    if len(body) > MAX_BYTES or not re.search(
        rb"(?i)<(?:html|head|body|!doctype html)|^\s*<title", body
    ):
        return None
    title = _TITLE.search(html_to_unicode(content_type, body)[1])
    return "a challenge page" if title and _CHALLENGE.fullmatch(title[1]) else None
