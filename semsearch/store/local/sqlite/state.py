"""The one row that sums up an index, which every transaction reads first."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select, update

from semsearch.store.local.sqlite import schema
from semsearch.store.local.sqlite.codec import Damaged
from semsearch.store.local.sqlite.sql import fetch
from semsearch.types import ModelInfo

_READ = select(schema.state)


@dataclass(frozen=True)
class SnapshotRecord:
    """The snapshot that belongs to this database. No other file is ever used."""

    name: str
    checksum: int
    terms_checksum: int
    last_key: int  # it covers the documents up to this one
    rows: int
    written: int  # the index's count when it was made
    trained_rows: int
    trained_written: int
    measured_rows: int
    margins: list[float]

    def files(self, folder: Path) -> tuple[tuple[Path, int], tuple[Path, int]]:
        """The vectors' file and the terms', each with its checksum."""
        return (folder / f"{self.name}.faiss", self.checksum), (folder / f"{self.name}.terms", self.terms_checksum)


@dataclass(frozen=True)
class State:
    epoch: str
    last_key: int
    documents: int
    passages: int
    written: int
    dimension: int
    model: ModelInfo | None
    snapshot: SnapshotRecord | None
    staged_model: ModelInfo | None
    staged_key: int

    @property
    def removed(self) -> int:
        return self.written - self.passages


def read_state(connection: Connection) -> State:
    try:
        [row] = fetch(connection, _READ)
        return _parsed(row)
    except (ValueError, TypeError) as error:
        raise Damaged("its state cannot be read") from error


def write_state(connection: Connection, **changes: Any) -> None:
    values = {
        name: json.dumps(asdict(value)) if isinstance(value, ModelInfo | SnapshotRecord) else value
        for name, value in changes.items()
    }
    connection.execute(update(schema.state), values)
    [(*columns, _)] = fetch(connection, _READ)
    connection.execute(update(schema.state), {"checksum": _checksum(columns)})


def _checksum(columns: Sequence[Any]) -> int:
    return zlib.crc32(json.dumps(columns).encode())


@lru_cache(maxsize=16)
def _parsed(row: tuple[Any, ...]) -> State:
    if _checksum(row[:-1]) != row[-1]:
        raise Damaged("its state fails its checksum")
    values = dict(zip(schema.state.columns.keys(), row[:-1], strict=False))
    for name, kind in (("model", ModelInfo), ("staged_model", ModelInfo), ("snapshot", SnapshotRecord)):
        values[name] = values[name] and kind(**json.loads(values[name]))
    values["dimension"] = values["dimension"] or 0
    return State(**values)
