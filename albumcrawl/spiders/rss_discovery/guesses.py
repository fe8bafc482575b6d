"""Where a site's unlinked feeds may be: by convention, and by the feeds already found on it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import resources
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from albumcrawl.utils import urls, userfiles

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
_NO_LIST = re.compile(r"(?i)\d{4}|page|feeds?|rss|archives?\d*|index\d*")
#: Pairs of words that a feed's twin has in its address instead.
_TWINS = (
    (r"\.atom\.xml$", ".rss.xml"), (r"\.rss\.xml$", ".atom.xml"),
    (r"/atom\.xml$", "/rss.xml"), (r"/rss2?\.xml$", "/atom.xml"),
    (r"\.atom$", ".rss"), (r"\.rss$", ".atom"), (r"/feed\.xml$", "/feed.json"),
)  # fmt: skip


class ListPage(NamedTuple):
    #: "page" or "archive" if it was linked to, "folder" if only pages under it were.
    role: str
    #: With no slash or .html at its end.
    url: str

    @property
    def path(self) -> str:
        return urlsplit(self.url).path


class Guess(NamedTuple):
    url: str
    #: Guesses of one kind share a budget of misses.
    kind: str
    misses: int
    likely: bool = False


@cache
def conventions() -> dict[str, dict[str, Any]]:
    text = (resources.files(__package__) / "conventions.yaml").read_text("utf-8")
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


def list_pages(url: str) -> Iterator[ListPage]:
    """The page, if it may be a list with a feed of its own, and the folders above it."""
    parts = urlsplit(url)
    segments = re.sub(r"(?:/index)?\.(?:s?html?|php)$", "", parts.path).strip("/").split("/")
    for depth in range(1, min(len(segments), 4) + 1):
        head, is_last = segments[:depth], depth == len(segments)
        address = f"{urls.origin(url)}/{'/'.join(head)}"
        if is_last and re.fullmatch(r"(?:19|20)\d\d|archives?", head[-1]):
            yield ListPage("archive", address)
        if not head[-1] or _NO_LIST.fullmatch(head[-1]):
            return
        classified = any(map(_TAXONOMY.fullmatch, head))
        if not is_last and (depth <= 2 or classified):
            yield ListPage("folder", address)
        elif (
            is_last
            and not parts.query
            and (classified or (depth <= 2 and "." not in parts.path[-6:]))
        ):
            yield ListPage("page", address)


def in_blog_folder(found: ListPage) -> Iterator[Guess]:
    if _BLOG_FOLDER.fullmatch(found.path):
        yield from for_site(found.url, "any blog folder")


def apply(known: Iterable[str], lists: Iterable[ListPage]) -> Iterator[Guess]:
    """Each template on each list page that it is meant for."""
    rules = [template.rpartition(": ")[::2] for template in sorted(known)]
    for found in sorted(lists):
        *above, slug = found.path.strip("/").split("/")
        values = {"page": found.path, "slug": slug, "parent": above[-1] if above else ""}
        classified = any(map(_TAXONOMY.fullmatch, [*above, slug]))
        # Folders and tags mostly have feeds or mostly do not. Other pages are mostly posts.
        likely = classified or found.role == "folder"
        group = "/".join(above[:2]) if found.role == "page" else found.role
        if classified and re.search(r"\D\d$", slug):  # "music2" is often page 2 of "music"
            group, likely = f"{group} numbered", False
        for parents, template in rules:
            if not parents or values["parent"] in parents.split():
                url = urls.origin(found.url) + template.format_map(values)
                yield Guess(url, f"{template} on {group}", 5 if likely else 3, likely)


def learn(feed_url: str, found_on: str | None) -> set[str]:
    """Templates that would have given this feed's address."""
    address, learned = feed_url.removeprefix(urls.origin(feed_url)), set()
    if name := _FEED_NAME.search(address):
        learned.add(f"{{page}}{name[0]}")
    address = address.replace("{", "{{").replace("}", "}}")
    for found in list_pages(found_on) if found_on else ():
        *above, slug = found.path.strip("/").split("/")
        template, count = re.subn(rf"(?<![^\W_]){re.escape(slug)}(?![^\W_])", "{slug}", address)
        if found.role == "page" and above and count == 1:
            learned.add(f"{above[-1]}: {template}")
    return learned


def twins(feed_url: str) -> Iterator[Guess]:
    """The same feed in other formats."""
    for pattern, other in _TWINS:
        if re.search(pattern, feed_url):
            yield Guess(re.sub(pattern, other, feed_url), f"{other} beside {pattern}", 3)
