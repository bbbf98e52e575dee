"""Format 2 adds lines, overrides, settings and pending passages, and puts checksums in place of the keyword terms.

Like every step, it spells out its SQL and JSON, so that it stays right when the schema moves on.
"""

import json
import zlib
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from semsearch.store.fields import is_file
from semsearch.store.local.sqlite.codec import Damaged, checksum, passage_checksum, verified
from semsearch.text.language import detect_language
from semsearch.types import Progress, ProgressCallback

_DOCUMENTS_AT_ONCE = 4096
_SAMPLE_DOCUMENTS, _SAMPLE_CHARACTERS = 500, 20_000
_PASSAGE_TABLES = "passages", "staged_passages"
_STATE_COLUMNS = (
    "epoch",
    "last_key",
    "documents",
    "passages",
    "written",
    "dimension",
    "model",
    "snapshot",
    "staged_model",
    "staged_key",
)

_SCHEMA = (
    "CREATE TABLE index_state (state TEXT NOT NULL, checksum INTEGER NOT NULL)",
    """CREATE TABLE overrides (
        document INTEGER NOT NULL, given TEXT NOT NULL, changes TEXT NOT NULL, checksum INTEGER NOT NULL,
        PRIMARY KEY (document))""",
    *(f"ALTER TABLE {table} RENAME TO old_{table}" for table in _PASSAGE_TABLES),
    *(
        f"""CREATE TABLE {table} (
            key INTEGER NOT NULL PRIMARY KEY, start INTEGER NOT NULL, stop INTEGER NOT NULL,
            digest BLOB, vector BLOB, heading TEXT, checksum INTEGER NOT NULL)"""
        for table in _PASSAGE_TABLES
    ),
    *(f"CREATE INDEX {table}_by_digest ON {table} (digest) WHERE digest IS NOT NULL" for table in _PASSAGE_TABLES),
    "CREATE INDEX pending_passages ON passages (key) WHERE vector IS NULL AND digest IS NOT NULL",
    "DROP INDEX holdings_by_source",
    "ALTER TABLE holdings RENAME TO occurrences",
    "ALTER TABLE occurrences ADD COLUMN lines BLOB",
    "CREATE INDEX occurrences_by_source ON occurrences (source)",
    "DROP INDEX facts_by_value",
    "ALTER TABLE facts RENAME TO field_values",
    "CREATE INDEX field_values_by_value ON field_values (field, value)",
    "ALTER TABLE fields ADD COLUMN multiple BOOLEAN NOT NULL DEFAULT 0",
    """UPDATE fields SET multiple = 1
        WHERE key IN (SELECT field FROM field_values GROUP BY document, field HAVING count(*) > 1)""",
    "DROP TABLE state",
    # A process of the earlier release that still has the index open reads this first, and fails with these words.
    f"""CREATE VIEW state ({", ".join(_STATE_COLUMNS)}, checksum) AS SELECT {"NULL, " * len(_STATE_COLUMNS)}
        json_extract('{{}}', 'the index is sound, so keep it: a newer semsearch has upgraded it; use that one')""",
)
# Format 1 let add replace a file's metadata, and cleared the file's signature. The next sync would erase that metadata.
_RETAGGED_BY_ADD = """
    SELECT key, id, metadata FROM documents WHERE added AND metadata != '{}' AND key IN
        (SELECT document FROM occurrences JOIN sources ON sources.key = source WHERE signature IS NULL)"""
# The next sync reads these files again to learn their lines. Their text is stored, so it encodes nothing.
_FORGET_FILES_OF_LINES = """
    UPDATE sources SET signature = NULL WHERE EXISTS (
        SELECT 1 FROM occurrences JOIN documents ON documents.key = document
        WHERE source = sources.key AND id != path)"""


def migrate(connection: Connection, folder: Path, progress: ProgressCallback) -> None:
    """Migrate from format 1, inside the caller's transaction."""
    progress(Progress(0, 0))
    state = _read_state(connection)
    for statement in _SCHEMA:
        connection.execute(statement)
    for key, id, metadata in connection.execute(_RETAGGED_BY_ADD).fetchall():
        values = key, metadata, metadata, checksum(id, metadata, metadata)
        connection.execute("INSERT INTO overrides VALUES (?, ?, ?, ?)", values)
    connection.execute(_FORGET_FILES_OF_LINES)
    state |= _rewrite_documents(connection, state["documents"], progress)
    for table in _PASSAGE_TABLES:
        connection.execute(f"DROP TABLE old_{table}")
    text = json.dumps(state | {"snapshot": None, "keywords": None, "staged_settings": {}})
    connection.execute("INSERT INTO index_state VALUES (?, ?)", (text, zlib.crc32(text.encode())))
    for file in folder.glob("snapshot-*"):  # should the commit fail, format 1 builds them again
        with suppress(PermissionError):  # Windows keeps a file that another process has mapped
            file.unlink()


def _read_state(connection: Connection) -> dict[str, Any]:
    rows = connection.execute(f"SELECT {', '.join(_STATE_COLUMNS)}, checksum FROM state").fetchall()
    if len(rows) != 1 or zlib.crc32(json.dumps(rows[0][:-1], default=repr).encode()) != rows[0][-1]:
        raise Damaged("its state fails its checksum")
    state = dict(zip(_STATE_COLUMNS, rows[0], strict=False))
    records = {name: state[name] and json.loads(state[name]) for name in ("model", "staged_model")}
    return state | records | {"dimension": state["dimension"] or 0}


def _rewrite_documents(connection: Connection, total: int, progress: ProgressCallback) -> dict[str, Any]:
    """Move the passages to their new tables, and return the parts of the state that come from reading the documents."""
    connection.create_function("passage_checksum", 5, passage_checksum)
    later = "SELECT key, id, checksum, metadata, text FROM documents WHERE key > ? ORDER BY key LIMIT ?"
    last = done = files = characters = 0
    sample = []
    while True:
        first = last
        for last, *columns in connection.execute(later, (first, _DOCUMENTS_AT_ONCE)):  # noqa: B007
            document = verified(*columns)
            if done % (total // _SAMPLE_DOCUMENTS + 1) == 0:
                sample.append(document.text[:_SAMPLE_CHARACTERS])
            done, files, characters = done + 1, files + is_file(document.metadata), characters + len(document.text)
        if last == first:
            break
        end = {"end": (last + 1) << 24}
        for table in _PASSAGE_TABLES:  # a batch at a time, so that each takes the pages that the last one freed
            values = "key, start, stop, digest, vector, heading, passage_checksum(key, start, stop, digest, heading)"
            connection.execute(f"INSERT INTO {table} SELECT {values} FROM old_{table} WHERE key < :end", end)
            connection.execute(f"DELETE FROM old_{table} WHERE key < :end", end)
        progress(Progress(done, min(1, done / max(total, 1))))
    settings = {"language": detect_language(sample)} if sample else {}
    return {"files": files, "characters": characters, "settings": settings}
