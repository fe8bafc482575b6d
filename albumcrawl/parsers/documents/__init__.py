"""Reads the text of a PDF, Word or Excel file. A bad file may crash it: see `readers`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from albumcrawl.parsers.documents import kinds

MAX_CHARACTERS = 1_000_000
#: As anydoc names them. Its "xlsx" is any Excel file, and a .doc is often RTF.
_READ = ("doc", "docx", "pdf", "rtf", "xlsx")
#: A PDF's line of so many characters, or of this share of the longest, may reach the page's edge.
LONG_LINE, FULL_LINE = 20, 0.8
_CJK = "[一-鿿]"


class Unreadable(Exception):
    """Says why a file has no text."""


class Reading(NamedTuple):
    text: str | None = None
    #: Why it has no text, or not all of it.
    reason: str | None = None


def read(body: bytes, extension: str = "") -> Reading:
    """Its content says what kind of file it is. The `extension` only helps to say what is wrong."""
    try:
        text = _joined(_lines(body, extension))
    except Unreadable as error:
        return Reading(reason=str(error))
    if len(text) > MAX_CHARACTERS:
        return Reading(text[:MAX_CHARACTERS], f"its text is cut at {MAX_CHARACTERS:,} characters")
    return Reading(text) if text else Reading(reason="it holds no text, and may be a scan")


def _joined(lines: Iterable[str]) -> str:
    """The lines that say something, until they are too many."""
    kept, size = [], 0
    for line in lines:
        if line := " ".join(re.sub("[\0-\x08\x0e-\x1f\ud800-\udfff\ufffe]", "", line).split()):
            kept.append(line)
            if (size := size + len(line) + 1) > MAX_CHARACTERS + 1:
                break
    return "\n".join(kept)


def _lines(body: bytes, extension: str) -> Iterator[str]:
    if kinds.is_a_pdf(body):
        return _of_pdf(body)
    if body.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<"):
        return _of_markup(body)
    return _of_office(body, extension)


def _of_pdf(body: bytes) -> Iterator[str]:
    import pypdfium2

    try:
        for page in pypdfium2.PdfDocument(body):
            yield from _unwrapped(page.get_textpage().get_text_range().splitlines())
            page.close()
    except pypdfium2.PdfiumError as error:
        is_locked = re.search("(?i)password|security", str(error))
        raise Unreadable("it is encrypted" if is_locked else "it is broken") from None


def _unwrapped(lines: list[str]) -> list[str]:
    """Join the lines that a page's edge broke inside a Chinese word, or it could not be found."""
    full, joined, is_open = FULL_LINE * max(map(len, lines), default=0), list[str](), False
    for line in map(str.strip, lines):
        if is_open and re.match(_CJK, line):
            joined[-1] += line
        else:
            joined.append(line)
        is_open = len(line) >= min(full, LONG_LINE) and re.match(_CJK, line[-1:]) is not None
    return joined


def _of_office(body: bytes, extension: str) -> Iterator[str]:
    import anydoc

    kind = anydoc.format_from_bytes(body) or anydoc.format_from_extension(extension)
    if kind not in _READ:
        raise Unreadable("the text of this kind of file is not read")
    try:
        yield from _of_blocks(anydoc.to_document(body, kind).blocks)
    except anydoc.EncryptedError:
        raise Unreadable("it is encrypted") from None
    except anydoc.ResourceLimitError:
        raise Unreadable("it unpacks to too much") from None
    except anydoc.ConvertError:
        raise Unreadable("it is broken") from None


def _of_blocks(blocks: Iterable[Any]) -> Iterator[str]:
    """A paragraph or a table's row a line."""
    for block in blocks:
        if table := block.table:
            for row in table.grid:
                yield " ".join(" ".join(_of_blocks(slot.cell.blocks)) for slot in row if slot.cell)
        elif block.list:
            yield from _of_blocks(inner for item in block.list.items for inner in item.blocks)
        else:
            yield from (block.text or _of_inlines(block.content or ())).splitlines()
            yield from _of_blocks(block.blocks or ())


def _of_inlines(inlines: Iterable[Any]) -> str:
    return "".join(
        "\n" if each.kind == "line_break" else each.text or _of_inlines(each.content or ())
        for each in inlines
    )


def _of_markup(body: bytes) -> Iterator[str]:
    from w3lib.encoding import html_to_unicode

    from albumcrawl.parsers.text import document, paragraphs

    page = document(html_to_unicode(None, body)[1])
    page.strip_tags(["script", "style"])
    return iter(paragraphs(page.body) if page.body else ())
