"""Douban Music with made-up albums, in the real site's markup."""

import gzip
import html
import json
import random
import re
import struct
import zlib
from functools import cache
from urllib.parse import parse_qs, unquote, urlsplit

from tests.web.server import Reply

HOST, COVERS = "music.douban.com", "img1.doubanio.com"
FIRST_ID = 26590388
GENRES = ["摇滚", "流行", "民谣", "电子", "爵士", "原声", "古典", "说唱", "放克/灵歌/R&B"]
WORDS = "夜 海 风 城市 夏天 远方 星 雨 旅人 回声 黎明 河 灯火 山 梦 列车".split()  # noqa: SIM905


def url(number):
    """The address of the album with this number. Number 0 is the default start."""
    return f"https://{HOST}/subject/{FIRST_ID + number}/"


def number_of(address):
    match = re.search(r"/subject/(\d+)/$", address)
    return int(match[1]) - FIRST_ID if match else None


def make_album(number, count):
    """Album n recommends n+1 and 2n+1 to 2n+2, so all are reachable, and others at random."""
    rng = random.Random(number)
    linked = [number + 1, 2 * number + 1, 2 * number + 2, *(rng.randrange(count) for _ in range(7))]
    return {
        "title": "".join(rng.sample(WORDS, 2)) + f" No. {number}",
        "rating": round(min(9.9, max(3, rng.gauss(7.9, 0.9))), 1),
        "rating_count": int(rng.lognormvariate(6, 1.5)) + 10,
        "performers": [f"练习乐队 {rng.randrange(200)}"],
        "genres": rng.choices(GENRES, range(len(GENRES), 0, -1)),
        "release_date_text": f"{int(rng.triangular(1962, 2026, 2015))}-{rng.randint(1, 12):02}-15",
        "publisher": "练习唱片",
        "barcode": f"{number:013}",
        "tracks": ["".join(rng.sample(WORDS, 3)) for _ in range(12)],
        "recommended": list(dict.fromkeys(n % count for n in linked)),
        "other_versions": [],
    }


def album_page(number, album, padding=""):
    escape, cover = html.escape, album.get("cover", cover_url(number, "m"))
    performers = " / ".join(f'<a href="/search?q=x">{escape(p)}</a>' for p in album["performers"])
    lines = {
        "流派": escape(" / ".join(album["genres"])),
        "专辑类型": "专辑",
        "介质": "CD",
        "发行时间": album["release_date_text"],
        "出版者": album["publisher"],
        "唱片数": "1",
        "条形码": album["barcode"],
        "其他版本": " ".join(f'<a href="{url(n)}">x</a>' for n in album["other_versions"]),
    }
    info = f'<span><span class="pl">表演者:\n {performers}</span></span><br>' if performers else ""
    info += "".join(f'<span class="pl">{k}:</span>&nbsp;{v}\n<br>' for k, v in lines.items() if v)
    rating = f'<strong class="ll rating_num" property="v:average">{album["rating"] or ""}</strong>'
    if album["rating"]:
        rating += f'<span property="v:votes">{album["rating_count"]}</span>人评价'
        rating += "".join(f'<span class="rating_per">{s}%</span>' for s in (50, 30, 15, 3.5, 1.5))
    tracks = "".join(f'<li class="indent">{escape(track)}</li>' for track in album["tracks"])
    recommended = "".join(
        f'<dl class="subject-rec-list"><dt><a href="{url(n)}"><img src="{cover}"></a></dt>'
        f'<dd><a href="{url(n)}">No. {n}</a></dd></dl>'
        for n in album["recommended"]
    )
    return f"""<!DOCTYPE html><html lang="zh-cmn-Hans"><head><meta charset="utf-8">
<title>{escape(album["title"])} (豆瓣)</title><meta property="og:url" content="{url(number)}">
</head><body><a href="https://accounts.douban.com/passport/login">登录</a><p hidden>载入中</p>
<div id="wrapper"><h1><span>{escape(album["title"])}</span></h1>
<div id="mainpic"><a class="nbg" href="{cover}"><img src="{cover}" rel="v:photo"></a></div>
<div id="info" class="ckd-collect">{info}</div><div id="interest_sectl">{rating}</div>
<div class="track-list"><ul class="track-items indent">{tracks}</ul></div>
<div id="db-rec-section">{recommended}</div>{padding}</div></body></html>"""


def list_page(numbers, next_link=None):
    rows = "".join(
        f'<tr class="item"><td><a class="nbg" href="{url(n)}">x</a></tr>' for n in numbers
    )
    return f"<title>豆瓣音乐标签</title><table>{rows}</table>{paginator(next_link)}"


def paginator(next_link):
    link = f'<a href="{next_link}">后页</a>' if next_link else "后页"
    return f'<div class="paginator"><span class="next">{link}</span></div>'


def doulist_page(entries, next_link=None):
    """An entry is an album's number, or any other address. Each comment links to album 0."""
    rows = "".join(
        f'<div class="doulist-item"><div class="bd doulist-subject"><div class="title">'
        f'<a href="{entry if isinstance(entry, str) else url(entry)}">x</a></div></div>'
        f'<blockquote class="comment"><a href="{url(0)}">不如这张</a></blockquote></div>'
        for entry in entries
    )
    return f'<div class="article"><div id="doulist-info"></div>{rows}{paginator(next_link)}</div>'


def collection_page(numbers, next_link=None):
    rows = "".join(
        f'<div class="item"><ul><li class="title"><a href="{url(n)}"><em>x</em></a></ul></div>'
        for n in numbers
    )
    return (
        f'<title>练习者听过的音乐</title><div class="grid-view">{rows}</div>{paginator(next_link)}'
        f'<div class="aside"><a href="{url(0)}">推荐</a></div>'
    )


