"""The connection to MongoDB."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any, Self

from bson import Decimal128
from bson.codec_options import TypeRegistry
from bson.errors import InvalidDocument
from pymongo import MongoClient, UpdateOne, common
from pymongo.collection import Collection
from pymongo.database import Database
from pymongo.errors import (
    BulkWriteError,
    ConfigurationError,
    OperationFailure,
    PyMongoError,
    ServerSelectionTimeoutError,
)

from albumcrawl.errors import BadInput, Fatal, Unavailable

Document = dict[str, Any]
#: The collections in which the engine keeps its own records.
BOOKS = frozenset({"copies", "crawls", "options", "owed", "pages", "runs", "seeds", "sources"})
#: In a database that is another program's, the names of all our collections begin with this.
PREFIX = "albumcrawl."
_USERS_OWN_INDEX = (85, 86)
# Waiting would not mend these: no permission, or a write concern that the server cannot meet.
_NOT_ALLOWED = (13, 18, 79, 100)
# Errors that are the document's own fault: a bad value, type, path or size, or a validator.
# Any other is the server's, and is waited out.
_REFUSALS = {2, 14, 15, 28, 40, 52, 53, 56, 57, 66, 121, 171, 10334, 16755, 17280, 17419, 11000}


@contextmanager
def reaching_mongodb() -> Iterator[None]:
    """Turn the driver's errors into one line. Also a decorator."""
    try:
        yield
    except PyMongoError as error:
        cause = str(error).partition(", full error")[0].partition(" (configured timeouts")[0]
        if isinstance(error, OperationFailure) and error.code in _NOT_ALLOWED:
            raise Fatal(f"MongoDB refuses us ({cause[:100]}). Check MONGO_URI.") from None
        if isinstance(error, ServerSelectionTimeoutError):
            cause = cause.partition(", Timeout:")[0]
        raise Unavailable(f"MongoDB is not available ({cause}).") from None


def refusals(bulk_write: Callable[..., object], *args: Any, **options: Any) -> dict[int, Document]:
    """Do a bulk write. Returns the errors of the documents that were at fault, by position."""
    try:
        bulk_write(*args, **options)
    except BulkWriteError as error:
        errors = error.details["writeErrors"]
        for problem in [*error.details["writeConcernErrors"], *errors]:
            if problem["code"] not in _REFUSALS:
                raise Unavailable(f"MongoDB is not available ({problem['errmsg']}).") from None
        return {problem["index"]: problem for problem in errors}
    except OperationFailure as error:
        if error.code in _REFUSALS:  # a document is so large or deep that the server read none
            raise InvalidDocument(str(error)[:100]) from None
        raise
    return {}


def exit_promptly() -> None:
    """For a short command. At exit, the driver waits for threads that sleep half a second."""
    common.MIN_HEARTBEAT_INTERVAL = 0.02


def _storable(value: Any) -> Any:
    """What stands for a value of a type that BSON lacks."""
    if isinstance(value, Decimal):
        return Decimal128(value)
    if isinstance(value, date):
        return datetime.combine(value, time())
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Enum):
        return value.value
    return value if isinstance(value, int) else str(value)


