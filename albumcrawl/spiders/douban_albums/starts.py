"""What users give as `start` and `seeds`: ids and addresses, bare or pasted with other words."""

import logging
import re
from pathlib import Path

from albumcrawl.args import split_commas
from albumcrawl.errors import BadInput
from albumcrawl.spiders.douban_albums import addresses
from albumcrawl.utils import userfiles

logger = logging.getLogger(__name__)

A_START = "an album's id, or the address of an album, a tag, a chart, a 豆列 or a collection"
_HEADERS = ("douban_id", "url", "id", "链接")
_ID = re.compile(r"(\d{1,12})(\.0+)?")  # spreadsheets may add the point
#: Among pasted words, what must be meant as an id or an address. Years and counts are shorter.
_MEANT = re.compile(r"^\d[\da-zA-Z]{6,}\b.*|\w+://.*", re.ASCII)
#: A link that has other words beside it, and so is no cell of a table.
_SHARED = re.compile(rf"(?i)(?:[^\s,;|] +|[^\0-\x7f]){addresses.LINK}|{addresses.LINK} +[^\s#]")
#: What to give in place of an address that names no albums. The first that fits is used.
_ADVICE = {
    r"/(?:personage|musician|celebrity)/|site\.douban\.com": (
        "is a person's page, whose works cannot be read. Give search=NAME instead"
    ),
    r"douban\.com/mine|/(?:people|user)/": (
        f"is no collection of albums. Give {addresses.HOST}/people/NAME/collect, /wish or /do"
    ),
    r"\b(?:movie|tv|book|game|drama)\b.*\d": (
        f"is a film, a book or the like. Give an album's address on {addresses.HOST}, "
        "or find albums with search=WORDS"
    ),
    r"": f"is not {A_START} on Douban. To start from a name, give search=WORDS",
}


def complaint(text: str) -> str:
    """Why `text` is no start, and what to give instead."""
    advice = next(advice for sign, advice in _ADVICE.items() if re.search(sign, text))
    return f"{text[:120]!r} {advice}"


def page_for(text: str) -> str | None:
    """The page that an id names, or an address that may stand among other words."""
    if number := _ID.fullmatch(text := text.strip()):
        return addresses.album_url(str(int(number[1])))
    first, *others = _links(text) or [text]
    return None if others else addresses.page_for(first)


def _links(text: str) -> list[str]:
    links = re.findall(addresses.LINK, text, re.IGNORECASE)
    is_a_typed_tag = len(links) == 1 and re.fullmatch(r"\S+/tag/[\w &'-]+", text)  # "hip hop"
    return [text] if is_a_typed_tag else links


def pages_in(text: str, is_pasted: bool = False) -> list[str]:
    """The pages of a list, or of a text with links. Raises `ValueError` for a mistake."""
    entries = [word for word in re.split(r"[\s,;，；、]+", text) if word]
    if not all(map(page_for, entries)):
        entries = [entry for line in text.splitlines() for entry in split_commas(line)]
        if is_pasted or _links(text):
            entries = [each for entry in entries for each in _links(entry) or _MEANT.findall(entry)]
    if bad := [entry for entry in entries if not page_for(entry)]:
        raise ValueError(complaint(bad[0]))
    return list(filter(None, map(page_for, entries)))


def read(path: Path) -> list[str]:
    """The pages of a file: a list, a table, or a text into which share links were pasted."""
    lines = [] if userfiles.is_a_table(path) else userfiles.read_lines(path)
    if not any(_SHARED.search(line) for _, line in lines):
        return userfiles.read_list(path, A_START, page_for, _HEADERS, complaint)
    pages = []
    for number, line in lines:
        try:
            pages += (found := pages_in(re.sub(r"\s+#.*", "", line), is_pasted=True))
        except ValueError as error:
            raise BadInput(f"{path}, line {number}: {error}.") from None
        if not found:
            logger.info("%s, line %d: it has no id or address, and is left out.", path, number)
    return list(dict.fromkeys(pages))
