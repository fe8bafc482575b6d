"""Reads the files that users write, in the forms that editors and spreadsheets save them."""

import csv
import io
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from albumcrawl.errors import BadInput
from albumcrawl.utils import encodings, workbooks

logger = logging.getLogger(__name__)

MAX_BYTES = 64 * 2**20
MAX_YAML_CHARACTERS = 2_000_000
#: Titles and headers may take this many lines above the first entry.
MAX_HEADING = 6
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
#: A spreadsheet's errors, such as #N/A and #REF!, are no comments.
_COMMENT = re.compile(r"#(?![A-Z/0]+[A!?]$)")
_BARE_URL = re.compile(r"https?://[\w.:-]+/(?:(?P<query>[\w./%-]*\?)?[!-~]*\w/?)", re.ASCII)


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_text(path: Path) -> str:
    """UTF-8, UTF-16, or GBK as Chinese Windows saves it."""
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_BYTES >> 20} MB.")
    if data.startswith(_WORKBOOKS):
        raise BadInput(f"{path} is a workbook or an archive. Save it as XLSX or CSV.")
    try:
        text = encodings.decode(data)
    except ValueError as error:
        raise BadInput(f"{path} {error}. Save it as UTF-8.") from None
    return re.sub(r"\r\n?", "\n", text).replace("\xa0", " ").replace("\ufeff", "").rstrip("\x1a")


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Numbered lines, less blank ones and # comments."""
    lines = enumerate((line.strip() for line in read_text(path).split("\n")), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]


def is_a_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm") and zipfile.is_zipfile(path.expanduser())


def is_a_table(path: Path) -> bool:
    """Whether its name says so. Any other file may be a table too."""
    return path.suffix.lower() in (".csv", ".tsv") or is_a_workbook(path)


