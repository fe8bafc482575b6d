"""Sites that publish while they are watched. Each has a feed and a paged list of its posts."""

import time
import zlib
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import formatdate

from albumcrawl.parsers.times import CHINA
from tests.web import blogs
from tests.web.government import framed
from tests.web.server import Reply

ROWS = 10


@dataclass
class Post:
    """`words` are what topics look for. Posts with one `number` are one story."""

    number: int
    words: str = ""
    at: float | None = field(default_factory=time.time)
    #: More elements for its entry in the feed.
    entry: dict = field(default_factory=dict)
    is_gone: bool = False

    @property
    def title(self):
        return blogs.post(self.number)[0]

    @property
    def paragraphs(self):
        return [*blogs.post(self.number)[1], f"文件还提到了{self.words}的安排。"]


class Press:
    def __init__(self, web, host, scheme="https"):
        self.home, self.posts = f"{scheme}://{host}/", {}
        self.feed, self.list = f"{self.home}feed.xml", f"{self.home}news/"
        #: If set, it is the answer to every request. Else each answer takes `delay` seconds.
        self.outage, self.delay = None, 0
        web.sites[host] = self

    def publish(self, *posts):
        self.posts = self.posts | {post.number: post for post in posts}

    def backlog(self, numbers, words=""):
        """Posts of a month ago and more, a day apart."""
        days = enumerate(reversed(numbers), 30)
        self.publish(*reversed([Post(n, words, time.time() - 86400 * day) for day, n in days]))

    def url(self, number):
        return f"{self.home}news/t{number}.html"

    def __call__(self, hit):
        name = hit.path.partition("?")[0].rpartition("/")[2]
        number = "".join(filter(str.isdigit, name))
        if hit.path == "/feed.xml":
            body = blogs.rss_of(map(self._entry, list(self.posts.values())[::-1][:ROWS]), hit.host)
        elif hit.path == "/news/" or name.startswith("index_"):
            body = self._list(int(number or 0))
        elif number and (post := self.posts.get(int(number))) and not post.is_gone:
            text = "".join(f"<p>{paragraph}</p>" for paragraph in post.paragraphs)
            body = framed(post.title, f"<article><h1>{post.title}</h1>{text}</article>")
        else:
            return self.outage or Reply("<title>404</title>", 404, delay=self.delay)
        tag = {"ETag": f'"{zlib.crc32(body.encode()):x}"'}
        if hit.headers.get("if-none-match") == tag["ETag"]:
            return self.outage or Reply(status=304, headers=tag, delay=self.delay)
        return self.outage or Reply(body, headers=tag, delay=self.delay)

    def _entry(self, post):
        entry = {"title": post.title, "link": self.url(post.number), "guid": f"p{post.number}"}
        return entry | {"pubDate": post.at and formatdate(post.at, usegmt=True)} | post.entry

    def _list(self, page):
        posts = list(self.posts.values())[::-1][page * ROWS :]
        rows = "".join(
            f'<li><a href="{self.url(post.number)}">{post.title}</a><span>{_day(post)}</span></li>'
            for post in posts[:ROWS]
        )
        pager = f'<a href="/news/index_{page + 1}.html">下一页</a>' * (len(posts) > ROWS)
        return framed("新闻", f"<ul class='list'>{rows}</ul><div class='page'>{pager}</div>")


def _day(post):
    return f"{datetime.fromtimestamp(post.at, CHINA):%Y-%m-%d}" if post.at else ""
