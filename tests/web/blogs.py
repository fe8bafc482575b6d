"""Sites with feeds."""

import mimetypes
import random
import time
import zlib
from email.utils import formatdate
from urllib.parse import unquote, urlsplit
from xml.sax.saxutils import escape

from tests.web.news import article_page
from tests.web.server import Reply, redirect

FIRMS = ("宁德时代", "青溪电力", "白沙航运", "远山农业", "夜航唱片")
NEWS = ("发布新一代电池", "公布季度业绩", "宣布扩建工厂", "完成新一轮融资")
WORDS = (  # noqa: SIM905
    "市场 产能 技术 订单 成本 研发 客户 海外 供应链 材料 利润 团队 投资 需求 价格 质量 设备 计划 "
    "增长 合作 服务 渠道 品牌 库存 政策 标准 效率 安全 能源 运输"
).split()
#: The practice blogs publish this often, in seconds.
PRACTICE_INTERVAL = 10


def rss(title, links=("https://example.test/1",)):
    date = "<pubDate>Mon, 03 Jun 2024 08:00:00 GMT</pubDate>"
    items = "".join(f"<item><title>x</title><link>{link}</link>{date}</item>" for link in links)
    channel = f"<channel><title>{title}</title>{items}</channel>"
    return f'<?xml version="1.0"?><rss version="2.0">{channel}</rss>'


def atom(title, links=("https://example.test/1",)):
    entries = "".join(f'<entry><title>x</title><link href="{link}"/></entry>' for link in links)
    return f'<feed xmlns="http://www.w3.org/2005/Atom"><title>{title}</title>{entries}</feed>'


def links(*hrefs):
    return "".join(f'<a href="{href}">link</a>' for href in hrefs)


def rows(titles):
    """A list, from each row's title by its address."""
    items = "".join(f'<li><a href="{href}">{title}</a></li>' for href, title in titles.items())
    return f"<ul>{items}</ul>"


def declare(href):
    return f'<link rel="alternate" type="application/rss+xml" href="{href}">'


def site(web, origin, pages):
    """`pages` gives the body, or the whole reply, for each path."""
    for path, body in pages.items():
        web.page(origin + path, body)


def wordpress(web, host, tags=("music", "travel", "books")):
    """A blog that links to its main feed only."""
    head = '<meta name="generator" content="WordPress 6.5">' + declare("/feed/")
    pages = {"/": head + links(*(f"/tag/{tag}/" for tag in tags)), "/feed/": rss(host)}
    pages["/comments/feed/"] = rss(f"Comments for {host}")
    for tag in tags:
        pages[f"/tag/{tag}/"] = links(f"/2024/06/{tag}/")
        pages[f"/tag/{tag}/feed/"] = rss(f"{host}: {tag}")
        pages[f"/2024/06/{tag}/"] = article_page(f"关于{tag}的文章")
    site(web, f"https://{host}", pages)


def post(number):
    """The title and the paragraphs of a made-up story. No two are alike."""
    rng = random.Random(number)
    title = f"{FIRMS[number % len(FIRMS)]}{NEWS[number % len(NEWS)]}（第{number}期）"

    def sentence():
        return "据介绍，{}与{}正在带动{}，{}和{}也将影响{}。".format(*rng.sample(WORDS, 6))

    return title, [f"{title}。{sentence()}", *(sentence() + sentence() for _ in range(4))]


def rss_of(entries, title="练习博客"):
    """Each entry is a dictionary of its elements and their text."""
    items = (
        "".join(f"<{name}>{escape(str(text))}</{name}>" for name, text in entry.items() if text)
        for entry in entries
    )
    channel = f"<title>{title}</title>" + "".join(f"<item>{item}</item>" for item in items)
    return f'<?xml version="1.0"?><rss version="2.0"><channel>{channel}</channel></rss>'


class Blog:
    """A blog with the stories `posts`, and a feed of them at `paths` that honours its ETag.

    `edit` rewrites each entry of the feed.
    """

    def __init__(self, web, host, posts=range(3), paths=("/feed/",), interval=3600):
        self.host, self.posts, self.paths, self.interval = host, posts, paths, interval
        self.edit = lambda entry: entry
        self.feed = f"https://{host}{paths[0]}"
        self.web, web.sites[host] = web, self

    def show_rows(self):
        """Make its home page a list of its posts."""
        self.web.page(f"https://{self.host}/", rows({self.url(n): post(n)[0] for n in self.posts}))

    def url(self, number):
        return f"https://{self.host}/posts/{number}/"

    def entry(self, number):
        title, paragraphs = post(number)
        return {
            "title": title,
            "link": self.url(number),
            "guid": f"tag:{self.host},2024:{number}",
            "pubDate": formatdate(self.published(number), usegmt=True),
            "category": "财经",
            "description": f"<p>{paragraphs[0]}</p>",
        }

    def published(self, number):
        return 1717401600 + number * self.interval

    def __call__(self, hit):
        if hit.path in self.paths:
            body = rss_of([self.edit(self.entry(n)) for n in reversed(self.posts)], self.host)
            tag = {"ETag": f'"{zlib.crc32(body.encode()):x}"'}
            if hit.headers.get("if-none-match") == tag["ETag"]:
                return Reply(status=304, headers=tag)
            return Reply(body, content_type="application/rss+xml", headers=tag)
        if hit.path == "/":
            return Reply(f"<title>{self.host}</title>{declare(self.paths[0])}")
        if (number := hit.path.removeprefix("/posts/").rstrip("/")).isdigit():
            title, paragraphs = post(int(number))
            text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
            return Reply(f"<title>{title}</title><article><h1>{title}</h1>{text}</article>")
        return None


class LiveBlog(Blog):
    """Its feed has the latest 20 stories by the clock, or only every `step`th of those."""

    def __init__(self, web, host, paths, step=1):
        super().__init__(web, host, paths=paths, interval=PRACTICE_INTERVAL)
        self.step = step

    def published(self, number):
        """Numbers start again every few days, so that they stay short."""
        latest = int(time.time()) // self.interval
        return (latest - (latest - number) % 50_000) * self.interval

    def __call__(self, hit):
        latest = int(time.time()) // self.interval
        self.posts = [n % 50_000 for n in range(latest - 19, latest + 1) if n % self.step == 0]
        return super().__call__(hit)


def practice(web):
    """The sites of docs/watching.md: a quiet blog, a live one, and one that reprints from that."""
    blog = Blog(web, "blog.example.cn", range(60_000, 60_010), ("/feed/", "/rss.xml"), interval=60)
    web.page("https://blog.example.cn/comments/feed/", rss("Comments for blog.example.cn"))
    web.page("https://blog.example.cn/", declare("/feed/") + declare("/comments/feed/"))
    web.page(blog.url(60_000), status=404)
    LiveBlog(web, "news.example.cn", ("/rss.xml",))
    LiveBlog(web, "digest.example.cn", ("/feed.xml",), step=2)


def folder(web, host, root):
    """A static site, on plain http."""

    def serve(hit):
        path = root / unquote(urlsplit(hit.url).path).lstrip("/")
        if path.is_dir() and not urlsplit(hit.url).path.endswith("/"):
            return redirect(urlsplit(hit.url).path + "/", 301)
        path = path / "index.html" if path.is_dir() else path
        return path.is_file() and Reply(
            path.read_bytes(), content_type=mimetypes.guess_type(path)[0]
        )

    web.sites[host] = serve
    web.plain.add(host)
