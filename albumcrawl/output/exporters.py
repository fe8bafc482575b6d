"""Feed exporters, for `-O` and for `scrapy export`."""

import csv
import io
import json
import logging
import math
import re
import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from scrapy.exporters import BaseItemExporter

from albumcrawl.items import fields_of, identity

logger = logging.getLogger(__name__)

# Text that Excel would turn into another number or a date: 0510, a barcode, 2004-04, 1.10, 1E5.
_MANGLED = re.compile(
    r"0\d+|\d{12,}|\d+[-/:]\d+|\d*\.\d*0|\d+[eE]\d+|\d\d?[-/]\d\d?[-/]\d+|\(\d+\)"
)
NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def plain(value: Any) -> str:
    """What JSON lacks, as a string. Instants are in local time, with their offset."""
    return value.astimezone().isoformat() if isinstance(value, datetime) else str(value)


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=plain)


class Exporter(BaseItemExporter):
    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(dont_fail=True, **options)
        self.file = file

    def values(self, item: Any) -> dict[str, Any]:
        """The chosen fields, which may be dotted paths, or else all."""
        fields = item if type(item) is dict else fields_of(item)
        chosen = self.fields_to_export
        if not chosen:
            return fields
        names = chosen if isinstance(chosen, dict) else {name: name for name in chosen}
        return {label: _lookup(fields, name) for name, label in names.items()}


def _lookup(value: Any, path: str) -> Any:
    name, _, rest = path.partition(".")
    if isinstance(value, list):
        return [_lookup(entry, path) for entry in value]
    found = value.get(name) if isinstance(value, dict) else None
    return _lookup(found, rest) if rest else found


class JsonLines(Exporter):
    def export_item(self, item: Any) -> None:
        self.file.write(f"{to_json(self.values(item))}\n".encode())


class Table(Exporter):
    """Rows wait on disk until the end, since only then are all the columns known."""

    def start_exporting(self) -> None:
        self._columns: dict[str, None] = dict.fromkeys(self.values({}))
        self._spool = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115

    def export_item(self, item: Any) -> None:
        row = {name: _cell(value) for name, value in self.values(item).items()}
        self._columns |= dict.fromkeys(row)
        self._spool.write(json.dumps(row) + "\n")

    def finish_exporting(self) -> None:
        with self._spool as spool:
            spool.seek(0)
            self.write(list(self._columns), map(json.loads, spool))

    @abstractmethod
    def write(self, columns: list[str], rows: Iterator[dict[str, Any]]) -> None: ...


def is_a_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _cell(value: Any) -> Any:
    """A number, a string or None; or for an instant, a list that holds its ISO form."""
    if isinstance(value, datetime):
        return [value.astimezone().isoformat(" ", "seconds")]
    if isinstance(value, list) and all(isinstance(entry, str) for entry in value):
        return " | ".join(value)
    if isinstance(value, list | dict):
        return to_json(value)
    if isinstance(value, int) and abs(value) >= 10**15:  # spreadsheets keep 15 digits
        return str(value)
    if value is None or is_a_number(value):
        return value
    return str(value)


def text_of(value: Any) -> str:
    """The same as plain text."""
    cell = _cell(value)
    return "" if cell is None else str(cell[0] if isinstance(cell, list) else cell)


class Csv(Table):
    """UTF-8 with a byte order mark, without which Excel garbles Chinese."""

    def write(self, columns: list[str], rows: Iterator[dict[str, Any]]) -> None:
        header = self._existing_header()
        if header and (extra := [name for name in columns if name not in header]):
            logger.warning("%s has no column for %s.", self.file.name, ", ".join(extra))
        if not header and columns:
            self.file.write("\ufeff".encode() + _csv_line(columns))
        for row in rows:
            self.file.write(_csv_line([row.get(name) for name in header or columns]))

    def _existing_header(self) -> list[str]:
        if "a" not in getattr(self.file, "mode", "") or not Path(self.file.name).is_file():
            return []
        with Path(self.file.name).open(encoding="utf-8-sig", errors="replace", newline="") as file:
            return next(csv.reader(file), [])


