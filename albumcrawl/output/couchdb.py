"""Sends records to CouchDB. Sent again, they are updated."""

import base64
import json
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from albumcrawl.errors import BadInput, Fatal
from albumcrawl.output.exporters import to_json
from albumcrawl.utils import urls

BATCH = 200


class CouchDB:
    def __init__(self, address: str) -> None:
        #: Without the password, so fit for messages.
        self.url = (urls.absolute(address) or "").rstrip("/")
        if self.url.count("/") < 3:
            raise BadInput("Give CouchDB's address as http://[user:password@]host:port/DATABASE.")
        parts = urlsplit(address)
        login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}".encode()
        self._login = f"Basic {base64.b64encode(login).decode()}" if parts.username else None
        # A proxy that is set for crawling has no business with a local server's password.
        proxies: dict[str, str] | None = {} if urls.is_private(parts.hostname or "") else None
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))

    def create(self) -> None:
        if self._call("GET", "", tolerate=404) is None:
            self._call("PUT", "", tolerate=412)

    def send(self, documents: Sequence[dict[str, Any]]) -> None:
        ids = [document["_id"] for document in documents]
        rows = self._call("POST", "/_all_docs", {"keys": ids})["rows"]
        current = [row for row in rows if "value" in row and not row["value"].get("deleted")]
        revisions = {row["id"]: {"_rev": row["value"]["rev"]} for row in current}
        documents = [document | revisions.get(document["_id"], {}) for document in documents]
        for result in self._call("POST", "/_bulk_docs", {"docs": documents}):
            if "error" in result:
                raise Fatal(f"CouchDB refused {result['id']}: {result['reason']}.")

    def _call(self, method: str, path: str, body: Any = None, tolerate: int = 0) -> Any:
        data = None if body is None else to_json(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        if self._login:
            request.add_unredirected_header("Authorization", self._login)
        try:
            with self._opener.open(request, timeout=60) as response:
                return json.load(response)
        except HTTPError as error:
            if error.code == tolerate:
                return None
            hints = {400: " Database names are in lower case.", 401: " Check the password."}
            hint = hints.get(error.code, "")
            raise Fatal(
                f"CouchDB at {self.url} answered {error.code} {error.reason}.{hint}"
            ) from None
        except (OSError, ValueError, HTTPException) as error:
            raise Fatal(
                f"No CouchDB answers at {self.url}: {getattr(error, 'reason', error)}."
            ) from None
