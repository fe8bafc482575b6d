import argparse
import json
import logging
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from albumcrawl import command
from albumcrawl.errors import BadInput, Fatal
from albumcrawl.parsers.times import CHINA
from albumcrawl.redact import without_secrets
from albumcrawl.spider import Document
from albumcrawl.spiders.common.addresses import authorization, feed_url, is_the_logins_site, shown
from albumcrawl.spiders.watch import imports, logins, sources
from albumcrawl.spiders.watch.imports import Line
from albumcrawl.spiders.watch.sources import Found, Options
from albumcrawl.utils import spans, urls, wording

MAX_EVERY_DAYS, MAX_LABEL = 366, 100
CUT_OFF = "Only its first page can be read: the others are behind a script or a form."


class Command(command.CrawlingCommand):
    def syntax(self) -> str:
        return (
            "add <url>... | import <file> [--every 1h] [--since DATE] [--label TEXT] "
            "| remove <url>... | list [--json]"
        )

    def short_desc(self) -> str:
        return "Show or change the feeds and lists that `watch` reads, also while it runs"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--every", metavar="SPAN", help="how often to read it (default: 1h)")
        parser.add_argument("--since", metavar="DATE", help="read back to this date, or span")
        parser.add_argument("--label", metavar="TEXT", help="a name for `digest --label`")
        parser.add_argument("--json", action="store_true", help="list them as JSON")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        action, *given = args or [""]
        counts = {"add": (2, len(args)), "remove": (2, len(args)), "import": (2, 2), "list": (1, 1)}
        self.expect(args, *counts.get(action, (1, 0)))
        if action == "list":
            self._list(opts.json)
        elif action == "remove":
            self._remove(given)
        else:
            self._is_import, self._counts = action == "import", Counter[str]()
            self._defaults = _options(opts.every, opts.since, opts.label, "--")
            self._add(self._lines(given[0]) if self._is_import else [Line("", a) for a in given])

    def _lines(self, file: str) -> list[Line]:
        if file == imports.DISCOVERED:
            return imports.discovered(self.store)
        return [line._replace(place=f"{file}, {line.place}") for line in imports.read(Path(file))]

    def _add(self, lines: Sequence[Line]) -> None:
        self._wanted: dict[str, tuple[Line, Options]] = {}
        for line in lines:
            try:
                self._take(line)
            except BadInput as error:
                self._refuse(line, str(error), BadInput.exit_status)
        if self._wanted:
            self._probe()
        if self._is_import:
            print(f"Sources: {wording.counts(self._counts)}.")

    def _take(self, line: Line) -> None:
        """Change a source that is known, and else note that it is to be fetched."""
        if not (url := feed_url(line.address)):
            raise BadInput(f"{shown(line.address)} is not an http(s) address.")
        if line.every.replace(".", "").isdigit():
            raise BadInput(f"every needs a unit, such as {line.every}m or {line.every}h.")
        own = _options(line.every or None, line.since or None, line.label or None, "")
        options = self._defaults._replace(**own.given)
        if not authorization(url) and (source := sources.named(self.store, url)):
            sources.change(self.store, source, options)
            self._counts["known"] += 1
            if not self._is_import:
                self._say(f"{source['url']} is a source already.{_changes(options)}")
        else:
            self._wanted[url] = line, options

    def _probe(self) -> None:
        from albumcrawl.probe import Probe

        assert self.crawler_process
        for name in ("robotstxt", "retry"):  # we tell of each address ourselves
            logging.getLogger(f"scrapy.downloadermiddlewares.{name}").disabled = True
        crawler = self.crawler_process.create_crawler(Probe)
        self.obey_host_rate(crawler)
        self._failure: Fatal | None = None
        self.add_crawl(crawler, list(self._wanted), self._heard, self._proxies())
        self.run_crawls()
        if self._failure:
            raise self._failure
        if self._wanted and not self.exitcode:
            raise Fatal(f"Stopped with {len(self._wanted):,} left. Run the same command to go on.")

    def _proxies(self) -> list[str]:
        """Those that a crawl would use."""
        from albumcrawl.engine.frontier.proxies import ProxyPool
        from albumcrawl.engine.storage.crawls import proxies_required
        from albumcrawl.parsers.proxies import read_proxies

        if self.config.PROXY_FILE:
            return read_proxies(self.config.PROXY_FILE)
        if not proxies_required(self.store):
            return []
        if not (pool := ProxyPool(self.stores.server, self.config.MONGO_DATABASE).urls()):
            raise Fatal("The proxy pool is empty. Use `scrapy proxies add`, or `proxies clear`.")
        return list(pool.values())

    def _heard(self, typed: str, found: Found | str) -> None:
        line, options = self._wanted.pop(typed)
        if isinstance(found, str):
            self._refuse(line, f"{urls.without_login(typed)} is not added: {found}.", 1)
        elif not self._failure:
            try:
                self._store(typed, found, options)
            except Fatal as error:
                self._failure = error

    def _store(self, typed: str, found: Found, options: Options) -> None:
        notes = [CUT_OFF] * found.is_cut_off
        if (login := authorization(typed)) and is_the_logins_site(found.url, typed):
            notes.append(f"Its login is kept only in {logins.save(self.config, found.url, login)}.")
        is_new = sources.add(self.store, found, urls.without_login(typed), options)
        self._counts["added" if is_new else "known"] += 1
        title = f" ({found.title[:80]})" if found.title else ""
        self._say(f"{'Added' if is_new else 'Updated'} the {found.kind} {found.url}{title}")
        titles = [" ".join(each.split())[:80] for each in found.newest] or [
            "It has no entries yet."
        ]
        for text in notes if self._is_import else [*titles, *notes]:
            self._say(f"  {text}")

    def _refuse(self, line: Line, why: str, status: int) -> None:
        self._counts["refused"] += 1
        self.exitcode = max(self.exitcode, status)
        self.complain(without_secrets(f"{line.place}: {why}" if line.place else why))

    def _say(self, text: str) -> None:
        print(wording.printable(without_secrets(text)), flush=True)

    def _remove(self, addresses: Sequence[str]) -> None:
        for address in addresses:
            url = urls.without_login(feed_url(address) or "")
            if source := url and sources.named(self.store, url):
                sources.remove(self.store, source)
                logins.forget(self.config, source["url"])
                self._say(f"Removed {source['url']}. Its articles stay.")
            else:
                self.complain(f"{shown(address)} is no source. `sources list` shows them.")
                self.exitcode = BadInput.exit_status

    def _list(self, as_json: bool) -> None:
        known = sources.health(self.store)
        if as_json:
            print(json.dumps(known, default=datetime.isoformat, ensure_ascii=False, indent=1))
        elif known:
            header = ["Kind", "Label", "Every", "Last new item", "Next reading", "Source"]
            self._say(wording.table([header, *map(_cells, known)]))
        else:
            print(f"There are no sources. Add some with `{command.program()} sources add URL`.")


