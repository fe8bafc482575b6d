"""What a run says at its end: what was stored and where, how to look at it, and how to go on."""

import logging
import sys

from albumcrawl import wording
from albumcrawl.config import Config
from albumcrawl.errors import Fatal, Unavailable
from albumcrawl.extensions.progress import stored
from albumcrawl.spider import Rerun
from albumcrawl.storage.ledger import STATES
from albumcrawl.worker.worker import Worker

logger = logging.getLogger(__name__)


def summarise(worker: Worker, program: str) -> None:
    """Raises `Fatal` if the run failed."""
    try:
        if worker.error is None and worker.joined:
            worker.spider.finished = worker.finished
            if worker.finished:
                _require_a_page(worker)
            _spider_summary(worker)
        for line in _totals(worker, program):
            logger.info("%s", line)
    except Unavailable as error:
        logger.info("%s Once it is back, run the same command to go on.", error)
    if worker.error:
        raise worker.error


def _spider_summary(worker: Worker) -> None:
    if parts := list(worker.spider.summary()):
        from rich.console import Console

        width = None if sys.stderr.isatty() else 200
        console = Console(markup=False, highlight=False, emoji=False, width=width, stderr=True)
        for part in parts:
            with console.capture() as capture:
                console.print(part, soft_wrap=isinstance(part, str))
            logger.info("%s", capture.get().rstrip())


def _require_a_page(worker: Worker) -> None:
    """A crawl in which everything failed has not succeeded."""
    ledger = worker.session.ledger
    this_pass = {} if worker.spider.rerun is Rerun.CONTINUE else {"pass": ledger.pass_id}
    read = {"state": {"$in": ["done", "skipped"]}, "status": {"$gte": 200, "$lt": 300}}
    if ledger.first(this_pass | read):
        return
    for state in ("failed", "skipped"):
        if row := ledger.first(this_pass | {"state": state}):
            raise Fatal(f"No page could be read. {row['url']}: {row['reason']}.")


def _totals(worker: Worker, program: str) -> list[str]:
    stats, spider, config = worker.crawler.stats.get_stats(), worker.spider, worker.config
    records = stored(stats)
    pages = {state: stats.get(f"pages/{state}", 0) for state in STATES}
    if worker.error and not any(pages.values()):
        return []
    lines = []
    if any(pages.values()) or records:
        where = f"MongoDB, database {config.MONGO_DATABASE!r}"
        lines.append(f"Stored {wording.counts(records) or 'nothing'} in {where}.")
        lines.append(f"Pages: {wording.counts(pages) or 'none finished'}.")
    if records:
        query = f"db.{next(iter(records))}.find().limit(3)"
        usual = Config.model_fields["MONGO_DATABASE"].default == config.MONGO_DATABASE
        other = "" if usual else f" -s MONGO_DATABASE={config.MONGO_DATABASE}"
        lines.append(f"Look: mongosh \"$({program} services uri{other})\" --eval '{query}'")
    if worker.session.ledger.first({"state": "failed"}):
        name = spider.name
        lines.append(f"Failed pages: `{program} status {name}`, then `{program} retry {name}`.")

    overview = worker.session.frontier.overview()
    if left := overview.pending + overview.leased:
        lines.append(f"{left:,} pages are pending. Run the same command to go on.")
    elif spider.rerun is not Rerun.CONTINUE:
        lines.append("Finished. Run the same command to look again.")
    elif worker.finished:
        lines.append(
            f"{'Finished' if any(pages.values()) else 'Nothing to do'}: every known page has been "
            f"visited. Give new start pages, refresh old ones, or `{program} reset {spider.name}`."
        )
    return lines
