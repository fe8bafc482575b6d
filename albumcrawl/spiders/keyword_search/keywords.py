"""What to search for: words, a list, two lists crossed, or pairs with their ids."""

import itertools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from albumcrawl.args import split_commas
from albumcrawl.errors import BadInput
from albumcrawl.utils import userfiles

MAX_QUERIES, MAX_WORD_LENGTH = 200_000, 200
_SUFFIXES = (".yaml", ".yml", ".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls")

# Column names, by their letters: start_city_id, destName, 出发城市编号, 目的地, keyword…
_ID = re.compile(r"(?:id|code|编号|编码|代码)$")
_COLUMNS = {
    0: r"(?:start|src|source|from|depart(?:ure)?|origin|first|kwfixvalue|出发|起点|起始|始发)",
    1: r"(?:dest(?:ination)?|dst|to|end|arrival|second|kwvalue|目的|到达|终点)",
    None: r"(?:keywords?|words?|query|关键[词字]|搜索词)",
}
#: The header of a column that only numbers the rows, and of one that holds names of any kind.
_NUMBERING = re.compile(r"(?i)序号?|#|no\.?|id|index|\w{0,4}(?:编号|编码|代码)")
_NAMES = re.compile(r"(?i)\w{0,6}(?:名称|全称)|(?:company[ _]?)?name")
_NOUNS = r"(?:city|place|城市|地|站)*(?:name|名称?|id|code|编号|编码|代码)?"


class Query(NamedTuple):
    words: tuple[str, ...]
    #: The words' ids, where the input has them.
    ids: tuple[str, ...] = ()


def read(value: str) -> list[Query]:
    """The queries of the `keywords` argument, unless it names a MongoDB collection."""
    path = Path(value).expanduser()
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES and not (
        len(value.encode()) < 250 and path.is_file() and path.suffix
    ):
        return _checked((Query((word,)) for word in split_commas(value)), "keywords")
    if suffix in (".yaml", ".yml"):
        return _checked(_from_yaml(userfiles.read_yaml(path), path), path)
    if not userfiles.is_a_table(path):
        lines = [line for _, line in userfiles.read_lines(path)]
        if not any("\t" in line for line in lines):
            words = [word for line in lines for word in split_commas(line)]
            has_header = bool(_columns(words[:1]))
            return _checked((Query((word,)) for word in words[has_header:]), path)
    # Of a workbook's sheets, one with a header that we know goes before any other.
    rows = userfiles.read_table(path, lambda cell: _columns([cell])) or userfiles.read_table(path)
    return _checked(_from_table(rows, str(path)), path)


def from_documents(documents: Iterable[Mapping[str, Any]], where: str) -> list[Query]:
    queries = []
    for number, document in enumerate(itertools.islice(documents, MAX_QUERIES + 1), 1):
        values = {name: _text(value) for name, value in document.items() if name != "_id"}
        if columns := _columns(list(values)):
            queries.append(_query(list(values.values()), columns, f"{where}, document {number}"))
        else:
            queries += _from_table([userfiles.Row(number, list(values.values()))], where, False)
    return _checked(queries, where)


def _text(value: Any) -> str:
    """The Mongo shell stores 510 as 510.0."""
    whole = isinstance(value, float) and value.is_integer()
    return "" if value is None else str(int(value) if whole else value).strip()


def _checked(queries: Iterable[Query], where: object) -> list[Query]:
    found = list(itertools.islice(queries, MAX_QUERIES + 1))
    if len(found) > MAX_QUERIES:
        raise BadInput(f"{where} gives more than {MAX_QUERIES:,} queries. Split it.")
    if not found:
        raise BadInput(f"{where} holds no keyword.")
    for word in (word for query in found for word in query.words):
        if len(word) > MAX_WORD_LENGTH:
            raise BadInput(f"{where}: {word[:20]!r}… is over {MAX_WORD_LENGTH} characters long.")
    return list(dict.fromkeys(found))


def _from_yaml(data: Any, path: Path) -> Iterable[Query]:
    key = "the file"
    for level in ("filters", "searchfilter", "keywords"):
        if isinstance(data, dict) and level in (data := {k.lower(): v for k, v in data.items()}):
            key, data = level, data[level]
    if isinstance(data, dict):
        if unknown := [name for name in data if name.lower() not in ("kwfixvalue", "kwvalue")]:
            raise BadInput(
                f"{path}: unknown key {unknown[0]!r}. Use kwfixvalue and kwvalue, or keywords."
            )
        lists = [_words(data[name], name, path) for name in sorted(data, key=str.lower)]
        lists = [words for words in lists if words]
        return map(Query, itertools.product(*lists)) if lists else ()
    if isinstance(data, list) and data and all(isinstance(entry, dict) for entry in data):
        if not all(isinstance(value, str) for entry in data for value in entry.values()):
            raise BadInput(f"{path}: {key} must hold words, not further lists.")
        return from_documents(data, str(path))
    return (Query((word,)) for word in _words(data, key, path))


