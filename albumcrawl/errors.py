"""The ways in which a command or a page ends badly. Each message is one line for the user."""

from scrapy.exceptions import IgnoreRequest

from albumcrawl.redact import without_secrets


class Fatal(Exception):
    """Ends the command with exit status 1. Raised by a callback, it leaves the page pending."""

    exit_status = 1
    #: The run's `reason` in `runs`.
    reason = "failed"
    #: Set if its cause is in the log already.
    is_logged = False

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(without_secrets(message))
        self.reason = reason or self.reason


class BadInput(Fatal):
    """A wrong argument, setting or file."""

    exit_status = 2
    reason = "bad_input"


class Unavailable(Fatal):
    """MongoDB or Redis cannot be used just now. A running crawl waits for it."""


class PageEnd(IgnoreRequest):
    """Raised by a parser, callback or downloader middleware to set a page's state in `pages`."""

    state = "failed"


class UnknownLayout(PageEnd):
    """The page is not what the parser knows. Many in a row set off the layout alarm."""


class Gone(PageEnd):
    """The page says that it does not exist."""

    state = "missing"


class Skipped(PageEnd):
    """The page was left out on purpose."""

    state = "skipped"


class NoItem(Skipped):
    """The page holds nothing to store. Unlike a plain `Skipped`, that may be the site's fault."""


class OnlyRows(Skipped):
    """The page holds nothing to store, but its links are its own content, and no mere menu."""


class Unchanged(PageEnd):
    """The page would only give what it gave before. It counts as one that has given that again."""

    state = "done"


class Doubtful(PageEnd):
    """The page's items may be wrong. They are stored if the page gives them again."""

    state = "done"


class Disallowed(Skipped):
    """robots.txt forbids the page."""


class Postponed(IgnoreRequest):
    """The page goes back to the frontier, for at least `delay` seconds."""

    def __init__(self, *args: object, delay: float = 0) -> None:
        super().__init__(*args)
        self.delay = delay
