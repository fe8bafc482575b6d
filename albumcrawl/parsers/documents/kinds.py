"""Tells a file from an error page in its place, and what kind of file it is, by its bytes."""

import re

from albumcrawl.parsers import sniff

#: Many systems export a table as HTML, and name it .xls or .doc.
_OFFICE_MARKUP = re.compile(rb"(?i)schemas[-.]microsoft[-.]com[:/]office|^MIME-Version|^\{\\rtf")
_OFFICE_TYPE = re.compile(r"(?i)excel|msword|officedocument")
_CONTAINERS = (b"PK", b"Rar!", b"\xd0\xcf")
_PICTURE = re.compile(
    rb"(?s)(?P<jpg>\xff\xd8\xff)|(?P<png>\x89PNG)|(?P<gif>GIF8)|(?P<webp>RIFF....WEBP)"
)
#: No picture has fewer bytes after those that tell its kind.
_LEAST_PICTURE_BYTES = 14
_DOCUMENTS = ("pdf", "doc", "docx", "xls", "xlsx")
_PLAIN_TEXT = ("txt", "csv")
#: How a kind of file starts, and the name of a part that it holds.
_SIGNS = (
    ("docx", b"PK", b"word/document"),
    ("xlsx", b"PK", b"xl/workbook"),
    ("zip", b"PK", b""),
    ("doc", b"\xd0\xcf", "WordDocument".encode("utf-16-le")),
    ("xls", b"\xd0\xcf", "Workbook".encode("utf-16-le")),
    ("rar", b"Rar!", b""),
)


def is_a_pdf(body: bytes) -> bool:
    """Some servers send a few stray bytes first. An archive may hold a PDF as early."""
    return b"%PDF-" in body[:1024] and not body.startswith(_CONTAINERS)


def picture(body: bytes) -> str | None:
    """The extension for a picture. None for anything else, whatever type it was sent as."""
    match = _PICTURE.match(body)
    return match.lastgroup if match and len(body) - match.end() >= _LEAST_PICTURE_BYTES else None


def is_a_download(head: bytes, is_offered: bool) -> bool:
    """Whether what should be a page is a document or an archive, or is offered for saving."""
    is_known = is_a_pdf(head) or head.startswith(_CONTAINERS)
    return sniff.kind(head) == "binary" and (is_known or is_offered)


def _is_office_markup(body: bytes, content_type: str) -> bool:
    is_a_table = _OFFICE_TYPE.search(content_type) and b"<table" in body[:65536].lower()
    return bool(is_a_table or _OFFICE_MARKUP.search(body[:4096]))


def is_a_file(body: bytes, content_type: str, extension: str | None) -> bool:
    """False if it is empty, or is a web page, a message or a picture in a document's place."""
    if _PICTURE.match(body):  # such as one that forbids links from other sites
        return extension not in _DOCUMENTS
    if sniff.kind(body) == "binary" or is_a_pdf(body):
        return True
    if extension in _PLAIN_TEXT:
        return bool(body.strip()) and not body.lstrip().startswith(b"<")
    return extension != "pdf" and _is_office_markup(body, content_type)


def extension(body: bytes, named: str | None) -> str:
    """The extension to store it under. `named` is that of its name, if it is a known one."""
    if is_a_pdf(body):
        return "pdf"
    fitting = (name for name, start, part in _SIGNS if body.startswith(start) and part in body)
    return named or next(fitting, "bin")
