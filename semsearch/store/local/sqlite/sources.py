"""Who holds each document. It lives while any source file, or a call of add, does."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select, update

from semsearch._utils.validation import Row
from semsearch.store.changes import check_claim
from semsearch.store.local.sqlite.schema import documents, holdings, sources
from semsearch.store.local.sqlite.sql import (
    NO_KEYS,
    Keys,
    contains,
    fetch,
    fetch_keys,
    insert_rows,
    joined,
    listed_keys,
    listing,
)
from semsearch.store.protocol import FinishedSource, KnownSource

_LISTED = documents.c.key.in_(listed_keys)
_HELD = holdings.c.document.in_(listed_keys)
_OF_SOURCE = holdings.c.source == bindparam("source")
_KEY = select(sources.c.key).where(sources.c.path == bindparam("path"))
_FILE_HOLDERS = (
    select(holdings.c.document, sources.c.path).join(sources, sources.c.key == holdings.c.source).where(_HELD)
)
_ADDED = select(documents.c.key).where(_LISTED, documents.c.added)
_MARK_ADDED = update(documents).where(_LISTED, ~documents.c.added).values(added=True)
_FORGET_SIGNATURE = update(sources).values(signature=None)
_MARK_CHANGED = _FORGET_SIGNATURE.where(sources.c.key.in_(select(holdings.c.source).where(_HELD)))
_MARK_UNFINISHED = _FORGET_SIGNATURE.where(sources.c.key.in_(listed_keys))
_HELD_BY = joined(holdings.c.document).where(_OF_SOURCE)
_ORPHANS = joined(documents.c.key).where(
    _LISTED, ~documents.c.added, ~exists().where(holdings.c.document == documents.c.key)
)
_COUNT_HELD = select(func.count()).where(holdings.c.source == sources.c.key).scalar_subquery()
_ALL = select(sources.c.path, sources.c.options, sources.c.signature, _COUNT_HELD)
_UNDER = _ALL.where(
    (sources.c.path == bindparam("path")) | ((sources.c.path > bindparam("low")) & (sources.c.path < bindparam("high")))
)
_RELEASE = delete(holdings).where(_OF_SOURCE, _HELD)
_THIS_SOURCE = sources.c.key == bindparam("source")
_UPDATE, _REMOVE = update(sources).where(_THIS_SOURCE), delete(sources).where(_THIS_SOURCE)


def holders(connection: Connection, keys: Sequence[int]) -> dict[int, list[str | None]]:
    """The paths that hold each document, with None for add."""
    found: dict[int, list[str | None]] = defaultdict(list)
    if keys:
        for key, path in fetch(connection, _FILE_HOLDERS, listing(keys)):
            found[key].append(path)
        for (key,) in fetch(connection, _ADDED, listing(keys)):
            found[key].append(None)
    return found


def hold(connection: Connection, pairs: Sequence[tuple[int, str | None]]) -> None:
    if added := [key for key, path in pairs if path is None]:
        connection.execute(_MARK_ADDED, listing(added))
    if source_keys := {path: _source_key(connection, path) for path in {path for _, path in pairs if path}}:
        insert_rows(connection, holdings, [(key, source_keys[path]) for key, path in pairs if path], repeats=True)
        connection.execute(_MARK_UNFINISHED, listing(source_keys.values()))


def claim(connection: Connection, rows: Mapping[int, Row], changing: Collection[str]) -> None:
    """Before these stored documents change."""
    for key, own in holders(connection, list(rows)).items():
        check_claim(rows[key], own, changing)
    mark_changed(connection, list(rows))


def mark_changed(connection: Connection, keys: Sequence[int]) -> None:
    """These documents no longer match their files, which must be read again at the next sync."""
    if keys:
        connection.execute(_MARK_CHANGED, listing(keys))


def under(connection: Connection, path: str | None) -> dict[str, KnownSource]:
    stem = (path or "").rstrip(os.sep)
    bounds = {"path": path, "low": stem + os.sep, "high": stem + chr(ord(os.sep) + 1)}
    return {own: KnownSource(*columns) for own, *columns in fetch(connection, _UNDER if path else _ALL, bounds)}


def finish(connection: Connection, finished: Sequence[FinishedSource]) -> Keys:
    """Release what the sources no longer hold, and return the documents that this leaves with no holder."""
    released = [NO_KEYS]
    for source in finished:
        own = {"source": _source_key(connection, source.path)}
        held = fetch_keys(connection, _HELD_BY, own)
        gone = held[~contains(np.sort(np.fromiter(source.keys, np.int64)), held)]
        if len(gone):
            connection.execute(_RELEASE, own | listing(gone))
            released.append(gone)
        whole = len(held) - len(gone) == len(source.keys)  # false if another writer deleted some meanwhile
        if source.options is None:
            connection.execute(_REMOVE, own)
        else:
            changes = {"options": source.options, "signature": source.signature if whole else None}
            connection.execute(_UPDATE, own | changes)
    return fetch_keys(connection, _ORPHANS, listing(np.concatenate(released)))


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(sources)).scalar_one()


def prune(connection: Connection) -> None:
    connection.execute(delete(sources).where(~exists().where(holdings.c.source == sources.c.key)))


def _source_key(connection: Connection, path: str) -> int:
    key: int | None = connection.scalar(_KEY, {"path": path})
    return key or connection.execute(insert(sources), {"path": path}).lastrowid
