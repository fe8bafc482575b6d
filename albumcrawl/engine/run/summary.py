"""What a run says at its end: what was stored and where, how to look at it, and how to go on."""

import logging
import sys
from contextlib import suppress

from albumcrawl.config import Config
from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.frontier.lease import Batch
from albumcrawl.engine.page import State
from albumcrawl.engine.process.lifetime import Lifetime
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.process.run import Run
from albumcrawl.engine.process.sites import Sites
from albumcrawl.engine.process.system import program
from albumcrawl.errors import Fatal, Unavailable
from albumcrawl.redact import without_secrets
from albumcrawl.spider import Rerun
from albumcrawl.utils import wording

logger = logging.getLogger(__name__)
MAX_HOSTS_NAMED = 10


class Summary:
    def __init__(self, crawl: Crawl, policy: Policy, sites: Sites, lifetime: Lifetime) -> None:
        self._crawl, self._policy, self._hooks = crawl, policy, policy.hooks
        self._sites, self._lifetime = sites, lifetime
        self._has_our_commands = policy.crawler.settings["COMMANDS_MODULE"] == "albumcrawl.commands"

    def give(self, batch: Batch) -> None:
        """Say how the run went, and fail it if it has nothing to show. It blocks."""
        if not (run := self._lifetime.run).has_joined:
            return
        try:
            self._check(run, batch)
            if run.error is None or run.total("pages"):
                for line in [*self._totals(run), *self._advice(run, batch)]:
                    logger.info("%s", line)
        except Unavailable as error:
            logger.info("%s Once it is back, run the same command to go on.", error)
        with suppress(Fatal):
            self._record_sources(run, batch)

    def _check(self, run: Run, batch: Batch) -> None:
        """Give the spider's own summary, and fail the run if that or the pass has failed."""
        if run.error:
            return
        self._hooks.finished = run.reason == "finished" and not batch.sick
        try:
            if self._hooks.finished:
                self._require_a_page(run)
            self._spider_summary()
        except Unavailable:
            raise
        except Fatal as error:
            run.fail(error)

    def _spider_summary(self) -> None:
        if parts := list(self._hooks.summary()):
            from rich.console import Console

            width = None if sys.stderr.isatty() else 200
            console = Console(
                markup=False, highlight=False, emoji=False, width=width, color_system=None
            )
            for part in parts:
                with console.capture() as capture:
                    console.print(part, soft_wrap=isinstance(part, str))
                logger.info("%s", without_secrets(capture.get().rstrip()))

    def _require_a_page(self, run: Run) -> None:
        """Raise `Fatal` if no page of the pass could be read."""
        ledger, hooks = self._crawl.ledger, self._hooks
        this_pass = {} if hooks.rerun is Rerun.CONTINUE else {"pass": ledger.pass_id}
        answered = this_pass | {"status": {"$gte": 200, "$lt": 300}}
        read = {"$or": [{"state": State.DONE}, {"state": State.SKIPPED, "size": {"$ne": None}}]}
        if run.total("stored") or ledger.first(answered | read):
            return
        roams = self._policy.reads_content and hooks.owns_seeds and not hooks.own_hosts
        for state in (State.FAILED, State.SKIPPED, *[State.MISSING] * roams):
            if row := ledger.first(this_pass | {"state": state}):
                raise Fatal(f"No page could be read. {row['url']}: {row['reason']}.")

    def _totals(self, run: Run) -> list[str]:
        database, records = self._crawl.config.MONGO_DATABASE, run.group("stored")
        pages = {state.value: run.counts[f"pages/{state}"] for state in State}
        lines = []
        if any(pages.values()) or records:
            stored = wording.counts(records) or "nothing"
            lines.append(f"Stored {stored} in MongoDB, database {database!r}.")
            fates = (f"{run.total(fate):,} {fate}" for fate in ("new", "changed", "unchanged"))
            lines += [f"Records: {', '.join(fates)}."] * bool(records)
            lines.append(f"Pages: {wording.counts(pages) or 'none finished'}.")
            if unchanged := run.counts["unchanged_pages"]:
                lines.append(f"{unchanged:,} page(s) had not changed.")
        if records and run.is_first and self._has_our_commands:
            query = f"db.{self._crawl.store.prefix}{next(iter(records))}.find().limit(3)"
            is_usual = Config.model_fields["MONGO_DATABASE"].default == database
            other = "" if is_usual else f" -s MONGO_DATABASE={database}"
            lines.append(f"Look: mongosh \"$({program()} services uri{other})\" --eval '{query}'")
        return lines

    def _advice(self, run: Run, batch: Batch) -> list[str]:
        hooks, scrapy, lines = self._hooks, program(), []
        if self._has_our_commands and self._crawl.ledger.first({"state": State.FAILED}):
            name = hooks.name
            lines.append(f"Failed pages: `{scrapy} status {name}`, then `{scrapy} retry {name}`.")
        if hooks.stays:
            return lines
        overview = self._crawl.frontier.overview()
        if not self._lifetime.is_stopping:
            for sick in batch.sick[:MAX_HOSTS_NAMED]:
                lines.append(f"{sick.host} is sick ({sick.reason}). Its pages stay pending.")
            wait = wording.duration(self._crawl.config.REPEAT_EVERY - batch.age)
            lines.append(f"The next pass begins in {wait}.")
        elif (total := run.limit.total).room <= 0:
            held = f"{total.most or 0:,} {total.collection}"
            lines.append(f"The database holds its `total` of {held}. Raise that to go on.")
        elif left := overview.pending + overview.leased:
            lines.append(f"{wording.pending(left)}. Run the same command to go on.")
        elif hooks.rerun is not Rerun.CONTINUE:
            lines.append("Finished. Run the same command to look again.")
        elif hooks.finished:
            lines.append(
                f"{'Finished' if run.total('pages') else 'Nothing to do'}: every known page has "
                "been visited. Give new start pages, refresh old ones, or "
                f"`{scrapy} reset {hooks.name}`."
            )
        return lines

    def _record_sources(self, run: Run, batch: Batch) -> None:
        """Record the sources' health. A pass that was cut short says nothing of the unreached."""
        if not (sources := self._sites.sources):
            return
        sick = {each.host: each.reason for each in batch.sick}
        errors = {key: sick[host] for key, (_, host) in sources.items() if host in sick}
        is_halted = any(each.is_halted for each in batch.sick)
        names = {key: name for key, (name, _) in sources.items()}
        self._crawl.sources.end_pass(names, errors, is_whole=is_halted or run.reason == "finished")
        if is_halted and len(errors) < len(sources):  # the next run must read the others again
            self._crawl.frontier.close_pass()
