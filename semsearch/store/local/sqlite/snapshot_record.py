"""The state's record of the snapshot."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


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

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "SnapshotRecord | None":
        """Return the record that a stored JSON object describes."""
        return cls(**record)

    def to_json(self) -> dict[str, Any]:
        """Return the JSON object that is stored."""
        return dict(vars(self))

    def files(self, folder: Path) -> tuple[tuple[Path, int], tuple[Path, int]]:
        """The vectors' file and the terms', each with its checksum."""
        return (folder / f"{self.name}.faiss", self.checksum), (folder / f"{self.name}.terms", self.terms_checksum)
