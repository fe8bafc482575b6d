import argparse
import re
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice

from albumcrawl import command
from albumcrawl.errors import BadInput
from albumcrawl.parsers.articles.items import SIFTED
from albumcrawl.spider import Document
from albumcrawl.spiders.common import search, wordindex
from albumcrawl.spiders.common.query import Query

#: Characters on each side of a match.
CONTEXT = 18
#: What a terminal shows unless `--limit` says otherwise. A pipe gets all.
SCREENFUL = 100
_SHOWN = ["title", "text", "attachments", "url", "story", "published", "first_seen"]
_UNPRINTABLE = re.compile(r"[\s\0-\x1f\x7f-\x9f]+")


class Command(command.QueryCommand):
    def syntax(self) -> str:
        return "<query> [--since 24h] [--limit N] [--json]"

    def short_desc(self) -> str:
        return "Find the articles that match a query, newest first"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--since", metavar="WHEN", help="published since: 24h, 7d or a date")
        parser.add_argument("--limit", metavar="N", type=int, help="at most N lines; 0 for all")
        parser.add_argument("--json", action="store_true", help="print every article, one a line")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.output.exporters import to_json

        self.expect(args, 1, sys.maxsize)
        query = Query.parse(typed := self.query_in(args))
        if (opts.limit or 0) < 0:
            raise BadInput("--limit takes a number from 0 up.")
        since = command.moment(opts.since) if opts.since else None
        found = search.find(self.store, query, since, () if opts.json else _SHOWN)
        if opts.json:
            lines = (to_json(_as_record(article, query)) for article in found)
        else:
            lines = (_line(article, query) for article in _one_a_story(found))
        limit = SCREENFUL if opts.limit is None and sys.stdout.isatty() else opts.limit
        count = 0
        for count, line in enumerate(islice(lines, limit or None), 1):  # noqa: B007
            print(line)
        sys.stdout.flush()
        if not count:
            self.complain(f"No article matches {typed}.")
        elif count == limit and opts.limit is None:
            self.complain(f"These are the newest {count}. --limit 0 shows all.")
        for number, _ in enumerate(wordindex.catch_up(self.store)):
            if number == 1:
                self.complain("Indexing older articles, once, for faster searches. Ctrl-C is safe.")


def _one_a_story(articles: Iterable[Document]) -> Iterator[Document]:
    shown = set()
    for article in articles:
        if (story := article.get("story") or article["_id"]) not in shown:
            shown.add(story)
            yield article


def _as_record(article: Document, query: Query) -> Document:
    record = {
        name: value for name, value in article.items() if name not in (wordindex.SLOT, SIFTED)
    }
    names = [each["name"] or each["url"] for each in query.files_needed(article)]
    return record | {"found_in": names} if names else record


def _line(article: Document, query: Query) -> str:
    """The passage is from a file, which is then named, if only a file holds one of the words."""
    at, marks = article.get("published") or article.get("first_seen"), query.marks
    text, file = query.where(article)
    label = f"[{file}] " if file else ""
    start, end = match.span() if (match := marks.search(text)) else (0, CONTEXT)
    passage = f"{label}…{text[max(0, start - CONTEXT) : end + CONTEXT]}…"
    mark = "\033[1;31m\\g<0>\033[0m" if sys.stdout.isatty() else "【\\g<0>】"
    title, passage, url = (
        _UNPRINTABLE.sub(" ", part or "")
        for part in (article.get("title"), passage, article["url"])
    )
    day = f"{at.astimezone():%Y-%m-%d}" if isinstance(at, datetime) else " " * 10
    return f"{day}  {marks.sub(mark, title)}  {marks.sub(mark, passage)}  {url}"