class Store:
    """One database. Every call blocks, and raises `Unavailable` while the server is away."""

    def __init__(self, uri: str, database: str) -> None:
        try:
            client = MongoClient[Document](
                uri,
                serverSelectionTimeoutMS=4000,
                connectTimeoutMS=4000,
                serverMonitoringMode="poll",  # a streaming monitor would hold up the exit
                journal=True,
                tz_aware=True,
                type_registry=TypeRegistry(fallback_encoder=_storable),
            )
        except OSError as error:
            raise BadInput(f"MONGO_URI names a file that cannot be used: {error}.") from None
        except (ConfigurationError, ValueError):
            # The driver's message may quote the password.
            raise BadInput(
                "MONGO_URI is not a usable mongodb:// URI. Percent-encode any password in it."
            ) from None
        self.db: Database[Document] = client[database]
        self.prefix = ""
        #: The indexes that this process has made.
        self.indexed: set[tuple[str, ...]] = set()

    @classmethod
    @cache
    def open(cls, uri: str, database: str) -> Self:
        """The process's one client for this database."""
        return cls(uri, database)

    @classmethod
    def connect(cls, uri: str, database: str, is_shared: bool = False) -> Self:
        """A store whose server has answered and accepted our credentials.

        `is_shared` says that the project's own code writes to this database too.
        """
        store = cls.open(uri, database)
        try:
            with reaching_mongodb():
                store.prefix = PREFIX if store._is_anothers(is_shared) else ""
                store._check_write_concern()
        except Unavailable as error:
            raise Unavailable(f"{error} Check MONGO_URI.") from None
        return store

    def _is_anothers(self, is_shared: bool) -> bool:
        """Whether names such as `pages` are not ours to use here. The first crawl settles that."""
        db, names = self.db, self._all_names()
        if f"{PREFIX}crawls" in names:
            return True
        firsts = filter(None, (db[name].find_one({}, ["crawl"]) for name in names & BOOKS))
        is_in_use = any("crawl" not in document for document in firsts)
        has_crawled = db.crawls.find_one({"epoch": {"$exists": True}, "spider": {"$exists": True}})
        is_ours = has_crawled or db.options.find_one({"_id": "proxies_required"})
        return (is_shared or is_in_use) and not is_ours

    def collection(self, name: str) -> Collection[Document]:
        return self.db[self.prefix + name]

    @reaching_mongodb()
    def names(self) -> set[str]:
        """The names of the collections that `collection` can reach."""
        names = self._all_names()
        return {name.removeprefix(self.prefix) for name in names if name.startswith(self.prefix)}

    def _all_names(self) -> set[str]:
        return set(self.db.list_collection_names(authorizedCollections=True))

    def _check_write_concern(self) -> None:
        copies = self.db.write_concern.document.get("w")
        if isinstance(copies, int) and copies > 1:
            hello = self.db.command("hello")
            members = len([*hello.get("hosts", [1]), *hello.get("passives", [])])
            if copies > members and hello.get("msg") != "isdbgrid":
                raise BadInput(
                    f"MONGO_URI asks for w={copies}, but MongoDB has {members} server(s)."
                )

    def find(
        self,
        collection: str,
        query: Mapping[str, Any] | None = None,
        fields: Iterable[str] = (),
        **options: Any,
    ) -> Iterator[Document]:
        with reaching_mongodb():
            yield from self.collection(collection).find(query, list(fields) or None, **options)

    @reaching_mongodb()
    def count(self, collection: str, query: Mapping[str, Any] | None = None) -> int:
        if not query:
            return self.collection(collection).estimated_document_count()
        return self.collection(collection).count_documents(query)

    @reaching_mongodb()
    def aggregate(self, collection: str, *stages: Mapping[str, Any]) -> list[Document]:
        return list(self.collection(collection).aggregate(list(stages), allowDiskUse=True))

    @reaching_mongodb()
    def update(
        self, collection: str, changes: Iterable[tuple[Document, Any]], upsert: bool = False
    ) -> int:
        if not (updates := [UpdateOne(*change, upsert=upsert) for change in changes]):
            return 0
        result = self.collection(collection).bulk_write(updates)
        return result.modified_count + result.upserted_count

    @reaching_mongodb()
    def delete(self, collection: str, query: Mapping[str, Any]) -> None:
        self.collection(collection).delete_many(query)

    @reaching_mongodb()
    def ensure_index(self, collection: str, fields: Sequence[str], **options: Any) -> None:
        if (collection, *fields) in self.indexed:
            return
        keys = [(name.lstrip("-"), -1 if name[0] == "-" else 1) for name in fields]
        try:
            self.collection(collection).create_index(keys, **options)
        except OperationFailure as error:
            if error.code not in _USERS_OWN_INDEX:
                raise
        self.indexed.add((collection, *fields))
