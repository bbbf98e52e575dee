"""Records where each document occurs. It lives as long as a source file, or a call of add, holds it."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from sqlite3 import Connection
from typing import Any

from semsearch._utils.validation import Row
from semsearch.store.local.sqlite.codec import Damaged
from semsearch.store.local.sqlite.sql import (
    LISTED,
    Keys,
    fetch,
    fetch_among,
    fetch_keys,
    fetch_value,
    insert_columns,
    listing,
)
from semsearch.store.local.sqlite.state import add_to_state
from semsearch.store.protocol import FinishedSource, KnownSource
from semsearch.types import Occurrence

_PLACES = f"SELECT document, path, lines FROM occurrences JOIN sources ON key = source WHERE document IN {LISTED}"
_MARK_ADDED = f"UPDATE documents SET added = 1 WHERE key IN {LISTED} AND NOT added"
_FORGET_SIGNATURES = "UPDATE sources SET signature = NULL WHERE key IN"
_ORPHANS = f"""
    SELECT group_concat(key) FROM documents
    WHERE key IN {LISTED} AND NOT added AND NOT EXISTS (SELECT 1 FROM occurrences WHERE document = key)"""
_ALL = "SELECT path, options, signature, (SELECT count(*) FROM occurrences WHERE source = key) FROM sources"
_UNDER = f"{_ALL} WHERE path = :path OR (path > :low AND path < :high)"
_ID_AT = """
    SELECT id FROM sources JOIN occurrences ON source = sources.key JOIN documents ON documents.key = document
    WHERE path = :path AND (lines = :line OR (typeof(lines) = 'text' AND :line IN (SELECT value FROM json_each(lines))))
    LIMIT 1"""


def read_occurrences(connection: Connection, keys: Sequence[int]) -> dict[int, list[Occurrence]]:
    """Return the places of each of these documents that a source holds, by path and line."""
    places: dict[int, list[Occurrence]] = {}
    for key, path, lines in sorted(fetch(connection, _PLACES, listing(keys)), key=lambda row: row[:2]):
        places.setdefault(key, []).extend(Occurrence(path, line) for line in _unpack_lines(lines))
    return places


def first_occurrences(
    connection: Connection, keys: Sequence[int], paths: Collection[str] | None = None
) -> dict[int, Occurrence]:
    """Return the first place of each of these documents that a source holds, or one of these sources."""
    rows = sorted(fetch(connection, _PLACES, listing(keys)), key=lambda row: row[:2], reverse=True)
    return {
        key: Occurrence(path, _unpack_lines(lines, limit=1)[0])
        for key, path, lines in rows
        if paths is None or path in paths
    }


def id_at(connection: Connection, path: str, line: int) -> str | None:
    """Return the id of the line or row that occurs at this place, or None."""
    id: str | None = fetch_value(connection, _ID_AT, {"path": path, "line": line})
    return id


def added_keys(connection: Connection, keys: Sequence[int]) -> set[int]:
    """Return those of these documents that a call of add holds."""
    statement = f"SELECT group_concat(key) FROM documents WHERE key IN {LISTED} AND added"
    return set(fetch_keys(connection, statement, listing(keys)).tolist())


def holders(connection: Connection, keys: Sequence[int]) -> dict[int, list[str | None]]:
    """Return the paths that hold each document, with None for a call of add."""
    paths: dict[int, list[str | None]] = defaultdict(list)
    if keys:
        for key, path, _ in fetch(connection, _PLACES, listing(keys)):
            paths[key].append(path)
        for key in added_keys(connection, keys):
            paths[key].append(None)
    return paths


def hold(connection: Connection, rows: Sequence[Row], keys: Mapping[str, int]) -> None:
    """Record each row's holder. A source that holds the document already keeps its lines until it is finished."""
    if added := [keys[row.id] for row in rows if not row.source]:
        connection.execute(_MARK_ADDED, listing(added))
    if source_keys := {path: _source_key(connection, path) for path in {row.source for row in rows if row.source}}:
        held = [row for row in rows if row.source]
        insert_columns(
            connection,
            "occurrences",
            repeats=True,
            document=[keys[row.id] for row in held],
            source=[source_keys[str(row.source)] for row in held],
            lines=[row.line for row in held],
        )
        connection.execute(f"{_FORGET_SIGNATURES} {LISTED}", listing(source_keys.values()))


