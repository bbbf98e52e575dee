"""Gives sources new paths, inside a caller's transaction. No text, vector or key changes."""

import json
from collections.abc import Mapping
from sqlite3 import Connection

from semsearch._utils.validation import checked_row
from semsearch.store.local.sqlite.documents import keys_of, lookup
from semsearch.store.local.sqlite.sql import fetch
from semsearch.store.local.sqlite.state import add_to_state
from semsearch.store.local.sqlite.writes import retag
from semsearch.types import Document

# A whole file's id is its path, and that of a message in a mailbox is the path, a # and a digest.
_NAMED_FOR_SOURCE = """
    SELECT id FROM documents JOIN occurrences ON document = documents.key JOIN sources ON sources.key = source
    WHERE path = :old AND id BETWEEN :old AND :old || '$'"""


def move_sources(connection: Connection, moves: Mapping[str, str]) -> None:
    """Rename sources from old to new paths, and with them the ids and the `path` fields of whole files."""
    rows = []
    for old, new in moves.items():
        ids = [id for (id,) in fetch(connection, _NAMED_FOR_SOURCE, {"old": old})]
        renamed = {id: new + id.removeprefix(old) for id in ids if id == old or id.startswith(f"{old}#")}
        taken = keys_of(connection, list(renamed.values()))
        for id, stored in lookup(connection, [id for id in renamed if renamed[id] not in taken]).items():
            metadata = json.loads(stored.metadata_json)
            if metadata.get("path") == old:
                document = Document(stored.text, renamed[id], metadata | {"path": new})
                connection.execute("UPDATE documents SET id = ? WHERE key = ?", (document.id, stored.key))
                rows.append((stored.key, checked_row(document, new, overrides=stored.overrides)))
        connection.execute("UPDATE sources SET path = ? WHERE path = ?", (new, old))
    retag(connection, rows)
    add_to_state(connection, changes=len(moves))