def _words(value: Any, key: str, path: Path) -> list[str]:
    if isinstance(value, str):
        return split_commas(value.strip("【】［］"))  # type: ignore[no-any-return]
    if not isinstance(value, list) or not all(isinstance(entry, str) for entry in value):
        raise BadInput(f"{path}: {key} must be a list of words.")
    # An ASCII comma inside an entry was quoted, and so is meant.
    return [word for entry in value for word in _split_chinese_commas(entry)]


def _split_chinese_commas(text: str) -> list[str]:
    return [word for part in re.split("[，、]", text) if (word := part.strip())]


def _role(name: str) -> tuple[int, bool] | None:
    """Whether a column is about the first word or the second, and whether it is its id."""
    letters = re.sub(r"[\W_]", "", name).lower()
    for side, pattern in _COLUMNS.items():
        if match := re.fullmatch(rf"{pattern}{_NOUNS}([12一二]?)", letters):
            second = side == 1 or match[1] in ("2", "二")
            return int(second), bool(_ID.search(letters))
    return None


def _columns(names: Sequence[str]) -> dict[tuple[int, bool], int]:
    """The place of each role, if `names` is a header."""
    roles = {role: index for index, name in enumerate(names) if (role := _role(name))}
    enough = len(roles) >= min(2, sum(map(bool, names))) or any(
        re.search("(?i)keyword|关键", n) for n in names
    )
    named = roles and all((side, False) in roles for side, _ in roles)
    if enough and named:
        return roles
    place = _column_of_names(names)
    return {} if place is None else {(0, False): place}


def _column_of_names(header: Sequence[str]) -> int | None:
    """The column beside the only other, which numbers the rows; or the only column of names."""
    used = [index for index, name in enumerate(header) if name]
    named = [index for index in used if _NAMES.fullmatch(header[index])]
    if len(used) == 2 and _NUMBERING.fullmatch(header[used[0]]):
        return used[1]
    return named[0] if len(named) == 1 else None


def _from_table(
    rows: list[userfiles.Row], where: str, one_may_be_a_list: bool = True
) -> Iterable[Query]:
    for index, row in enumerate(rows[: userfiles.MAX_HEADING]):
        if columns := _columns(row.cells):
            below = [other for other in rows[index + 1 :] if other.cells != row.cells]
            return _from_rows(below, columns, where)
    used = sorted({index for row in rows for index, cell in enumerate(row.cells) if cell})
    rows = [userfiles.Row(n, [(cells + [""] * i + [""])[i] for i in used]) for n, cells in rows]
    if len(used) > 1:
        rows = list(itertools.dropwhile(lambda row: sum(map(bool, row.cells)) < 2, rows))  # titles
    if len(used) == 4 and (columns := _id_columns(rows[-1].cells)):
        rows = rows[not _id_columns(rows[0].cells) :]  # a header in other words
    elif len(used) == 2 and any(map(userfiles.are_numbered, (rows, rows[1:]))):
        rows, columns = rows[not userfiles.are_numbered(rows) :], {(0, False): 1}
    elif len(used) <= 2:
        columns = {(side, False): side for side in range(len(used))}
    elif len(rows) == 1 and one_may_be_a_list:
        return [Query((word,)) for word in rows[0].cells]
    else:
        raise BadInput(
            f"{where}: cannot tell what its {len(used)} columns are. Name them start_id, "
            "start_name, dest_id and dest_name, or name the one to search for keyword."
        )
    return _from_rows(rows, columns, where)


def _from_rows(
    rows: list[userfiles.Row], columns: Mapping[tuple[int, bool], int], where: str
) -> list[Query]:
    places = set(columns.values())
    rows = [row for row in rows if not _is_only_numbered(row.cells, places)]
    return [
        q for line, cells in rows for q in _spread(_query(cells, columns, f"{where}, line {line}"))
    ]


def _is_only_numbered(cells: Sequence[str], places: Collection[int]) -> bool:
    """Whether it is an empty row of a form, whose rows were numbered beforehand."""
    return 0 not in places and cells[0].isdecimal() and not any(cells[1:])


def _id_columns(cells: Sequence[str]) -> dict[tuple[int, bool], int]:
    """Two pairs of an id and a name, in either order."""
    is_id = [bool(re.fullmatch(r"[A-Za-z]{0,3}\d+", cell)) for cell in cells]
    if is_id[0] == is_id[1] or is_id[2] == is_id[3]:
        return {}
    return {(index // 2, flag): index for index, flag in enumerate(is_id)}


def _query(cells: Sequence[str], columns: Mapping[tuple[int, bool], int], where: str) -> Query:
    values = {role: "".join(cells[index : index + 1]) for role, index in sorted(columns.items())}
    words = tuple(value for (_, is_id), value in values.items() if not is_id)
    if not all(words):
        raise BadInput(f"{where}: a keyword is missing.")
    return Query(words, tuple(value for (_, is_id), value in values.items() if is_id))


def _spread(query: Query) -> list[Query]:
    """A cell of a single column may hold several words, with Chinese commas between them."""
    if len(query.words) > 1 or query.ids:
        return [query]
    return [Query((word,)) for word in _split_chinese_commas(query.words[0])]
