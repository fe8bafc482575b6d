"""Where a site's unlinked feeds may be: by convention, and by the feeds already found on it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import resources
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from albumcrawl import urls, userfiles

_TAXONOMY = re.compile(
    r"(?i)(?:tags?|categor(?:y|ies)|cat|authors?|series|topics?|labels?|sections?|columns?|channels?"
    r"|term|forums?|collections?|c)"
)
_BLOG_FOLDER = re.compile(
    r"(?i)/(?:[a-z]{2}(?:-\w+)?/)?(?:blog|news|posts|articles|podcasts?|weblog)"
)
_FEED_NAME = re.compile(
    r"(?i)/(?:(?:index|feed|rss2?|atom)(?:\.\w+){1,2}|(?:feed|rss|atom)(?:/\w+)?/?)$"
)
#: Pairs of words that a feed's twin has in its address instead.
_TWINS = (
    (r"\.atom\.xml$", ".rss.xml"), (r"\.rss\.xml$", ".atom.xml"),
    (r"/atom\.xml$", "/rss.xml"), (r"/rss2?\.xml$", "/atom.xml"),
    (r"\.atom$", ".rss"), (r"\.rss$", ".atom"), (r"/feed\.xml$", "/feed.json"),
)  # fmt: skip


class Guess(NamedTuple):
    url: str
    #: Guesses of one kind share a budget of misses.
    kind: str
    misses: int
    likely: bool = False


@cache
def conventions() -> dict[str, dict[str, Any]]:
    text = (resources.files("albumcrawl.discovery") / "conventions.yaml").read_text("utf-8")
    return dict(userfiles.parse_yaml(text, "conventions.yaml"))


def platforms(html: str, generator: str) -> list[str]:
    """The platforms whose signs the page shows."""
    words = " ".join(f"generator {word}" for word in re.findall(r"[a-z-]+", generator.lower()))
    text = f"{words} {html[:20_000]} {html[-10_000:]}".lower()
    return [
        name
        for name, rules in conventions().items()
        if any(s in text for s in rules.get("signs", ()))
    ]


def templates(names: Iterable[str]) -> set[str]:
    return {template for name in names for template in conventions()[name].get("lists", ())}


def for_site(root: str, platform: str, language: str = "en") -> Iterator[Guess]:
    """`root` has no slash at its end."""
    paths = conventions()[platform].get("site", ())
    for path in paths:
        url = f"{root}/{path.removeprefix('/').replace('{lang}', language)}"
        yield Guess(url, f"{platform} {root}", len(paths), likely=True)


def list_pages(url: str) -> Iterator[str]:
    """The page, if it may be a list with a feed of its own, and the folders above it."""
    parts = urlsplit(url)
    segments = re.sub(r"(?:/index)?\.(?:s?html?|php)$", "", parts.path).strip("/").split("/")
    for depth in range(1, min(len(segments), 4) + 1):
        head = segments[:depth]
        if depth == len(segments) and re.fullmatch(r"(?:19|20)\d\d|archives?", head[-1]):
            yield f"archive {urls.origin(url)}/{'/'.join(head)}"
        if not head[-1] or re.fullmatch(
            r"(?i)\d{4}|page|feeds?|rss|archives?\d*|index\d*", head[-1]
        ):
            return
        classified = any(map(_TAXONOMY.fullmatch, head))
        if depth < len(segments) and (depth <= 2 or classified):
            yield f"folder {urls.origin(url)}/{'/'.join(head)}"
        elif not parts.query and (classified or (depth <= 2 and "." not in parts.path[-6:])):
            yield f"page {urls.origin(url)}/{'/'.join(head)}"


def in_blog_folder(listed: str) -> Iterator[Guess]:
    url = listed.partition(" ")[2]
    if _BLOG_FOLDER.fullmatch(urlsplit(url).path):
        yield from for_site(url, "any blog folder")


def apply(known: Iterable[str], pages: Iterable[str]) -> Iterator[Guess]:
    """Each template on each of the `list_pages` that it is meant for."""
    rules = [template.rpartition(": ")[::2] for template in sorted(known)]
    for listed in sorted(pages):
        role, _, url = listed.partition(" ")
        path = urlsplit(url).path
        *above, slug = path.strip("/").split("/")
        parent = above[-1] if above else ""
        classified = any(map(_TAXONOMY.fullmatch, [*above, slug]))
        for parents, template in rules:
            if not parents or parent in parents.split():
                target = (
                    template.replace("{page}", path)
                    .replace("{slug}", slug)
                    .replace("{parent}", parent)
                )
                # Folders and tags mostly have feeds or mostly do not. Other pages are mostly posts.
                likely = classified or role == "folder"
                group = "/".join(above[:2]) if role == "page" else role
                if classified and re.search(r"\D\d$", slug):  # "music2" is often page 2 of "music"
                    group, likely = f"{group} numbered", False
                yield Guess(
                    urls.origin(url) + target, f"{template} on {group}", 5 if likely else 3, likely
                )


def learn(feed_url: str, found_on: str | None) -> set[str]:
    """Templates that would have given this feed's address."""
    parts, learned = urlsplit(feed_url), set()
    query = f"?{parts.query}" if parts.query else ""
    if (name := _FEED_NAME.search(parts.path)) and not query:
        learned.add(f"{{page}}{name[0]}")
    own = [p for p in list_pages(found_on or "") if p.startswith("page ")] if found_on else []
    for listed in own:
        path = urlsplit(listed.partition(" ")[2]).path
        *above, slug = path.strip("/").split("/")
        template, count = re.subn(
            rf"(?<![^\W_]){re.escape(slug)}(?![^\W_])", "{slug}", parts.path + query
        )
        if count == 1 and above:
            learned.add(f"{above[-1]}: {template}")
    return learned


def twins(feed_url: str) -> Iterator[Guess]:
    """The same feed in other formats."""
    for pattern, other in _TWINS:
        if re.search(pattern, feed_url):
            yield Guess(re.sub(pattern, other, feed_url), f"{other} beside {pattern}", 3)
