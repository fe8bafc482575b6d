"""The albums, and the recommendations between them, as GEXF for Gephi and networkx."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from xml.sax.saxutils import quoteattr

from albumcrawl.items import fields_of, is_empty
from albumcrawl.output.exporters import NOT_XML, Exporter, is_a_number, text_of

FIELDS = ("title", "performers", "genres", "rating", "rating_count", "release_year", "url")
#: What a node needs besides the fields that it shows.
NEEDED = ("douban_id", "title", "recommended_ids")
#: The fields that are numbers. All others are text.
_TYPES = {
    "rating": "double",
    **dict.fromkeys(["rating_count", "release_year", "disc_count"], "integer"),
}
_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">
<graph mode="static" defaultedgetype="directed">
<attributes class="node">
{}</attributes>
<nodes>
"""


class Gexf(Exporter):
    """An edge is written only if both its albums are. So edges wait on disk until the end."""

    def start_exporting(self) -> None:
        self.fields_to_export = self.fields_to_export or list(FIELDS)
        self._nodes = sqlite3.connect("")  # a temporary file
        self._nodes.execute("PRAGMA cache_size = -16000")  # KB: the ids of 500,000 albums
        self._nodes.execute("CREATE TABLE nodes (id TEXT PRIMARY KEY, targets TEXT)")
        declared = (
            f'<attribute id="{n}" title={_quoted(name)} type="{_TYPES.get(name, "string")}"/>\n'
            for n, name in enumerate(self.values({}))
        )
        self.file.write(_HEAD.format("".join(declared)).encode())

    def export_item(self, item: Any) -> None:
        album = item if type(item) is dict else fields_of(item)
        if not (key := album.get("douban_id") or album.get("_id")):
            return  # it is no album
        targets = json.dumps(list(dict.fromkeys(map(str, album.get("recommended_ids") or ()))))
        added = self._nodes.execute(
            "INSERT OR IGNORE INTO nodes VALUES (?, ?)", (str(key), targets)
        )
        if added.rowcount:
            self.file.write(
                f"<node id={_quoted(key)} label={_quoted(album.get('title') or key)}>"
                f"<attvalues>{''.join(self._attributes(album))}</attvalues></node>\n".encode()
            )

    def _attributes(self, album: dict[str, Any]) -> Iterator[str]:
        for number, (name, value) in enumerate(self.values(album).items()):
            if is_empty(value) or (name in _TYPES and not is_a_number(value)):
                continue
            shown = int(value) if _TYPES.get(name) == "integer" else text_of(value)
            yield f'<attvalue for="{number}" value={_quoted(shown)}/>'

    def finish_exporting(self) -> None:
        self.file.write(b"</nodes>\n<edges>\n")
        with closing(self._nodes) as nodes:
            edges = nodes.execute(
                "SELECT nodes.id, link.value FROM nodes, json_each(nodes.targets) AS link "
                "WHERE link.value IN (SELECT id FROM nodes)"
            )
            for number, (source, target) in enumerate(edges):
                ends = f"source={_quoted(source)} target={_quoted(target)}"
                self.file.write(f'<edge id="{number}" {ends}/>\n'.encode())
        self.file.write(b"</edges>\n</graph>\n</gexf>\n")


def _quoted(value: object) -> str:
    text = str(value)
    return f'"{text}"' if text.isalnum() else quoteattr(NOT_XML.sub("", text))
