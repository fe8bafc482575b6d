"""What a worker says when it joins, pauses or gives up."""

import logging
from collections.abc import Sequence

from albumcrawl.config import Config
from albumcrawl.engine.frontier.lease import Pause, SickHost
from albumcrawl.engine.frontier.member import Joined
from albumcrawl.errors import Fatal
from albumcrawl.utils import wording

logger = logging.getLogger(__name__)


def joined(found: Joined) -> None:
    if found.others:
        logger.info("Joining %d live worker(s).", found.others)
    elif found.pending:
        logger.info("Resuming: %s.", wording.pending(found.pending))


def paused(pause: Pause, is_main: bool, config: Config) -> None:
    matters = is_main or pause.host is None or pause.kind == "block"
    wants_advice = is_main and pause.kind == "block"
    logger.log(
        logging.WARNING if matters else logging.DEBUG,
        "%s. Pausing %s s, try %d of %d. Ctrl-C is safe: the next run resumes.%s",
        *(pause, f"{round(pause.seconds, 1):g}", pause.tries, pause.max_tries),
        _cookie_advice(pause.reason, config, is_running=True) if wants_advice else "",
    )


def _cookie_advice(reason: str, config: Config, is_running: bool) -> str:
    """What the user can do about a refusal, unless it is only about our pace."""
    if reason == "HTTP 429":
        return ""
    if not config.COOKIES_FILE:
        return (
            " If the site opens in your browser, export its cookies with a cookies.txt extension, "
            "and run again with -s COOKIES_FILE=cookies.txt."
        )
    return (
        " The cookies may have expired: open the site in your browser, and export them to "
        f"{config.COOKIES_FILE} again." + " The crawl then goes on, with no restart." * is_running
    )


def halted(hosts: Sequence[SickHost], config: Config) -> Fatal:
    first, *others = hosts
    is_block = first.kind == "block"
    also = f" Nor did they for {', '.join(each.host for each in others[:10])}." if others else ""
    return Fatal(
        f"{first.host} {'has blocked us' if is_block else 'is not giving its pages'} "
        f"({first.reason}), and {first.max_tries} tries did not outlast it.{also} "
        "Its pages are still pending: run the same command later."
        f"{_cookie_advice(first.reason, config, is_running=False) if is_block else ''}",
        "blocked" if is_block else "no_network",
    )


def stranded(reason: str, is_pooled: bool, config: Config) -> Fatal:
    return Fatal(
        f"{'Every proxy' if is_pooled else 'The network'} stayed down ({reason}) for "
        f"{config.BACKOFF_MAX_TRIES} tries. Nothing is lost: the next run resumes.",
        "no_network",
    )
