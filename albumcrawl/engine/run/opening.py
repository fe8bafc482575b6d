"""What a worker does before it joins a crawl."""

from scrapy.settings import BaseSettings

from albumcrawl.config import Config
from albumcrawl.engine.crawl.crawl import Crawl
from albumcrawl.engine.plain.resuming import Resuming
from albumcrawl.engine.process import system
from albumcrawl.engine.process.policy import Policy
from albumcrawl.engine.run.pushed import takes_pushed_lines
from albumcrawl.errors import BadInput
from albumcrawl.spider import FrontierSpider, Rerun


def may_start_over(policy: Policy, config: Config) -> bool:
    """False if the user wants every run to resume, or the seeds cannot be had again."""
    if config.FRONTIER_RESUME is not None:
        return not config.FRONTIER_RESUME
    is_endless = policy.hooks.rerun is Rerun.CONTINUE
    return not (is_endless or takes_pushed_lines(policy.spider, config))


def prepare(
    crawl: Crawl, hooks: FrontierSpider, settings: BaseSettings, resuming: Resuming | None
) -> None:
    """Connect to the stores, and see that this run may go on from the last. It blocks."""
    crawl.connect()
    hooks.records = crawl.store
    if settings.getbool("SCHEDULER_FLUSH_ON_START"):
        crawl.reset()
    if resuming and resuming.start_over_if_due():
        return
    if (file := system.file_to_replace(settings)) and crawl.resumes(hooks.rerun):
        raise BadInput(
            f"-O would replace {file} with this run's items alone, and this crawl resumes "
            f"an earlier one. Append with -o, or use `{system.program()} export`."
        )
