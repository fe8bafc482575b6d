"""The settings that shape a crawl, read once."""

import os
from dataclasses import dataclass
from typing import Any, Self

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from albumcrawl.config import Config
from albumcrawl.engine.frontier.member import Pace
from albumcrawl.engine.process.policy import Policy


@dataclass(frozen=True)
class Plan:
    config: Config
    pace: Pace
    #: How many pages may be in flight, in all and on one host.
    slots: int
    slots_per_host: int
    #: How many items of a page may be in the pipelines at once.
    concurrent_items: int
    retries: int

    @classmethod
    def of(cls, policy: Policy, settings: BaseSettings) -> Self:
        config = Config.from_settings(settings)
        slots = settings.getdict("DOWNLOAD_SLOTS").values()
        per_host = [slot.get("concurrency", 0) for slot in slots]
        return cls(
            config,
            _pace(policy, config, settings),
            settings.getint("CONCURRENT_REQUESTS") or 1000,
            max(settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"), *per_host, 1),
            settings.getint("CONCURRENT_ITEMS") or 100,
            config.RETRY_TIMES if settings.getbool("RETRY_ENABLED") else 0,
        )

    def retries_for(self, meta: dict[str, Any]) -> int:
        """How often a request with this `meta` is sent again after a timeout or a 5xx."""
        return 0 if meta.get("dont_retry") else int(meta.get("max_retry_times", self.retries))


def _pace(policy: Policy, config: Config, settings: BaseSettings) -> Pace:
    """The pace, from HOST_RATE or DOWNLOAD_DELAY: whichever is nearer to the command line."""
    delay, delay_rank = settings.getfloat("DOWNLOAD_DELAY"), settings.getpriority("DOWNLOAD_DELAY")
    rate_rank = settings.getpriority("HOST_RATE") or -1
    if os.environ.get("HOST_RATE"):
        rate_rank = max(rate_rank, SETTINGS_PRIORITIES["cmdline"] - 1)
    by_rate = rate_rank >= (delay_rank or 0)
    is_given = by_rate or (delay_rank or 0) > SETTINGS_PRIORITIES["project"]
    is_even = not settings.getbool("RANDOMIZE_DOWNLOAD_DELAY")
    gaps = {} if is_given else {host: 1 / rate for host, rate in policy.hooks.host_rates.items()}
    slots = settings.getdict("DOWNLOAD_SLOTS")
    return Pace(
        gap=(config.HOST_RATE and 1 / config.HOST_RATE) if by_rate else delay,
        gaps=gaps | {host: slot["delay"] for host, slot in slots.items() if "delay" in slot},
        jitter=0 if is_even else settings.getfloat("DOWNLOAD_DELAY_JITTER"),
        obeys_crawl_delay=not by_rate or config.HOST_RATE > 0,
        probe_seconds=2 * settings.getfloat("DOWNLOAD_TIMEOUT") + 10,
        asks_anyway=not policy.gives_up_hosts,
    )
