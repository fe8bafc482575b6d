"""Fetched attachments and covers: a record for each in `files`, which fills in its articles."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from albumcrawl.config import Config
from albumcrawl.errors import BadInput
from albumcrawl.items import Record, identity
from albumcrawl.parsers.articles.items import Article
from albumcrawl.spider import Document, Records
from albumcrawl.utils.files import replacing

MAX_BYTES, MAX_SECONDS = 50 * 2**20, 300
#: The most characters that one article holds of its files, so that MongoDB can hold it.
MAX_TEXT = 2_000_000
MAX_DOCUMENT_BYTES = 15 * 2**20
ONLY_IN_FILES = "the article is full, so its text is only in the collection `files`"
_FACTS = ("path", "size", "sha256", "text", "reason")


@dataclass(kw_only=True)
class File(Record):
    collection = "files"

    #: Within FILES_STORE.
    path: str
    size: int
    sha256: str
    text: str | None = None
    #: Why it has no text, or not all of it.
    reason: str | None = None


def folder(config: Config) -> Path:
    """FILES_STORE, made if need be. Raises `BadInput` if it cannot be."""
    given = (config.FILES_STORE or str(config.ALBUMCRAWL_HOME / "files")).removeprefix("file://")
    if "://" in given:
        raise BadInput("FILES_STORE must be a folder on this machine.")
    path = Path(given).expanduser().absolute()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"FILES_STORE: cannot make {path}: {error.strerror}.") from None
    return path


def meta(url: str) -> Document:
    """The `meta` of a file's request."""
    limits = {"download_maxsize": MAX_BYTES, "download_timeout": MAX_SECONDS}
    return limits | {"file": True, "label": url}


def save(store: Path, url: str, body: bytes, extension: str) -> File:
    """Write a file whole or not at all. Its content names it, and never its site."""
    sha256 = hashlib.sha256(body).hexdigest()
    path = f"{sha256[:2]}/{sha256}.{extension}"
    with replacing(store / path) as file:
        file.write(body)
    return File(url=url, path=path, size=len(body), sha256=sha256)


def known(records: Records, addresses: Iterable[str]) -> dict[str, Document]:
    """What `files` has of these addresses, by `_id`."""
    keys = list(set(map(identity, addresses)))
    found = records.find(File.collection, {"_id": {"$in": keys}}) if keys else ()
    return {file["_id"]: file for file in found}


def filled(attachments: Sequence[Document], files: Mapping[str, Document]) -> list[Document]:
    """One article's attachments, each with what is known of its file."""
    result, room = [], MAX_TEXT
    for attachment in attachments:
        file, facts = files.get(identity(attachment["url"]), {}), dict[str, object]()
        if "path" in file:
            facts = {name: file[name] for name in _FACTS if name != "reason" or file[name]}
            if (size := len(file["text"] or "")) > room:
                facts |= {"text": None, "reason": ONLY_IN_FILES}
            else:
                room -= size
        elif file:
            facts = {"reason": file["failure"]}
        result.append({"url": attachment["url"], "name": attachment["name"]} | facts)
    return result


def fill(records: Records, articles: Sequence[Article]) -> None:
    """Fill in articles that are about to be stored."""
    files = known(records, (each["url"] for article in articles for each in article.attachments))
    for article in articles:
        article.attachments = filled(article.attachments, files)


def relate(records: Records, stored: Mapping[str, Sequence[Document]]) -> list[str]:
    """Fill in stored articles after they, or their files, were written. Returns those that changed.

    An article and its file may be stored at once. Each looks for the other after it is written,
    so at least one finds it.
    """
    keys = [each["_id"] for each in stored.get(Article.collection, ()) if each["attachments"]]
    addresses = [each["url"] for each in stored.get(File.collection, ())]
    addresses += note_failures(records, stored.get("pages", ()), "parse_file")
    if addresses:
        records.ensure_index(Article.collection, ["attachments.url"])
        query = {"attachments.url": {"$in": [form for url in addresses for form in _forms(url)]}}
        keys += [each["_id"] for each in records.find(Article.collection, query, ["_id"])]
    return [key for key in dict.fromkeys(keys) if _refill(records, key)]


def _forms(url: str) -> list[str]:
    """The spellings of a file's address that are fetched as one."""
    rest = url.partition("://")[2].removeprefix("www.")
    return [f"{scheme}://{www}{rest}" for scheme in ("http", "https") for www in ("", "www.")]


def note_failures(records: Records, rows: Iterable[Document], callback: str) -> list[str]:
    """Record why the pages of this `callback` gave no file. Returns their addresses."""
    failed = {
        row["label"]: row["reason"]
        for row in rows
        if row["callback"] == callback and row["state"] != "done" and "label" in row
    }
    changes = (
        (
            {"_id": identity(url)},
            {"$set": {"failure": why}, "$inc": {"failures": 1}, "$setOnInsert": {"url": url}},
        )
        for url, why in failed.items()
    )
    records.update(File.collection, changes, upsert=True)
    return list(failed)


def _refill(records: Records, key: str) -> bool:
    """Another worker may be filling in another of its files, so look again after each write."""
    has_changed = False
    while article := next(records.find(Article.collection, {"_id": key}, ["attachments"]), None):
        old = article.get("attachments") or []
        if (new := filled(old, known(records, (each["url"] for each in old)))) == old:
            break
        listed = {"_id": key, "attachments": {"$size": len(old)}}
        listed["attachments.url"] = {"$all": [each["url"] for each in old]}
        room = MAX_DOCUMENT_BYTES - len(repr(new).encode()) + len(repr(old).encode())
        listed["$expr"] = {"$lt": [{"$bsonSize": "$$ROOT"}, room]}
        if not records.update(Article.collection, [(listed, {"$set": {"attachments": new}})]):
            break
        has_changed = True
    return has_changed
