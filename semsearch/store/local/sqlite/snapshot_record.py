"""The state's record of the snapshot."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_KEYS = ("last_key", "rows", "written", "trained_rows", "trained_written", "name", "checksum", "margins", "deviations")


@dataclass(frozen=True)
class SnapshotRecord:
    """The snapshot that belongs to this database. No other file is ever used."""

    last_key: int  # it covers the documents up to this one
    rows: int
    written: int  # the index's count of passages when it was made
    trained_rows: int
    trained_written: int
    name: str = ""  # of its file; empty where no snapshot passed the test of recall, so that searches scan
    checksum: int = 0
    margins: tuple[float, ...] = ()
    deviations: float = 0

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> SnapshotRecord | None:
        """Return the stored record, or None for one of format 1, whose recall was never measured."""
        if "deviations" not in record:
            return None
        return cls(**{key: record[key] for key in _KEYS if key != "margins"}, margins=tuple(record["margins"]))

    def to_json(self) -> dict[str, Any]:
        """Return the JSON object that is stored."""
        return {key: getattr(self, key) for key in _KEYS}