def read_table(path: Path, is_entry: Callable[[str], object] = bool) -> list[Row]:
    """The rows that hold anything, of a workbook or of a CSV file with any separator."""
    if is_a_workbook(path):
        rows = (
            Row(line, list(map(_cell, cells))) for line, cells in workbooks.rows(path, is_entry)
        )
        return [row for row in rows if any(row.cells)]
    text = re.sub(r"(?m)^(#( .*)?|\"?sep=.\"?)$", "", read_text(path))
    sample = re.sub(r'"[^"]*"', "", text[:100_000]).split("\n")
    separator = max("\t,;，|；", key=lambda mark: sum(mark in line for line in sample))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        found = [Row(reader.line_num, [_cell(cell) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise BadInput(f"{path}, line {reader.line_num}: {error}.") from None
    return [row for row in found if any(row.cells)]


def _cell(text: str) -> str:
    """Without the ="0510" and '0510 with which spreadsheets keep leading zeros."""
    return re.sub(r"""^="(.*)"$|^'(\d+)$""", r"\1\2", text.replace("\u200b", "").strip())


def read_rows(path: Path, parse: Callable[[str], str | None]) -> list[Row]:
    """The rows of a table, or of a list of what `parse` accepts, less comments."""
    rows = [row for row in read_table(path, parse) if not _COMMENT.match(row.cells[0])]
    return [Row(row.line, _split(row.cells, parse)) for row in _whole_urls(path, rows, parse)]


def read_list(
    path: Path,
    what: str,
    parse: Callable[[str], str | None],
    headers: Collection[str],
    complaint: Callable[[str], str] | None = None,
) -> list[str]:
    """The entries of a list, or of one column of a table. `parse` gives None for a non-entry.

    In a table, the column is the one named in `headers`, or the only one that holds entries.
    `complaint` says more of a cell than that it is not `what`.
    """
    rows = read_rows(path, parse)
    first = next((i for i, row in enumerate(rows) if not _is_a_heading(row, parse)), None)
    if first is None or first > MAX_HEADING:
        raise BadInput(f"{path} does not start with {what}.")
    for row in rows[:first]:
        logger.info("%s, line %d: read as a heading.", path, row.line)
    header = [name.lower() for name in rows[first - 1].cells] if first else []
    rows = rows[first:]
    column = next((header.index(name) for name in headers if name in header), None)
    if column is None and not all(parse(cell) for row in rows for cell in row.cells if cell):
        column = _entry_column(path, rows, parse, headers)
    elif column is None and are_numbered(rows):
        rows = [Row(line, cells[1:]) for line, cells in rows]
    entries = []
    for line, cells in rows:
        for cell in filter(None, cells if column is None else cells[column : column + 1]):
            if (entry := parse(cell)) is None:
                why = complaint(cell) if complaint else f"{cell[:80]!r} is not {what}"
                raise BadInput(f"{path}, line {line}: {why}.")
            entries.append(entry)
    return list(dict.fromkeys(entries))


def are_numbered(rows: list[Row]) -> bool:
    """Whether the first of several columns only counts the rows."""
    counts_up = all(row.cells[0].lstrip("0") == str(n) for n, row in enumerate(rows, 1))
    return counts_up and len(rows) > 1 and len(rows[0].cells) > 1


def _is_a_heading(row: Row, parse: Callable[[str], str | None]) -> bool:
    """An address is none, even if it is of no use."""
    return not any(parse(cell) or _BARE_URL.fullmatch(cell) for cell in row.cells)


def _whole_urls(path: Path, rows: list[Row], parse: Callable[[str], str | None]) -> list[Row]:
    """Undo the split of a list's URLs at their own commas. Rows all as wide are a table."""
    is_even = len(rows) > 1 and len({len(row.cells) for row in rows}) == 1
    has_header = any(len(r.cells) > 1 and not any(map(parse, r.cells)) for r in rows[:MAX_HEADING])
    if has_header or is_a_table(path) or all(len(row.cells) == 1 for row in rows):
        return rows
    lines = dict(read_lines(path))
    return [
        Row(row.line, [lines[row.line]])
        if (url := _BARE_URL.fullmatch(lines.get(row.line, "").rpartition(" ")[2]))
        and len(row.cells) > 1
        and row.cells[-1] != url[0]
        and not any(map(parse, row.cells[1:]))
        and not (is_even and not url["query"])
        else row
        for row in rows
    ]


def _split(cells: list[str], parse: Callable[[str], str | None]) -> list[str]:
    """A typed line may hold several entries, or a comment after one."""
    if len(cells) > 1:
        return cells
    cell = re.sub(r"\s+#.*", "", cells[0])
    words = [word for word in re.split(r"[\s,;，；、]+", cell) if word]
    return words if words and all(map(parse, words)) else [cell]


def _entry_column(
    path: Path, rows: list[Row], parse: Callable[[str], str | None], headers: Collection[str]
) -> int | None:
    """The column of a table with no known header. None if this is a list with a mistake in it."""
    columns = [
        [row.cells[index] for row in rows if any(row.cells[index : index + 1])]
        for index in range(max(len(row.cells) for row in rows))
    ]
    shares = [sum(bool(parse(c)) for c in column) / max(1, len(column)) for column in columns]
    if all(share >= 0.5 for share, column in zip(shares, columns, strict=True) if column):
        return None
    good = [index for index, share in enumerate(shares) if share >= 0.5]
    if len(good) > 1:
        good = [index for index in good if "://" in columns[index][0]]
    if len(good) != 1:
        raise BadInput(f"{path}: name the column to read {next(iter(headers))!r} in a header row.")
    return good[0]


class Bare(str):
    """A YAML value that was written without quotes."""


def read_yaml(path: Path) -> Any:
    """Every value is a string, as typed: `0510`, `no` and `1.10` stay what they are."""
    return parse_yaml(read_text(path), str(path))


def parse_yaml(text: str, where: str) -> Any:
    import yaml

    class Loader(yaml.BaseLoader):
        def construct_scalar(self, node: Any) -> Any:
            return node.value if node.style else Bare(node.value)

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            keys = [str(key.value) for key, _ in node.value]
            if len(set(keys)) < len(keys):
                twice = next(key for key, count in Counter(keys).items() if count > 1)
                raise BadInput(f"{where}: the key {twice!r} appears twice.")
            return super().construct_mapping(node, deep)

    if len(text) > MAX_YAML_CHARACTERS:
        raise BadInput(f"{where} is over the limit of {MAX_YAML_CHARACTERS:,} characters for YAML.")
    # An input method's spaces and colons, and tabs as indentation, look right on the screen.
    text = re.sub(
        r"(?m)^[ \t\u3000]+",
        lambda m: " " * len(m[0].replace("\u3000", "  ").expandtabs(4)),
        text,
    )
    text = re.sub(r"(?m)^( *[A-Za-z_]+)：[ \u3000]*", r"\1: ", text)
    try:
        documents = [document for document in yaml.load_all(text, Loader) if document]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadInput(f"{where}{line} is not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError):
        raise BadInput(f"{where} is not valid YAML, or is nested too deeply.") from None
    if len(documents) != 1:
        raise BadInput(f"{where} must hold one YAML document, not {len(documents)}.")
    return documents[0]
