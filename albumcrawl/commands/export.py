import argparse
import re
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from scrapy.utils.misc import load_object

from albumcrawl import command
from albumcrawl.args import split_commas
from albumcrawl.errors import BadInput
from albumcrawl.utils.batches import chunks

FORMATS = ("jsonl", "json", "csv", "xlsx", "opml", "txt", "gexf", "sqlite", "parquet")
_ONLY_FOR = {"opml": "feeds", "gexf": "albums"}
Documents = Iterable[dict[str, Any]]


class Command(command.Command):
    def syntax(self) -> str:
        return "<collection> <file or CouchDB URL> [--filter JSON] [--since 24h] [--fields A,B]"

    def short_desc(self) -> str:
        return "Write a collection to JSON, CSV, XLSX, SQLite, Parquet, GEXF, OPML, text or CouchDB"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--filter", metavar="JSON", default="{}", help="a MongoDB filter")
        parser.add_argument("--since", metavar="WHEN", help="first seen since: 24h, 7d or a date")
        parser.add_argument("--fields", metavar="A,B", default="", help="only these, in this order")
        parser.add_argument("--sort", metavar="A:desc,B", default="", help="the records' order")
        parser.add_argument("--limit", metavar="N", type=int, default=0, help="at most N records")

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from albumcrawl.output import graph, query

        self.expect(args, 2, 2)
        collection, target = args
        to_couchdb = re.match(r"(?i)\w+://", target)
        kind = "jsonl" if target == "-" or to_couchdb else Path(target).suffix[1:].lower()
        if kind not in (*FORMATS, "jl", "jsonlines"):
            raise BadInput(f"Cannot tell the format of {target}. Use .{', .'.join(FORMATS)}.")
        if _ONLY_FOR.get(kind, collection) != collection:
            raise BadInput(f"{kind.upper()} is for the collection {_ONLY_FOR[kind]}.")
        if kind == "opml" and opts.fields:
            raise BadInput("OPML has fields of its own. Leave out --fields.")
        wanted, order = query.document(opts.filter, "filter"), query.sort_order(opts.sort)
        fields = split_commas(opts.fields)
        needed = ["url"] if kind == "txt" and not fields else []
        query.check(self.store, collection, [*fields, *needed, *(name for name, _ in order)])

        wanted = query.with_dates(self.store, collection, wanted)
        if opts.since:
            wanted = {"$and": [wanted, {"first_seen": {"$gte": command.moment(opts.since)}}]}
        read = [*(fields or graph.FIELDS), *graph.NEEDED] if kind == "gexf" else fields
        documents = query.select(self.store, collection, wanted, order, opts.limit, read)
        if to_couchdb:
            count, target = _send(documents, collection, fields, target)
        elif kind in ("sqlite", "parquet"):
            from albumcrawl.output import tables

            count = tables.write(documents, kind, collection, fields, Path(target))
        else:
            count = self._write(documents, kind, fields, target)
        print(f"Exported {count:,} {collection} to {target}.", file=sys.stderr)

    def _write(self, documents: Documents, kind: str, fields: list[str], target: str) -> int:
        from albumcrawl.utils.files import replacing

        assert self.settings is not None
        exporter_class = load_object(self.settings.getwithbase("FEED_EXPORTERS")[kind])
        count = 0
        with nullcontext(sys.stdout.buffer) if target == "-" else replacing(Path(target)) as file:
            exporter = exporter_class(file, fields_to_export=fields or None, encoding="utf-8")
            exporter.start_exporting()
            for document in documents:
                exporter.export_item(document)
                count += 1
            exporter.finish_exporting()
        return count


def _send(documents: Documents, collection: str, fields: list[str], url: str) -> tuple[int, str]:
    from albumcrawl.output import couchdb
    from albumcrawl.output.exporters import JsonLines

    database, chosen, count = couchdb.CouchDB(url), JsonLines(None, fields_to_export=fields), 0
    database.create()
    for chunk in chunks(documents, couchdb.BATCH):
        # With its collection in the id, one database can hold them all.
        database.send([chosen.values(d) | {"_id": f"{collection}:{d['_id']}"} for d in chunk])
        count += len(chunk)
    return count, database.url