def _options(every: str | None, since: str | None, label: str | None, dashes: str) -> Options:
    try:
        seconds = None if every is None else float(spans.seconds(every))
    except ValueError as error:
        raise BadInput(f"{dashes}every: {error}, not {every!r}.") from None
    if seconds is not None and not 0 < seconds <= MAX_EVERY_DAYS * 86400:
        raise BadInput(f"{dashes}every must be more than 0, and {MAX_EVERY_DAYS} days at most.")
    try:
        start = None if since is None else spans.moment(since, CHINA)
    except ValueError as error:
        raise BadInput(f"{dashes}since {error}.") from None
    if start and start > datetime.now(UTC):
        raise BadInput(f"{dashes}since is in the future.")
    if label and len(label) > MAX_LABEL:
        raise BadInput(f"{dashes}label may have {MAX_LABEL} characters at most.")
    return Options(seconds, start, label and " ".join(label.split()))


def _changes(options: Options) -> str:
    return f" Changed: {', '.join(options.given)}." if options.given else ""


def _cells(source: Document) -> list[str]:
    new, due = source["last_new_item"], source["next_reading"]
    state = "SILENT" if source["is_silent"] else "failing"
    trouble = f"  {state}: {source['last_error']}" if source["is_failing"] else ""
    return [
        source["kind"],
        source["label"] or "-",
        wording.span(source["every"]),
        wording.minute(new) if new else "none yet",
        wording.minute(due) + " (due)" * (due <= datetime.now(UTC)),
        source["source"] + trouble,
    ]
