import argparse
import itertools
import json
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from albumcrawl import command
from albumcrawl.errors import BadInput, Fatal
from albumcrawl.redact import without_secrets
from albumcrawl.spiders.watch import matches, sources
from albumcrawl.utils import wording

if TYPE_CHECKING:
    from albumcrawl.engine.crawl.crawl import Crawl
    from albumcrawl.engine.storage.orders import Orders

RECENT_RUNS, SHOWN_SOURCES = 5, 20
#: States that call for a person. They make the exit status 1.
BAD_STATES = ("failed", "died")


class Command(command.Command):
    def syntax(self) -> str:
        return "[spider] [--json]"

    def short_desc(self) -> str:
        return "Show how each crawl and topic is going; exit 1 if something needs a person"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.engine.storage import orders

        self.expect(args, 0, 1)
        try:
            found, given = self.crawls(args[0] if args else None), orders.read(self.store)
            crawls = [_hidden(_status(crawl, given)) for crawl in found]
            paused = {name: at for name, at in given.paused.items() if args in ([], [name])}
            paces = [_pace(host, rate, found) for host, rate in given.rates.items()]
            topics = matches.progress(self.store) if args in ([], [sources.CRAWL]) else []
        except Fatal as error:
            if opts.json:
                nothing = dict.fromkeys(["crawls", "topics", "paused_spiders", "paces"], ())
                print(json.dumps({"ok": False, "error": str(error)} | nothing))
            raise
        ok = not any(map(_needs_a_person, crawls)) and not any(each["stuck"] for each in topics)
        self.exitcode = 0 if ok else 1
        if opts.json:
            whole = {"ok": ok, "crawls": crawls, "topics": topics, "paces": paces}
            whole["paused_spiders"] = [{"spider": name, "since": at} for name, at in paused.items()]
            print(json.dumps(whole, default=datetime.isoformat, indent=1))
        else:
            none = f"Nothing has been crawled into {self.config.MONGO_DATABASE!r} yet."
            parts = list(map(_text, crawls)) or [none]
            parts += ["\n".join(["topics:", *map(_topic, topics)])] if topics else []
            steered = [*itertools.starmap(_pause_text, paused.items()), *map(_pace_text, paces)]
            parts += ["\n".join(steered)] if steered else []
            print(wording.printable("\n\n".join(parts)))


def _hidden(value: Any) -> Any:
    """The value, with the passwords and tokens in its URLs hidden."""
    if isinstance(value, dict):
        return {_hidden(name): _hidden(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_hidden, value))
    return without_secrets(value) if isinstance(value, str) else value


def _needs_a_person(crawl: dict[str, Any]) -> bool:
    return crawl["state"] in BAD_STATES or any(source["is_silent"] for source in crawl["sources"])


def _pace(host: str, rate: float, crawls: "list[Crawl]") -> dict[str, Any]:
    delays = (crawl.frontier.crawl_delays().get(host, 0) for crawl in crawls)
    return {"host": host, "rate": rate, "crawl_delay": max(delays, default=0) or None}


