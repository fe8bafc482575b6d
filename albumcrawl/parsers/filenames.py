"""What names and addresses say of the files behind them."""

import re
from urllib.parse import unquote

_DOCUMENTS = "pdf|docx?|xlsx?|xlsm|pptx?|wps|et|dps|ofd|ceb|caj|rtf|od[tsp]|zip|rar|7z"
#: Links to these are attachments only if their text is a file's name too.
_OTHERS = "txt|csv|jpe?g|png|tiff?|dwg|mp[34]"
EXTENSIONS = f"{_DOCUMENTS}|{_OTHERS}"
#: The end of the path, or of a value in the query.
_IN_ADDRESS = re.compile(rf"(?i)\.(?:{_DOCUMENTS})(?:$|[?&;])")
_IN_NAME = re.compile(
    rf"(?i)\S\.({EXTENSIONS})[】\]》)）]?\s*(?:[(（\[][^()（）]{{1,20}}[)）\]])?$"
)
_DOWNLOAD = re.compile(r"(?i)down(?:load|file)|attach|getfile|file_?id")
_WEB_PAGE = re.compile(r"(?i)\.[a-z]?html?$|/$|/(?:blob|wiki)/")


def is_a_document(url: str) -> bool:
    """Whether the address is a document's or an archive's, by its extension."""
    address = url.split("/", 3)[3]
    return _IN_ADDRESS.search(address) is not None and not is_a_web_page(url)


def is_a_file(url: str, name: str) -> bool:
    """Whether a link leads straight to a file, by its address or by its text."""
    return is_a_document(url) or bool(extension(name) and is_a_download(url))


def is_a_web_page(url: str) -> bool:
    address, _, query = url.partition("?")
    return _WEB_PAGE.search(address) is not None and not (query and _DOWNLOAD.search(url))


def is_a_download(url: str) -> bool:
    """Whether the address looks like that of a script that sends files."""
    return _DOWNLOAD.search(url) is not None


def extension(name: str) -> str | None:
    """That of a known kind of file, if the text is such a file's name, perhaps with its size."""
    return match[1].lower() if (match := _IN_NAME.search(name[-80:])) else None


def name_in(url: str) -> str:
    """The file's name that an address ends in, or holds in its query. Empty if it has none."""
    names = (part for part in re.split(r"[/?&=;]", unquote(url))[3:] if extension(part))
    return next(names, "")
