"""The arguments of `rss_discovery`: domains as people write them."""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationInfo, model_validator

from albumcrawl.args import CommaList, SpiderArgs
from albumcrawl.items import identity
from albumcrawl.spiders.common.addresses import site_url
from albumcrawl.spiders.common.fence import Fence, site_of
from albumcrawl.utils import urls, userfiles

A_DOMAIN = "a domain or a web address"


def ways_in(url: str) -> list[str]:
    """The address as given, then with the other scheme, then with or without `www.`.

    The last is asked once more. Unlike the others, it stays pending while there is no network.
    """
    scheme, _, rest = url.partition("://")
    host = urls.netloc(url)
    addresses = [rest]
    if host.removeprefix("www.") == urls.registered_domain(host) and not re.search(r":|\d$", host):
        addresses.append(rest.removeprefix("www.") if host.startswith("www.") else f"www.{rest}")
    schemes = [scheme, "http" if scheme == "https" else "https"]
    ways = [f"{scheme}://{address}" for address in addresses for scheme in schemes]
    return [*ways, ways[1]]


class DiscoveryArgs(SpiderArgs):
    seeding = ("domain", "domains", "start")

    domain: CommaList = []
    domains: Path | None = None
    start: CommaList = []
    subdomains: bool = True
    max_pages: int = Field(2000, ge=1)

    @model_validator(mode="after")
    def _read_domains(self, info: ValidationInfo) -> Self:
        for text in self.domain:
            if not site_url(text):
                raise ValueError(f"Bad argument 'domain': {text!r} is not {A_DOMAIN}")
        self.domain = [site_url(text) or "" for text in self.domain]
        if self.domains:
            headers = ("domain", "domains", "域名", "url", "website", "site", "网址", "网站")
            self.domain += userfiles.read_list(self.domains, A_DOMAIN, site_url, headers)
        if not self.domain and not info.context:
            raise ValueError("Give the argument 'domain', or 'domains' with a file")
        for index, text in enumerate(self.start):
            url = urls.absolute(text, self.domain[0]) if text.startswith("/") else site_url(text)
            if not url or not any(Fence(site_of(site)).holds(url) for site in self.domain):
                raise ValueError(f"Bad argument 'start': {text!r} is not a page of the domain")
            self.start[index] = url
        return self

    def crawl_key(self) -> Any:
        sites = {identity(url) for url in self.domain + self.start}
        return [sorted(sites), self.subdomains]