def carry_over(connection: Connection, new_keys: Mapping[int, int]) -> tuple[list[tuple[Any, ...]], list[int]]:
    """Return the occurrences of documents that are about to get new keys, and those that add holds, by the new keys."""
    statement = f"SELECT document, source, lines FROM occurrences WHERE document IN {LISTED}"
    rows = [(new_keys[key], *columns) for key, *columns in fetch(connection, statement, listing(new_keys))]
    return rows, [new_keys[key] for key in added_keys(connection, list(new_keys))]


def restore(connection: Connection, rows: list[tuple[Any, ...]], added: Sequence[int]) -> None:
    """Store what `carry_over` returned."""
    connection.executemany("INSERT INTO occurrences VALUES (?, ?, ?)", rows)
    if added:
        connection.execute(_MARK_ADDED, listing(added))


def mark_changed(connection: Connection, keys: Sequence[int]) -> None:
    """Have the next sync read these documents' files again, since they no longer match."""
    if keys:
        held_by = f"(SELECT source FROM occurrences WHERE document IN {LISTED})"
        connection.execute(f"{_FORGET_SIGNATURES} {held_by}", listing(keys))


def under(connection: Connection, path: str | None) -> dict[str, KnownSource]:
    """Return the sources at or under a path, or all of them."""
    stem = (path or "").rstrip(os.sep)
    bounds = {"path": path, "low": stem + os.sep, "high": stem + chr(ord(os.sep) + 1)}
    return {source: KnownSource(*columns) for source, *columns in fetch(connection, _UNDER if path else _ALL, bounds)}


def signatures(connection: Connection, paths: Collection[str]) -> dict[str, str | None]:
    """Return the signature of each of these paths that is a source."""
    return dict(fetch_among(connection, "SELECT path, signature FROM sources WHERE path IN ({})", list(paths)))


def finish(connection: Connection, finished: Sequence[FinishedSource]) -> Keys:
    """Record each source's lines, release what it no longer holds, and return the documents left with no holder."""
    released: list[int] = []
    changes = 0
    for source in finished:
        source_key, lines = _source_key(connection, source.path), source.lines_by_key()
        held = fetch(connection, "SELECT document, lines FROM occurrences WHERE source = ?", [source_key])
        gone = [key for key, _ in held if key not in lines]
        moved = [
            (new, key, source_key) for key, old in held if key in lines and (new := _pack_lines(lines[key])) != old
        ]
        connection.executemany("DELETE FROM occurrences WHERE document = ? AND source = ?", product(gone, [source_key]))
        connection.executemany("UPDATE occurrences SET lines = ? WHERE document = ? AND source = ?", moved)
        released += gone
        if source.options is None:
            connection.execute("DELETE FROM sources WHERE key = ?", [source_key])
        else:
            is_whole = len(held) - len(gone) == len(lines)  # false if another writer deleted some meanwhile
            values = source.options, source.signature if is_whole else None, source_key
            connection.execute("UPDATE sources SET options = ?, signature = ? WHERE key = ?", values)
        changes += len(gone) + len(moved)
    add_to_state(connection, changes=changes)
    return fetch_keys(connection, _ORPHANS, listing(released))


def count(connection: Connection) -> int:
    """Return the number of sources."""
    return int(fetch_value(connection, "SELECT count(*) FROM sources"))


def prune(connection: Connection) -> None:
    """Forget the sources that hold no document."""
    connection.execute("DELETE FROM sources WHERE NOT EXISTS (SELECT 1 FROM occurrences WHERE source = key)")


def _source_key(connection: Connection, path: str) -> int:
    key = fetch_value(connection, "SELECT key FROM sources WHERE path = ?", [path])
    return int(key or fetch_value(connection, "INSERT INTO sources (path) VALUES (?) RETURNING key", [path]))


def _pack_lines(lines: Sequence[int]) -> int | str | None:
    if len(lines) > 1:
        return json.dumps(lines, separators=(",", ":"))
    return lines[0] if lines else None


def _unpack_lines(lines: Any, limit: int | None = None) -> list[int | None]:
    if isinstance(lines, int | None):
        return [lines]
    try:
        return [int(line) for line in lines[1:-1].split(",", limit or -1)[:limit]]
    except (ValueError, TypeError) as error:
        raise Damaged("a document's lines cannot be read") from error
