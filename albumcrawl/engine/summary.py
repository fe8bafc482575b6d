"""What a run says at its end: what was stored and where, how to look at it, and how to go on."""

import logging
import sys
from typing import TYPE_CHECKING

from albumcrawl.config import Config
from albumcrawl.engine.page import State
from albumcrawl.engine.process import program
from albumcrawl.errors import Fatal, Unavailable
from albumcrawl.spider import Rerun
from albumcrawl.utils import wording

if TYPE_CHECKING:
    from albumcrawl.engine.worker import Worker

logger = logging.getLogger(__name__)


def summarise(worker: "Worker") -> None:
    """Fails the run if it has nothing to show. It blocks."""
    run, policy = worker.run, worker.plan.policy
    if not run.has_joined:
        return
    try:
        try:
            if run.error is None:
                policy.finished = run.reason == "finished"
                if policy.finished:
                    _require_a_page(worker)
                _spider_summary(worker)
        except Unavailable:
            raise
        except Fatal as error:
            run.fail(error)
        if run.error is None or run.total("pages"):
            for line in [*_totals(worker), *_advice(worker)]:
                logger.info("%s", line)
    except Unavailable as error:
        logger.info("%s Once it is back, run the same command to go on.", error)


def _spider_summary(worker: "Worker") -> None:
    if parts := list(worker.plan.policy.summary()):
        from rich.console import Console

        width = None if sys.stderr.isatty() else 200
        console = Console(markup=False, highlight=False, emoji=False, width=width, stderr=True)
        for part in parts:
            with console.capture() as capture:
                console.print(part, soft_wrap=isinstance(part, str))
            logger.info("%s", capture.get().rstrip())


def _require_a_page(worker: "Worker") -> None:
    """A crawl in which everything failed has not succeeded."""
    ledger = worker.crawl.ledger
    this_pass = {} if worker.plan.policy.rerun is Rerun.CONTINUE else {"pass": ledger.pass_id}
    read = {"state": {"$in": [State.DONE, State.SKIPPED]}, "status": {"$gte": 200, "$lt": 300}}
    if worker.run.total("stored") or ledger.first(this_pass | read):
        return
    policy = worker.plan.policy
    roams = policy is worker.spider and policy.owns_seeds and not policy.own_hosts
    for state in (State.FAILED, State.SKIPPED, *[State.MISSING] * roams):
        if row := ledger.first(this_pass | {"state": state}):
            raise Fatal(f"No page could be read. {row['url']}: {row['reason']}.")


def _totals(worker: "Worker") -> list[str]:
    run, database = worker.run, worker.plan.config.MONGO_DATABASE
    records = {name: count for name, count in run.group("stored").items() if count}
    pages = {state.value: run.counts[f"pages/{state}"] for state in State}
    lines = []
    if any(pages.values()) or records:
        lines.append(
            f"Stored {wording.counts(records) or 'nothing'} in MongoDB, database {database!r}."
        )
        fates = ", ".join(f"{run.total(fate):,} {fate}" for fate in ("new", "changed", "unchanged"))
        lines += [f"Records: {fates}."] * bool(records)
        lines.append(f"Pages: {wording.counts(pages) or 'none finished'}.")
    if records and worker.loop.is_in_first_pass and _has_our_commands(worker):
        query = f"db.{next(iter(records))}.find().limit(3)"
        is_usual = Config.model_fields["MONGO_DATABASE"].default == database
        other = "" if is_usual else f" -s MONGO_DATABASE={database}"
        lines.append(f"Look: mongosh \"$({program()} services uri{other})\" --eval '{query}'")
    return lines


def _has_our_commands(worker: "Worker") -> bool:
    return bool(worker.crawler.settings["COMMANDS_MODULE"] == "albumcrawl.commands")


def _advice(worker: "Worker") -> list[str]:
    policy, scrapy, lines = worker.plan.policy, program(), []
    if _has_our_commands(worker) and worker.crawl.ledger.first({"state": State.FAILED}):
        name = policy.name
        lines.append(f"Failed pages: `{scrapy} status {name}`, then `{scrapy} retry {name}`.")
    overview = worker.crawl.frontier.overview()
    if not worker.is_stopping:
        wait = wording.duration(worker.plan.config.REPEAT_EVERY - worker.loop.batch.age)
        lines.append(f"The next pass begins in {wait}.")
    elif left := overview.pending + overview.leased:
        lines.append(f"{wording.pending(left)}. Run the same command to go on.")
    elif policy.rerun is not Rerun.CONTINUE:
        lines.append("Finished. Run the same command to look again.")
    elif policy.finished:
        lines.append(
            f"{'Finished' if worker.run.total('pages') else 'Nothing to do'}: every known page has "
            "been visited. Give new start pages, refresh old ones, or "
            f"`{scrapy} reset {policy.name}`."
        )
    return lines
