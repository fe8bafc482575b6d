"""The connection to MongoDB."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

from pymongo import MongoClient
from pymongo.database import Database
from pymongo.errors import (
    ConfigurationError,
    OperationFailure,
    PyMongoError,
    ServerSelectionTimeoutError,
)

from albumcrawl.errors import BadInput, Fatal, Unavailable

Document = dict[str, Any]
_NOT_ALLOWED = (13, 18)  # waiting would not mend these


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


class Store:
    """One database. Every call blocks, and raises `Unavailable` while the server is away."""

    def __init__(self, uri: str, database: str) -> None:
        try:
            client = MongoClient[Document](
                uri,
                serverSelectionTimeoutMS=4000,
                connectTimeoutMS=4000,
                journal=True,
                tz_aware=True,
            )
        except (ConfigurationError, ValueError):
            # The driver's message may quote the password.
            raise BadInput(
                "MONGO_URI is not a usable mongodb:// URI. Percent-encode any password in it."
            ) from None
        self.db: Database[Document] = client[database]
        #: The indexes that this process has made.
        self.indexed: set[tuple[str, ...]] = set()

    @classmethod
    @cache
    def open(cls, uri: str, database: str) -> Self:
        """The process's one client for this database."""
        return cls(uri, database)

    @classmethod
    def connect(cls, uri: str, database: str) -> Self:
        """A store whose server has answered and accepted our credentials."""
        store = cls.open(uri, database)
        try:
            with reaching_mongodb():
                store.db.crawls.find_one()
        except Unavailable as error:
            raise Unavailable(f"{error} Check MONGO_URI.") from None
        return store

    def find(
        self, collection: str, query: Mapping[str, Any] | None = None, fields: Iterable[str] = ()
    ) -> Iterator[Document]:
        with reaching_mongodb():
            yield from self.db[collection].find(query, list(fields) or None)

    @reaching_mongodb()
    def count(self, collection: str, query: Mapping[str, Any] | None = None) -> int:
        if not query:
            return self.db[collection].estimated_document_count()
        return self.db[collection].count_documents(query)