def search_page(numbers, total, error=""):
    items = [{"tpl_name": "search_subject", "url": url(n), "title": "x"} for n in numbers]
    items += [{"tpl_name": "search_common", "url": "https://www.douban.com/personage/1/"}][:total]
    data = json.dumps({"count": 15, "error_info": error, "items": items, "total": total})
    return f'<div id="root"></div><script>window.__DATA__ = {data};\nlocation.hash = ""</script>'


def cover(number):
    """A PNG of one pixel, in a colour of the album's own."""

    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    head, pixel = struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0), zlib.compress(number.to_bytes(4))
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [b"IHDR" + head, b"IDAT" + pixel, b"IEND"]))


def cover_url(number, size="l"):
    return f"https://{COVERS}/view/subject/{size}/public/s{number}.jpg"


def covers(hit):
    if not (asked := re.fullmatch(r"/view/subject/l/public/s(\d+)\.jpg", hit.path)):
        return None
    if not re.match(r"https://\w+\.douban\.com/", hit.headers.get("referer", "")):
        return Reply("I'm a teapot.", 418, "image/jpeg")
    return Reply(cover(int(asked[1])), content_type="image/jpeg")


def chart_page(numbers):
    song = '<li class="clearfix"><h3 class="icon-play"><a href="javascript:;">夜航</a></h3></li>'
    rows = "".join(f'<li><p class="entry"><a href="{url(n)}">x</a> / y</p></li>' for n in numbers)
    return (
        f'<title>豆瓣音乐排行榜</title><div id="content"><ul class="col5">{song * 20}</ul>'
        f'<div class="aside"><div class="mod"><ul class="col3">{rows}</ul></div></div></div>'
    )


@cache
def reviews():
    """Brings a page to the size and the element count of a real one: 87 KB and about 900."""
    rng = random.Random(0)

    def words(count):
        return "".join(chr(0x4E00 + int(rng.paretovariate(0.6)) % 3000) for _ in range(count))

    gap = "\n" + " " * 12
    review = (
        '<div class="main review-item" id="r{n}">{g}<header class="main-hd">{g}'
        '<a href="https://www.douban.com/people/{n}/" class="avator">{g}<img width="24" '
        'height="24" src="https://img1.doubanio.com/icon/u{n}.jpg"></a>{g}'
        '<span class="allstar50 main-title-rating" title="力荐"></span>{g}'
        '<span content="2020-01-01" class="main-meta">2020-01-01 12:00:00</span></header>{g}'
        '<div class="main-bd"><h2><a href="https://music.douban.com/review/{n}/">{title}</a></h2>{g}'
        '<div class="review-short" data-rid="{n}"><div class="short-content">{g}{text}{g}&nbsp;('
        '<a href="javascript:;" class="unfold" title="展开">展开</a>)</div></div>{g}'
        '<div class="action"><a href="javascript:;" class="action-btn up" data-rid="{n}">{g}'
        "<span>12</span></a></div></div></div>{g}"
    )
    script = "".join(
        f"var v{rng.getrandbits(32):x} = load('{rng.getrandbits(48):x}');\n" for _ in range(330)
    )
    items = (
        review.format(n=rng.getrandbits(27), g=gap, title=words(8), text=words(85))
        for _ in range(58)
    )
    return "".join(items) + f"<script>{script}</script>"


class Douban:
    """`count` albums. `changes[n]` overrides album n's values; `edit` rewrites every page.

    `lists` gives the albums of a list, by its name in `albums.lists`. Any other has the first 250.
    """

    def __init__(self, web, count, full_size=False, compressed=False):
        self.count, self.compressed = count, compressed
        self.padding = reviews() if full_size else ""
        self.changes, self.lists = {}, {}
        self.edit = lambda page: page
        self.delay = 0
        web.sites |= dict.fromkeys([HOST, "www.douban.com", "search.douban.com"], self)
        web.sites[COVERS] = covers

    def album(self, number):
        return make_album(number, self.count) | self.changes.get(number, {})

    def list_page(self, path, query):
        start = int(query.get("start", [0])[0])

        def listed(name):
            return self.lists.get(name, range(min(self.count, 10 if name == "chart" else 250)))

        if path == "/chart":
            return chart_page(listed("chart"))
        if path == "/music/subject_search":
            found = listed(f"search/{query['search_text'][0]}")
            return search_page(found[start : start + 15], len(found))
        for pattern, draw, rows in [
            (r"/(?:tag/)?((?<=tag/).+|top250)", list_page, 20),
            (r"/(doulist/\d+)/", doulist_page, 25),
            (r"/(people/\w+/(?:collect|wish|do))", collection_page, 15),
        ]:
            if name := re.fullmatch(pattern, path):
                found, end = listed(name[1]), start + rows
                return draw(found[start:end], f"{path}?start={end}" if end < len(found) else None)
        return None

    def __call__(self, hit):
        number, parts = number_of(hit.url), urlsplit(unquote(hit.url))
        if number is not None and 0 <= number < self.count:
            page = self.edit(album_page(number, self.album(number), self.padding))
        elif not (page := self.list_page(parts.path, parse_qs(urlsplit(hit.url).query))):
            return None
        if self.compressed and "gzip" in hit.headers.get("accept-encoding", ""):
            body = gzip.compress(page.encode(), 1)
            return Reply(body, headers={"Content-Encoding": "gzip"}, delay=self.delay)
        return Reply(page, delay=self.delay)
