"""Sites with feeds."""

import mimetypes
from urllib.parse import unquote, urlsplit

from tests.web.news import article_page
from tests.web.server import Reply, redirect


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