def _status(crawl: "Crawl", given: "Orders") -> dict[str, Any]:
    overview, now = crawl.frontier.overview(), datetime.now(UTC)
    runs = crawl.record.recent_runs(RECENT_RUNS)
    rate, left = sum(overview.workers.values()), overview.pending + overview.leased
    for run in runs:
        if run["reason"] is None:
            run["reason"] = "running" if run["worker"] in overview.workers else "died"
    is_held = crawl.ledger.spider in given.paused
    if overview.workers:
        state = "paused" if is_held or (overview.pauses and not overview.leased) else "running"
    elif runs and runs[0]["reason"] == "died":
        state = "died"
    elif runs and runs[0]["error"] and runs[0]["reason"] != BadInput.reason:
        state = "failed"
    elif overview.ready and not left:
        state = "finished"
    else:
        state = "paused" if is_held else "stopped"
    seconds_left = None if is_held else overview.seconds_left
    return {
        "spider": crawl.ledger.spider,
        "crawl": crawl.id,
        "state": state,
        "pending": overview.pending,
        "leased": overview.leased,
        **crawl.ledger.counts(),
        "failed_by_reason": crawl.ledger.reasons("failed"),
        "workers": sorted(overview.workers),
        "pages_per_second": round(rate, 3),
        "seconds_left": seconds_left and round(seconds_left),
        "paused": [
            {
                "host": pause.host,
                "proxy": pause.proxy,
                "reason": pause.reason,
                "try": pause.tries,
                "resumes": now + timedelta(seconds=pause.seconds),
            }
            for pause in overview.pauses
        ],
        "sick_hosts": (crawl.record.load() or {}).get("sick_hosts", []) if left else [],
        "sources": sources.health(crawl.store)
        if crawl.id == sources.CRAWL
        else crawl.sources.all(),
        "runs": [
            {name: run[name] for name in ("start", "end", "reason", "error", "arguments")}
            for run in runs
        ],
    }


def _text(crawl: dict[str, Any]) -> str:
    states = ("pending", "leased", "done", "missing", "failed", "skipped")
    lines = [("pages", ", ".join(f"{crawl[state]:,} {state}" for state in states))]
    lines += [("failed", f"{count:,} {why}") for why, count in crawl["failed_by_reason"].items()]
    if crawl["workers"]:
        left = crawl["seconds_left"]
        estimate = "" if left is None else f", about {wording.duration(left)} left"
        pace = wording.rate(crawl["pages_per_second"])
        lines.append(("workers", f"{len(crawl['workers'])} live, {pace}{estimate}"))
    for pause in crawl["paused"]:
        what = " through ".join(filter(None, [pause["host"], pause["proxy"]])) or "the network"
        lines.append(("paused", f"{what} ({pause['reason']}) until {_local(pause['resumes'])}"))
    for sick in crawl["sick_hosts"][:SHOWN_SOURCES]:
        lines.append(("sick", f"{sick['host']} ({sick['reason']}): its pages stay pending"))
    lines += [("source", _source(source)) for source in crawl["sources"][:SHOWN_SOURCES]]
    if (more := len(crawl["sources"]) - SHOWN_SOURCES) > 0:
        lines.append(("source", f"and {more:,} more: --json has them all"))
    for run in crawl["runs"]:
        arguments = " ".join(f"{name}={value}" for name, value in run["arguments"].items())
        ending = run["error"] or run["reason"]
        lines.append(("run", f"{_local(run['start'])}  {ending}  {arguments[:100]}".rstrip()))
    body = (f"  {label:8} {text}" for label, text in lines)
    return "\n".join([f"{crawl['crawl']}: {crawl['state']}", *body])


def _pause_text(spider: str, since: datetime) -> str:
    return f"{spider} is paused since {_local(since)}: `{command.program()} resume {spider}`"


def _pace_text(pace: dict[str, Any]) -> str:
    text, delay = f"pace of {pace['host']}: {pace['rate']:g} requests a second", pace["crawl_delay"]
    is_slower = delay and delay * pace["rate"] > 1
    return f"{text}, but its Crawl-delay allows one in {delay:g} s" if is_slower else text


def _source(source: dict[str, Any]) -> str:
    new, error = source["last_new_item"], source["last_error"]
    facts = ["SILENT"] * source["is_silent"]
    facts.append(f"last new item {_local(new)}" if new else "no new item yet")
    if error:
        facts.append(f"last error {_local(source['last_error_at'])} ({error})")
    return f"{source['source']}: {', '.join(facts)}"


def _topic(topic: dict[str, Any]) -> str:
    facts = f"{topic['waiting']:,} waiting for {topic['to']}"
    if topic["stuck"]:
        facts += f" since {_local(topic['waiting_since'])}, STUCK: {topic['stuck']}"
    return f"  {topic['topic']}: {facts}"


def _local(instant: datetime) -> str:
    return f"{instant.astimezone():%Y-%m-%d %H:%M:%S}"
