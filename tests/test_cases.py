"""Every saved page gives what its JSON says. tests/cases/README.md has the format."""

import csv
import dataclasses
import json
from datetime import datetime
from importlib import import_module
from pathlib import Path

import pytest

from tests.harness import SHARED

pytest.register_assert_rewrite("tests.cases")

CASES = Path(__file__).parent / "cases"
REAL_PAGES = SHARED / "pages"
DEFAULTS = {"content_type": "text/html; charset=utf-8", "clock": None, "arguments": {}}
KEYS = {*DEFAULTS, "url", "note", "expected", "filled", "raises"}


def adapter_of(folder):
    return import_module(f"tests.cases.{folder}.parser")


def saved_pages():
    """A case is named by any of its files, so that one without the other fails."""
    files = (f for f in CASES.glob("*/*.*") if f.suffix != ".py" and not f.name.startswith("."))
    return sorted({f"{file.parent.name}/{file.stem}" for file in files})


def real_pages():
    if not REAL_PAGES.exists():
        absent = pytest.mark.skip(reason="the saved pages in ../shared/pages are absent")
        return [pytest.param(None, None, marks=absent)]
    with (REAL_PAGES / "index.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [
        pytest.param(folder, row, id=f"{folder}/{Path(row['file']).name}")
        for folder in sorted(path.parent.name for path in CASES.glob("*/parser.py"))
        for row in rows
        if any(map(Path(row["file"]).match, getattr(adapter_of(folder), "REAL", ())))
    ]


def as_json(value):
    if dataclasses.is_dataclass(value):
        value = dataclasses.asdict(value)
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: as_json(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(part) for part in value]
    return value.isoformat() if isinstance(value, datetime) else value


def verify(folder, page, case):
    adapter, case = adapter_of(folder), DEFAULTS | case
    assert case.keys() <= KEYS
    is_read = bool(case.get("expected") or case.get("filled"))
    assert is_read != ("raises" in case), 'give "expected" or "filled", or else "raises"'
    case["clock"] = case["clock"] and datetime.fromisoformat(case["clock"])
    if "raises" in case:
        with pytest.raises(Exception) as raised:
            adapter.parse(page.read_bytes(), case)
        assert raised.type.__name__ == case["raises"], raised.value
        return
    found, expected = as_json(adapter.parse(page.read_bytes(), case)), case.get("expected", {})
    for name in case.get("filled", ()):
        assert any(row.get(name) for row in found.get("rows", [found])), f"no {name}"
    if hasattr(adapter, "check"):
        adapter.check(found, expected)
    else:
        assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize("name", saved_pages())
def test_a_saved_page_gives_what_its_json_says(name):
    labels = CASES / f"{name}.json"
    [page] = (f for f in labels.parent.iterdir() if f.stem == labels.stem and f != labels)
    verify(labels.parent.name, page, json.loads(labels.read_text("utf-8-sig")))


@pytest.mark.parametrize(("folder", "row"), real_pages())
def test_a_real_page_gives_what_its_labels_say(folder, row):
    page = REAL_PAGES / row["file"]
    file = page.with_suffix(".json")
    labels = json.loads(file.read_text("utf-8")) if file.exists() else {}
    case = {"url": row["url"], "content_type": row["content_type"], "expected": labels}
    if real_case := getattr(adapter_of(folder), "real_case", None):
        case |= real_case(page.stem, labels)
    verify(folder, page, case)
