"""Gives sources new paths, inside a caller's transaction. No text, vector or key changes."""

import json
from collections.abc import Mapping

from sqlalchemy import Connection, bindparam, select, update

from semsearch._utils.validation import checked_row
from semsearch.store.local.sqlite.documents import keys_of, lookup
from semsearch.store.local.sqlite.schema import documents, occurrences, sources
from semsearch.store.local.sqlite.writes import retag
from semsearch.types import Document

_MOVE_SOURCE = update(sources).where(sources.c.path == bindparam("old")).values(path=bindparam("new"))
_RENAME_DOCUMENT = update(documents).where(documents.c.key == bindparam("document")).values(id=bindparam("new"))
# A whole file's id is its path, and that of a message in a mailbox is the path, a # and a digest.
_NAMED_FOR_SOURCE = (
    select(documents.c.id)
    .join(occurrences, occurrences.c.document == documents.c.key)
    .join(sources, sources.c.key == occurrences.c.source)
    .where(sources.c.path == bindparam("old"), documents.c.id.between(bindparam("old"), bindparam("last")))
)


def move_sources(connection: Connection, moves: Mapping[str, str]) -> None:
    """Rename sources from old to new paths, and with them the ids and the `path` fields of whole files."""
    rows = []
    for old, new in moves.items():
        ids = connection.scalars(_NAMED_FOR_SOURCE, {"old": old, "last": f"{old}$"}).all()
        renamed = {id: new + id.removeprefix(old) for id in ids if id == old or id.startswith(f"{old}#")}
        taken = keys_of(connection, list(renamed.values()))
        for id, stored in lookup(connection, [id for id in renamed if renamed[id] not in taken]).items():
            metadata = json.loads(stored.metadata_json)
            if metadata.get("path") == old:
                document = Document(stored.text, renamed[id], metadata | {"path": new})
                connection.execute(_RENAME_DOCUMENT, {"document": stored.key, "new": document.id})
                rows.append((stored.key, checked_row(document, new, overrides=stored.overrides)))
        connection.execute(_MOVE_SOURCE, {"old": old, "new": new})
    retag(connection, rows)
