"""Which hosts the user named, and so how long each is waited for."""

from albumcrawl.config import Config
from albumcrawl.engine.frontier.lease import Lease
from albumcrawl.engine.frontier.member import OTHER_HOST_TRIES
from albumcrawl.spider import FrontierSpider

#: With more named sites than this, the crawl is of a list, and no one of them is its main site.
FEW_SITES = 100
#: Tries for one of the spider's own hosts that has never given a page.
FIRST_PAGE_TRIES = 4


class Sites:
    def __init__(self, hooks: FrontierSpider, config: Config) -> None:
        self._hooks, self._config = hooks, config
        self._named: set[str] = set()
        self._have_worked: set[str] = set()
        #: The name and host of each of this pass's sources, by key.
        self.sources: dict[str, tuple[str, str]] = {}

    def add_named(self, host: str) -> None:
        if not self._hooks.serves_files(host):  # the spider's own seeds lead there
            self._named.add(host.removeprefix("www."))

    def add_working(self, host: str) -> None:
        """Note that the host has given this crawl a page."""
        if self.is_named(host):
            self._have_worked.add(host)

    def is_named(self, host: str) -> bool:
        """Whether it is one of the spider's own hosts, or the site of a seed."""
        is_a_seeds = self._hooks.owns_seeds and host.removeprefix("www.") in self._named
        return is_a_seeds or host in self._hooks.own_hosts

    def is_main(self, host: str) -> bool:
        """Whether it is one of the spider's own hosts, or one of the few that the user named."""
        is_few = len(self._named) <= FEW_SITES
        return host in self._hooks.own_hosts or (is_few and self.is_named(host))

    def has_worked(self, lease: Lease) -> bool:
        return lease.known or lease.page.host in self._have_worked

    def is_own(self, lease: Lease) -> bool:
        """Whether a run waits for the host, and fails without it. A seed's must have worked."""
        host = lease.page.host
        return host in self._hooks.own_hosts or (self.is_named(host) and self.has_worked(lease))

    def tries_for(self, lease: Lease) -> int:
        """How many pauses in a row the host gets before it is given up."""
        tries = self._config.BACKOFF_MAX_TRIES
        if not self.is_own(lease):
            return min(tries, OTHER_HOST_TRIES)
        is_given = "BACKOFF_MAX_TRIES" in self._config.model_fields_set
        return tries if is_given or self.has_worked(lease) else FIRST_PAGE_TRIES