def _csv_line(cells: list[Any]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(map(_as_text, cells))
    return line.getvalue().encode(errors="replace")


def _as_text(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@＝＋－＠")):
        return f"'{cell}"  # never a formula
    if isinstance(cell, str) and _MANGLED.fullmatch(cell):
        return f"\t{cell}"  # Excel keeps this as text, and does not show the tab
    return cell[0] if isinstance(cell, list) else cell


class Xlsx(Table):
    ROWS_A_SHEET, CELL_LENGTH = 1_048_575, 32_767

    def write(self, columns: list[str], rows: Iterator[dict[str, Any]]) -> None:
        import xlsxwriter

        options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
        with xlsxwriter.Workbook(self.file, options | {"use_zip64": True}) as book:
            sheet, cut = self._new_sheet(book, columns), 0
            for number, row in enumerate(rows):
                line = number % self.ROWS_A_SHEET + 1
                if number and line == 1:
                    sheet = self._new_sheet(book, columns)
                for column, cell in enumerate(map(row.get, columns)):
                    if isinstance(cell, str):
                        cut += len(cell) > self.CELL_LENGTH
                        _write_text(sheet, line, column, cell[: self.CELL_LENGTH])
                    elif isinstance(cell, list):
                        local = datetime.fromisoformat(cell[0]).replace(tzinfo=None)
                        sheet.write_datetime(line, column, local)
                    elif cell is not None:
                        sheet.write(line, column, cell)
        if cut:
            logger.warning("%d cells were cut to Excel's limit of 32,767 characters.", cut)

    def _new_sheet(self, book: Any, columns: list[str]) -> Any:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, max(0, len(columns) - 1), 19)
        for column, name in enumerate(columns):
            sheet.write_string(0, column, name, bold)
        return sheet


def _write_text(sheet: Any, line: int, column: int, text: str) -> None:
    # XlsxWriter copies a string in <r> tags into the file as markup.
    sheet.write_string(line, column, f"{text} " if re.match("<r>.*</r>$", text, re.S) else text)


def _one_line(text: str) -> str:
    return " ".join(NOT_XML.sub("", text).split())


class _OnePerUrl(Exporter):
    """A feed may be found under both http and https, and a story on several lists."""

    def start_exporting(self) -> None:
        self.entries: dict[str, dict[str, Any]] = {}

    def export_item(self, item: Any) -> None:
        fields = fields_of(item)
        if isinstance(url := fields.get("url"), str):
            title = _one_line(str(fields.get("title") or ""))
            entry = {"url": url, "title": title, "is_feed": "domain" in fields}
            known = self.entries.setdefault(identity(url), entry)
            known["url"] = max(known["url"], url)


class Text(_OnePerUrl):
    """One URL a line for feeds. For anything else, the title, a tab and the URL.

    With chosen fields, each record is a line of those, with tabs between them.
    """

    def export_item(self, item: Any) -> None:
        if not self.fields_to_export:
            super().export_item(item)
            return
        cells = (text_of(value) for value in self.values(item).values())
        line = "\t".join(map(_one_line, cells))
        self.file.write(f"{line}\n".encode())

    def finish_exporting(self) -> None:
        for entry in self.entries.values():
            line = entry["url"] if entry["is_feed"] else f"{entry['title']}\t{entry['url']}"
            self.file.write(f"{line}\n".encode())


class Opml(_OnePerUrl):
    def finish_exporting(self) -> None:
        self.file.write(
            b'<?xml version="1.0" encoding="UTF-8"?>\n<opml version="2.0">\n'
            b"  <head><title>Feeds</title></head>\n  <body>\n"
        )
        for entry in self.entries.values():
            title, url = quoteattr(entry["title"] or entry["url"]), quoteattr(entry["url"])
            outline = f'    <outline type="rss" text={title} title={title} xmlUrl={url}/>\n'
            self.file.write(outline.encode())
        self.file.write(b"  </body>\n</opml>\n")
