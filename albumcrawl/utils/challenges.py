"""The usual titles of captcha and challenge pages: a short cut to knowing that we are blocked."""

import re

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

#: Challenges are small. Only these are decoded, to keep the test cheap.
MAX_BYTES = 40_000
#: No challenge has so many characters in its paragraphs; or so many, and a date.
MIN_PROSE, MIN_DATED_PROSE = 150, 30
_DATE = re.compile(r"(?<!\d)20\d\d[-/.年]\d\d?[-/.月]\d")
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


def challenge(body: bytes, content_type: str, status: int = 200) -> str | None:
    """A few words for the page, if it is a challenge."""
    if len(body) > MAX_BYTES or not re.search(
        rb"(?i)<(?:html|head|body|!doctype html)|^\s*<title", body
    ):
        return None
    title = _TITLE.search(html := html_to_unicode(content_type, body)[1])
    if not (title and _CHALLENGE.fullmatch(title[1])) or (status == 200 and _has_content(html)):
        return None
    return "a challenge page"


def _has_content(html: str) -> bool:
    """Whether the page has much to read, or a date and a paragraph: it is then about its title."""
    page = LexborHTMLParser(html)
    page.strip_tags(["script", "style", "noscript", "title", "a", "form"])
    prose = sum(len("".join(each.text().split())) for each in page.css("p"))
    return prose > (MIN_DATED_PROSE if _DATE.search(page.text()) else MIN_PROSE)
