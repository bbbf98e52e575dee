"""Records where each document occurs. It lives as long as a source file, or a call of add, holds it."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select, update

from semsearch._utils.batching import batched
from semsearch._utils.validation import Row
from semsearch.store.local.sqlite.codec import Damaged
from semsearch.store.local.sqlite.schema import documents, occurrences, sources
from semsearch.store.local.sqlite.sql import (
    VARIABLES,
    Keys,
    fetch,
    fetch_keys,
    insert_rows,
    joined,
    listed_keys,
    listing,
)
from semsearch.store.protocol import FinishedSource, KnownSource
from semsearch.types import Occurrence

_LISTED = documents.c.key.in_(listed_keys)
_OF_LISTED = occurrences.c.document.in_(listed_keys)
_OF_SOURCE = occurrences.c.source == bindparam("source")
_KEY = select(sources.c.key).where(sources.c.path == bindparam("path"))
_ROWS = select(occurrences).where(_OF_LISTED)
_PLACES = (
    select(occurrences.c.document, sources.c.path, occurrences.c.lines)
    .join(sources, sources.c.key == occurrences.c.source)
    .where(_OF_LISTED)
)
_ADDED = joined(documents.c.key).where(_LISTED, documents.c.added)
_MARK_ADDED = update(documents).where(_LISTED, ~documents.c.added).values(added=True)
_FORGET_SIGNATURE = update(sources).values(signature=None)
_MARK_CHANGED = _FORGET_SIGNATURE.where(sources.c.key.in_(select(occurrences.c.source).where(_OF_LISTED)))
_MARK_UNFINISHED = _FORGET_SIGNATURE.where(sources.c.key.in_(listed_keys))
_LINES = select(occurrences.c.document, occurrences.c.lines).where(_OF_SOURCE)
_SET_LINES = f"UPDATE {occurrences.name} SET lines = ? WHERE document = ? AND source = ?"
_ORPHANS = joined(documents.c.key).where(
    _LISTED, ~documents.c.added, ~exists().where(occurrences.c.document == documents.c.key)
)
_DOCUMENT_COUNT = select(func.count()).where(occurrences.c.source == sources.c.key).scalar_subquery()
_ALL = select(sources.c.path, sources.c.options, sources.c.signature, _DOCUMENT_COUNT)
_UNDER = _ALL.where(
    (sources.c.path == bindparam("path")) | ((sources.c.path > bindparam("low")) & (sources.c.path < bindparam("high")))
)
_SIGNATURES = select(sources.c.path, sources.c.signature).where(sources.c.path.in_(bindparam("paths", expanding=True)))
_RELEASE = delete(occurrences).where(_OF_SOURCE, _OF_LISTED)
_THIS_SOURCE = sources.c.key == bindparam("source")
_UPDATE, _REMOVE = update(sources).where(_THIS_SOURCE), delete(sources).where(_THIS_SOURCE)


def read_occurrences(connection: Connection, keys: Sequence[int]) -> dict[int, list[Occurrence]]:
    """Return the places of each of these documents that a source holds, by path and line."""
    places: dict[int, list[Occurrence]] = {}
    for key, path, lines in sorted(fetch(connection, _PLACES, listing(keys)), key=lambda row: row[:2]):
        places.setdefault(key, []).extend(Occurrence(path, line) for line in _unpack_lines(lines))
    return places


def first_occurrences(connection: Connection, keys: Sequence[int]) -> dict[int, Occurrence]:
    """Return the first place of each of these documents that a source holds, however often it repeats."""
    rows = sorted(fetch(connection, _PLACES, listing(keys)), key=lambda row: row[:2], reverse=True)
    return {key: Occurrence(path, _unpack_lines(lines, limit=1)[0]) for key, path, lines in rows}


def added_keys(connection: Connection, keys: Sequence[int]) -> set[int]:
    """Return those of these documents that a call of add holds."""
    return set(fetch_keys(connection, _ADDED, listing(keys)).tolist())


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
        values = [(keys[row.id], source_keys[row.source], row.line) for row in rows if row.source]
        insert_rows(connection, occurrences, values, repeats=True)
        connection.execute(_MARK_UNFINISHED, listing(source_keys.values()))


def carry_over(connection: Connection, new_keys: Mapping[int, int]) -> tuple[list[tuple[Any, ...]], list[int]]:
    """Return the occurrences of documents that are about to get new keys, and those that add holds, by the new keys."""
    rows = [(new_keys[key], *columns) for key, *columns in fetch(connection, _ROWS, listing(new_keys))]
    return rows, [new_keys[key] for key in added_keys(connection, list(new_keys))]


def restore(connection: Connection, rows: list[tuple[Any, ...]], added: Sequence[int]) -> None:
    """Store what `carry_over` returned."""
    insert_rows(connection, occurrences, rows)
    if added:
        connection.execute(_MARK_ADDED, listing(added))


def mark_changed(connection: Connection, keys: Sequence[int]) -> None:
    """Have the next sync read these documents' files again, since they no longer match."""
    if keys:
        connection.execute(_MARK_CHANGED, listing(keys))


def under(connection: Connection, path: str | None) -> dict[str, KnownSource]:
    """Return the sources at or under a path, or all of them."""
    stem = (path or "").rstrip(os.sep)
    bounds = {"path": path, "low": stem + os.sep, "high": stem + chr(ord(os.sep) + 1)}
    return {source: KnownSource(*columns) for source, *columns in fetch(connection, _UNDER if path else _ALL, bounds)}


def signatures(connection: Connection, paths: Collection[str]) -> dict[str, str | None]:
    """Return the signature of each of these paths that is a source."""
    batches = batched(list(paths), VARIABLES)
    return {row.path: row.signature for batch in batches for row in connection.execute(_SIGNATURES, {"paths": batch})}


def finish(connection: Connection, finished: Sequence[FinishedSource]) -> Keys:
    """Record each source's lines, release what it no longer holds, and return the documents left with no holder."""
    released: list[int] = []
    for source in finished:
        source_key = _source_key(connection, source.path)
        this = {"source": source_key}
        held, lines = fetch(connection, _LINES, this), source.lines_by_key()
        if gone := [key for key, _ in held if key not in lines]:
            connection.execute(_RELEASE, this | listing(gone))
            released += gone
        moved = [
            (new, key, source_key) for key, old in held if key in lines and (new := _pack_lines(lines[key])) != old
        ]
        if moved:
            connection.exec_driver_sql(_SET_LINES, moved)
        is_whole = len(held) - len(gone) == len(lines)  # false if another writer deleted some meanwhile
        if source.options is None:
            connection.execute(_REMOVE, this)
        else:
            changes = {"options": source.options, "signature": source.signature if is_whole else None}
            connection.execute(_UPDATE, this | changes)
    return fetch_keys(connection, _ORPHANS, listing(released))


def count(connection: Connection) -> int:
    """Return the number of sources."""
    return connection.execute(select(func.count()).select_from(sources)).scalar_one()


def prune(connection: Connection) -> None:
    """Forget the sources that hold no document."""
    connection.execute(delete(sources).where(~exists().where(occurrences.c.source == sources.c.key)))


def _source_key(connection: Connection, path: str) -> int:
    key: int | None = connection.scalar(_KEY, {"path": path})
    return key or connection.execute(insert(sources), {"path": path}).lastrowid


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
