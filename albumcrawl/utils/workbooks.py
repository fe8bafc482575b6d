"""Reads the cells of an Excel workbook as text."""

import logging
import warnings
import zipfile
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from albumcrawl.errors import BadInput

logger = logging.getLogger(__name__)
MAX_UNPACKED_BYTES, MAX_COLUMNS = 256 * 2**20, 100
Line = tuple[int, list[str]]


def rows(path: Path, is_entry: Callable[[str], object]) -> list[Line]:
    """The numbered rows of the first visible sheet that holds an entry."""
    try:
        with zipfile.ZipFile(path.expanduser()) as archive:
            size = sum(part.file_size for part in archive.infolist())
        sheets = _sheets(path.expanduser()) if size <= MAX_UNPACKED_BYTES else None
    except Exception:  # a broken file raises what the layer that meets the fault does
        raise BadInput(f"{path} cannot be read as a workbook. Save it as XLSX or CSV.") from None
    if sheets is None:
        raise BadInput(f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES >> 20} MB.")
    sheets = {
        name: lines
        for name, lines in sheets.items()
        if any(is_entry(cell) for _, cells in lines for cell in cells)
    }
    if len(sheets) > 1:
        logger.warning("%s: only the sheet %r is read.", path, next(iter(sheets)))
    return next(iter(sheets.values()), [])


def _sheets(path: Path) -> dict[str, list[Line]]:
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of styles
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        return {sheet.title: list(_lines(sheet)) for sheet in visible}


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state a wrong size
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if any(cells := list(map(_text, values[:MAX_COLUMNS]))):
            yield number, cells


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)
