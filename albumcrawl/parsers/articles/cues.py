"""Words that hint at what a part of a page is. The fitted weights say how much each kind counts."""

import re
from functools import lru_cache

_NAMES = {
    "body": "articlebody artibody endtext trs zoom ozoom prose markdown rte zhengwen zw richtext",
    "comment": "comment comments cmt cmts tie pinglun disqus respond reply replies discussion",
    "foot": "footer foot copyright contentinfo colophon banquan",
    "legal": "disclaimer statement legal terms tos agreement disclosure shengming mianze",
    "related": "related relate relative recommend recommended recommendations recirc popular "
    "trending hot rank xgyd xgxw xiangguan tuijian outbrain taboola teaser recent latest",
    "share": "share sharing social sharedaddy bdsharebuttonbox fenxiang qrcode ewm reward donate",
    "side": "aside sidebar side complementary rail",
    "menu": "nav navbar navigation menu breadcrumb breadcrumbs crumb crumbs pagination "
    "pager toolbar",
    "offer": "ad ads advert advertisement gg promo promotion sponsor newsletter subscribe cta "
    "subscription signup paywall offer login download",
    "popup": "cookie cookies onetrust consent modal popup dialog gdpr overlay",
    "byline": "author byline bio meta info date time source editor tags laiyuan",
    "caption": "figcaption caption credit",
    "contents": "toc tableofcontents catalog",
}
_KINDS = {word: kind for kind, words in _NAMES.items() for word in words.split()}
_HINTING = frozenset(_KINDS)
#: The hints at parts that are seldom the article.
FURNITURE = frozenset({"comment", "foot", "legal", "related", "side", "menu", "popup"})
_BODY_NAME = re.compile(r"(?:article|post|entry|story|news|blog)[-_]{0,2}(?:content|body|te?xt)")
_HUMP = re.compile(r"([A-Z][a-z]+)")
#: Turns letters to lower case and all else to spaces, several times as fast as a pattern.
_LOWER_LETTERS = bytes(code | 32 if bytes([code]).isalpha() else 32 for code in range(256))
_NOT_LETTERS = re.compile(r"[\W_]+")

#: The class names of an element that holds a headline.
TITLE_NAME = re.compile(r"(?i)tit|headline|biaoti|\bbt\b")
#: The line that links to the article before or after this one.
NEIGHBOUR = re.compile(r"\W*[上下前后]一[篇条则]")
_OPENING = re.compile(
    r"\W{0,3}(?:"
    r"(?P<end>[责責]任?[编編][辑輯]?\W|编辑\W|上一[篇条]|下一[篇条]"
    r"|分享让更多人看到|网友评论|热门评论"
    r"|(?:发表|全部|最新)评论|leave a (?:reply|comment)|about the author|\d* ?comments?\W*$"
    r"|(?:previous|next) (?:post|article|story))"
    r"|(?P<related>(?:相[关關]|推[荐薦]|延伸|热门|更多|往期|精彩)(?:阅读"
    r"|閱讀|新闻|新聞|文章|推荐|报道|链接"
    r"|内容|资讯|回顾)|猜你喜欢|related\b|read (?:more|next|also)|see also"
    r"|also read|more (?:from|on)\b"
    r"|you m\w+ (?:also )?like|recommended\b)"
    r"|(?P<tool>分享[到至]?\W*$|分享[到至]|扫一扫|扫码|打印"
    r"|关闭窗口|字[号体]\W|返回\w{2,4}\W*$|点击(?:进入|下载|关注)"
    r"|下载\w{0,6}(?:客户端|app)|(?:欢迎|长按)(?:关注|识别)|share\b|advertisement|sign up|subscribe"
    r"|follow us|click here)"
    r"|(?P<byline>(?:本文|文章|信息)?(?:来\s?源|來源|作\s?者|原标题"
    r"|关键[词字]|标签|分类|链接)\s?[:：>]|发[布表](?:时间|日期|于)"
    r"|(?:by|posted|published|updated|last updated|written by|tags|filed under)\b)"
    r"|(?P<legal>(?:免责|版权|特别|郑重|重要|法律)?(?:声明|申明)\W"
    r"|风险提示|notice:|copyright|disclaimer"
    r"|(?:用户|服务|使用|隐私)(?:协议|条款|政策)\W*$|terms (?:of|and)\b)"
    r")"
)
_LEGAL = re.compile(
    r"©|仅代表该?作者|仅提供信息(?:存储|发布)|未经.{0,16}(?:不得|禁止|严禁"
    r"|请勿)(?:转载|复制)|版权所有(?![人者权])"
    r"|ICP[备证]|网友评论仅供|跟[帖贴].{0,6}(?:公约|规定)|凡本网注明"
    r"|转载请注明|ll [Rr]ights [Rr]eserved"
)


def name_words(names: str) -> list[str]:
    """`post-body mainText` gives post, body, maintext, main and text."""
    names = names[:200]
    return ascii_words(names if names.islower() else " ".join([names, *_HUMP.split(names)]))


def ascii_words(text: str) -> list[str]:
    """The runs of the letters a to z, in lower case."""
    return text.encode("ascii", "replace").translate(_LOWER_LETTERS).decode().split()


@lru_cache(maxsize=2048)
def hints(tag: str, names: str) -> frozenset[str]:
    """The kinds of part that an element's tag and names suggest, such as "comment"."""
    words = [tag, *name_words(names)]
    if _BODY_NAME.search(names.lower()):
        words.append("articlebody")
    return frozenset(map(_KINDS.__getitem__, _HINTING.intersection(words)))


def phrase(text: str) -> str | None:
    """The kind of stock phrase that a line is, such as "related" or "legal"."""
    if len(text) > 400:
        return None
    if match := _OPENING.match(text[:40].lower()):
        return match.lastgroup
    return "legal" if _LEGAL.search(text) else None


def letters(text: str) -> str:
    """What two spellings of one text have in common."""
    return _NOT_LETTERS.sub("", text).lower()
