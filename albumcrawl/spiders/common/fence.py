"""Which URLs belong to a site."""

import re
from typing import NamedTuple

from albumcrawl.utils import urls

#: Not worth a request to find out. The download gate catches the rest.
_FILES = re.compile(
    r"(?i)\.(?:jpe?g|png|gif|webp|avif|svg|ico|bmp|woff2?|ttf|eot|mp[34]|m4[av]|avi|mov"
    r"|mkv|webm|flv|ogg|wav|flac|pdf|docx?|xlsx?|pptx?|epub|zip|rar|7z|tar|tgz|gz|bz2|xz|exe|dmg"
    r"|apk|iso|msi|deb|rpm)(?:\?|$)|/(?:js|css|scripts?|static|assets)/.*\.(?:m?js|css)(?:\?|$)"
)
_DEFAULT_PAGE = re.compile(r"/(?:index|default)\.\w{3,5}$")


def is_file(url: str) -> bool:
    return _FILES.search(url.split("/", 3)[3]) is not None


def site_of(url: str) -> str:
    """The host, without `www.`, and its port if it has one."""
    host = urls.netloc(url)
    return host.removeprefix("www.") if host.count(".") > 1 else host


class Fence(NamedTuple):
    site: str
    subdomains: bool = True

    def holds(self, url: str) -> bool:
        host = urls.netloc(url)
        if self.subdomains:
            return urls.is_within(host, self.site)
        return host in (self.site, f"www.{self.site}")


def same_page(url: str, other: str) -> bool:
    """Whether two addresses are one, but for the name of a folder's default page."""
    return _DEFAULT_PAGE.sub("/", url) == _DEFAULT_PAGE.sub("/", other)


def same_origin(url: str, page: str) -> str:
    """`url` on the scheme and `www.` of `page`, if that is all that sets their hosts apart."""
    if site_of(url) != site_of(page):
        return url
    return urls.origin(page) + url.removeprefix(urls.origin(url))
