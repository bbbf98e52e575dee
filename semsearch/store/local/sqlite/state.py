"""The one row that sums up an index, which every transaction reads first."""

import json
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from sqlite3 import Connection
from typing import Any

from semsearch.store.local.sqlite.codec import Damaged
from semsearch.store.local.sqlite.snapshot_record import SnapshotRecord
from semsearch.store.local.sqlite.sql import fetch
from semsearch.store.serialization import model_from_json, model_to_json
from semsearch.types import ModelInfo

# These names are part of the format. A count that a migration leaves out is 0.
_COUNTS = (
    "last_key",
    "documents",
    "files",
    "characters",
    "passages",
    "written",
    "pending",
    "filled",
    "changes",
    "retagged",
    "dimension",
    "staged_key",
)


@dataclass(frozen=True)
class State:
    """An index's counts, model and settings, and the records of its derived files."""

    epoch: str  # changes when every vector does, and differs between any two indexes
    last_key: int = 0
    documents: int = 0
    files: int = 0  # documents that are whole files
    characters: int = 0
    passages: int = 0
    written: int = 0  # passages, the deleted ones included
    pending: int = 0  # passages that wait for their vectors
    filled: int = 0  # passages that got their vectors later, the deleted ones included
    changes: int = 0  # grows with every write that changes a document, its metadata or its places
    retagged: int = 0  # documents whose metadata changed while they kept their keys
    dimension: int = 0
    model: ModelInfo | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    snapshot: SnapshotRecord | None = None
    keywords: Mapping[str, Any] | None = None
    staged_model: ModelInfo | None = None  # that of an unfinished reindex
    staged_settings: Mapping[str, Any] = field(default_factory=dict)
    staged_key: int = 0  # the last document that it has done

    @property
    def removed(self) -> int:
        """Return the number of passages that have been deleted."""
        return self.written - self.passages


def create_state(connection: Connection) -> None:
    """Insert the state of an empty index."""
    connection.execute("INSERT INTO index_state VALUES (?, ?)", _to_row(State(new_epoch())))


def read_state(connection: Connection) -> State:
    """Return the verified state."""
    try:
        [(text, checksum)] = fetch(connection, "SELECT state, checksum FROM index_state")
        return _from_row(text, checksum)
    except (ValueError, TypeError, AttributeError) as error:
        raise Damaged("its state cannot be read") from error


def write_state(connection: Connection, **changes: Any) -> None:
    """Replace these fields of the state."""
    connection.execute(
        "UPDATE index_state SET state = ?, checksum = ?", _to_row(replace(read_state(connection), **changes))
    )


def add_to_state(connection: Connection, **increments: int) -> None:
    """Add to these counts of the state."""
    state = read_state(connection)
    write_state(connection, **{name: getattr(state, name) + increment for name, increment in increments.items()})


def new_epoch() -> str:
    """Return a name for a set of vectors that no cache has seen."""
    return os.urandom(16).hex()


def _to_row(state: State) -> tuple[str, int]:
    record = {
        "epoch": state.epoch,
        **{name: getattr(state, name) for name in _COUNTS},
        "model": model_to_json(state.model),
        "settings": dict(state.settings),
        "snapshot": state.snapshot and state.snapshot.to_json(),
        "keywords": state.keywords,
        "staged_model": model_to_json(state.staged_model),
        "staged_settings": dict(state.staged_settings),
    }
    text = json.dumps(record)
    return text, zlib.crc32(text.encode())


@lru_cache(maxsize=16)
def _from_row(text: str, checksum: int) -> State:
    if zlib.crc32(text.encode()) != checksum:
        raise Damaged("its state fails its checksum")
    record = json.loads(text)
    return State(
        epoch=record["epoch"],
        **{name: record.get(name, 0) for name in _COUNTS},
        model=model_from_json(record["model"]),
        settings=record["settings"],
        snapshot=record["snapshot"] and SnapshotRecord.from_json(record["snapshot"]),
        keywords=record["keywords"],
        staged_model=model_from_json(record["staged_model"]),
        staged_settings=record["staged_settings"],
    )
