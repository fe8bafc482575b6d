"""SQLite and Parquet files. Rows wait on disk until each column's type is known."""

import json
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from albumcrawl.errors import BadInput, Fatal
from albumcrawl.output.exporters import JsonLines, plain, to_json
from albumcrawl.utils.batches import chunks
from albumcrawl.utils.files import replacing

#: Parquet rows a group. This bounds memory.
GROUP = 2000
Columns = dict[str, str]
Rows = Iterator[list[Any]]
_SQL = {"bool": "BOOLEAN", "int": "INTEGER", "float": "REAL"}


def _kind(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(entry, str) for entry in value):
        return "texts"
    return type(value).__name__ if isinstance(value, int | float | datetime) else "text"


def _common(kinds: set[str]) -> str:
    kinds = {"int" if kind == "Int64" else kind for kind in kinds}
    return "float" if kinds == {"int", "float"} else min(kinds) if len(kinds) == 1 else "text"


def _cell(value: Any, kind: str) -> Any:
    """What is nested, or of mixed types, is JSON text."""
    return to_json(value) if kind == "text" and not isinstance(value, str | None) else value


def write(documents: Iterable[Any], kind: str, name: str, fields: list[str], path: Path) -> int:
    writer = _parquet() if kind == "parquet" else _sqlite
    count = 0
    exporter = JsonLines(None, fields_to_export=fields)
    kinds: dict[str, set[str]] = {field: set() for field in fields}
    with replacing(path) as file, tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
        for count, row in enumerate(map(exporter.values, documents), 1):  # noqa: B007
            for field, value in row.items():
                kinds.setdefault(field, set()).update(() if value is None else [_kind(value)])
            spool.write(json.dumps(row, default=plain) + "\n")
        spool.seek(0)
        columns = {field: _common(found) for field, found in kinds.items()} or {"_id": "text"}
        rows = (
            [_cell(row.get(field), its_kind) for field, its_kind in columns.items()]
            for row in map(json.loads, spool)
        )
        writer(file.name, name, columns, rows)
    return count


def _sqlite(path: str, table: str, columns: Columns, rows: Rows) -> None:
    """Lists are JSON, and times are ISO 8601 with their offset, as SQLite's functions read them."""

    def quoted(name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    typed = ", ".join(f"{quoted(name)} {_SQL.get(kind, 'TEXT')}" for name, kind in columns.items())
    insert = f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * len(columns))})"
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA journal_mode = OFF")
            database.execute(f"CREATE TABLE {quoted(table)} ({typed})")
            cells = ([to_json(v) if isinstance(v, list) else v for v in row] for row in rows)
            database.executemany(insert, cells)
    except sqlite3.Error as error:
        raise Fatal(f"Cannot write the SQLite file: {error}.") from None


def _parquet() -> Callable[[str, str, Columns, Rows], None]:
    try:
        import pyarrow as arrow
        from pyarrow.parquet import ParquetWriter
    except ImportError:
        raise BadInput("Parquet needs an extra: pip install '.[parquet]'") from None
    types = {
        "bool": arrow.bool_(), "int": arrow.int64(), "float": arrow.float64(),
        "text": arrow.string(), "texts": arrow.list_(arrow.string()),
        "datetime": arrow.timestamp("ms", "UTC"),
    }  # fmt: skip

    def write_file(path: str, _name: str, columns: Columns, rows: Rows) -> None:
        schema = arrow.schema({name: types[kind] for name, kind in columns.items()})
        with ParquetWriter(path, schema, compression="zstd") as writer:
            for group in chunks(rows, GROUP):
                arrays = [
                    [v and datetime.fromisoformat(v) for v in cells]
                    if kind == "datetime"
                    else cells
                    for cells, kind in zip(zip(*group, strict=True), columns.values(), strict=True)
                ]
                writer.write_table(arrow.table(list(map(list, arrays)), schema=schema))

    return write_file
