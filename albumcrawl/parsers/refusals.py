"""Pages that any site may send in place of the real one: challenges, "not found", forwards."""

import re

from w3lib.encoding import html_to_unicode

from albumcrawl import urls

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
_NOT_FOUND = re.compile(
    r"^\W*(?:error )?404\b(?: not found| error)?\W*(?:$|[-_|])"
    r"|^\W*(?:page )?not found\W*(?:$|[-_|])"
    r"|^.{0,12}(?:页面|网页|文章|内容|稿件).{0,4}(?:不存在|未找到|找不到|没有找到|已?被?删除|已下线)"
    r"|^.{0,6}(?:找不到|未找到|没有找到).{0,3}(?:页面|网页)|^404(?:错误|页面)",
    re.IGNORECASE,
)
_FORWARD = re.compile(
    r"""(?i)(?:location\.replace\(|location(?:\.href)?\s*=\s*|;\s*url=)["']?(http[^"'\s>]+)"""
)


def challenge(body: bytes, content_type: str) -> str | None:
    if len(body) > MAX_BYTES or not re.search(
        rb"(?i)<(?:html|head|body|!doctype html)|^\s*<title", body
    ):
        return None
    title = _TITLE.search(html_to_unicode(content_type, body)[1])
    return "a challenge page" if title and _CHALLENGE.fullmatch(title[1]) else None


def says_not_found(title: str) -> bool:
    return _NOT_FOUND.search(title) is not None


def forwarding_address(html: str) -> str | None:
    """Where a page that is only a script or meta redirect leads."""
    match = _FORWARD.search(html)
    return urls.absolute(match[1].replace("&amp;", "&")) if match else None
