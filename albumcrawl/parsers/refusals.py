"""Pages that any site may send in place of the real one: challenges, "not found", forwards."""

import re

from selectolax.lexbor import LexborHTMLParser

from albumcrawl.utils import urls

_NOT_FOUND = re.compile(
    r"^\W*(?:error )?404\b(?: not found| error)?\W*(?:$|[-_|])"
    r"|^\W*(?:page )?not found\W*(?:$|[-_|])"
    r"|^.{0,12}(?:页面|网页|文章|内容|稿件).{0,4}(?:不存在|未找到|找不到|没有找到|已被?删除|已下线)"
    r"(?:了|或.{2,8})?\W*(?:$|[-_|])"
    r"|^.{0,6}(?:找不到|未找到|没有找到).{0,3}(?:页面|网页)|^404(?:错误|页面)",
    re.IGNORECASE,
)
_APOLOGY = re.compile(
    r"(?i)抱歉|对不起|[您你]|[页网][面页]|404|found|(?:^|[-_|\s])[该此本]?(?:文章|内容|稿件)"
)
#: A page that only forwards is small, and says no more than "click here if nothing happens".
MAX_FORWARD_SIZE, MAX_FORWARD_WORDS, MAX_FORWARD_LINKS = 20_000, 160, 2
#: A later refresh keeps a screen up to date, or ends a session.
MAX_DELAY_SECONDS = 30
_REFRESH = re.compile(r"""(?i)\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?['"]?([^'"]+)""")
_JUMP = re.compile(
    r"""(?<![\w$-])(?<!var )(?<!let )(?<!const )location"""
    r"""(?:\.(?:replace|assign)\s*\(|(?:\.href)?\s*=)\s*(["'`])([^"'`\n]++)\1(?!\s*\+)"""
)
_COMMENT = re.compile(r"(?m)/\*[^*]*+\*/|(?:^|(?<=[\s;]))//.*")
_CONDITION = re.compile(r"\b(?:if|else|case|catch)\b|&&|\|\||click")


def says_not_found(title: str) -> bool:
    return _NOT_FOUND.search(title) is not None


def is_an_apology(title: str) -> bool:
    """Whether a title speaks to its reader or of its own page, as no headline does."""
    return _APOLOGY.search(title) is not None


def forwarding_address(html: str, url: str = "") -> str | None:
    """Where the page at `url` leads, if it is only a script or meta redirect."""
    if len(html) > MAX_FORWARD_SIZE or not ("location" in html or "refresh" in html.lower()):
        return None
    page = LexborHTMLParser(html)
    scripts = [script.text() for script in page.css("script")]
    if body := page.css_first("body[onload]"):
        scripts.append(body.attributes["onload"] or "")
    base = page.css_first("base[href]")
    start = (base and urls.absolute(base.attributes["href"] or "", url)) or url
    page.strip_tags(["script", "style", "noscript", "template"])
    is_bare = (
        len("".join(page.body.text().split()) if page.body else "") <= MAX_FORWARD_WORDS
        and len(page.css("a[href]")) <= MAX_FORWARD_LINKS
        and not page.css_first("form, frame, h1 ~ p ~ p")
    )
    targets = [
        refresh_address(meta.attributes["content"] or "", start, MAX_DELAY_SECONDS * is_bare)
        for meta in page.css("meta[http-equiv=refresh i][content]")
    ]
    if is_bare:
        targets += [urls.absolute(link, start) for link in map(_jump, scripts) if link]
    return next((target for target in targets if target and target != url), None)


def refresh_address(value: str, url: str, max_delay: int = MAX_DELAY_SECONDS) -> str | None:
    """Where a Refresh header or meta tag, such as `0; url=/new`, leads from `url`."""
    match = _REFRESH.match(value)
    target = urls.absolute(match[2], url) if match and int(match[1]) <= max_delay else None
    return target if target != url else None


def _jump(script: str) -> str | None:
    """The address that a script goes to whatever happens, and not only on a phone or a click."""
    script = _COMMENT.sub("", script)
    for jump in list(_JUMP.finditer(script))[:5]:
        statements = [""]  # the unfinished one at each depth of braces
        for piece in re.split(r"([{};])", script[: jump.start()]):
            if piece == "{":
                statements.append("")
            elif piece in ("}", ";"):
                statements = [*statements[: -2 if piece == "}" else -1], ""]
            else:
                statements[-1] += piece
        if not _CONDITION.search(" ".join(statements)):
            return jump[2].replace("\\/", "/").replace("&amp;", "&")
    return None
