"""The records that every part of semsearch shares."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

PathLike: TypeAlias = str | os.PathLike[str]
Vectors: TypeAlias = NDArray[np.float32]
Precision: TypeAlias = Literal["auto", "float32", "int8"]
Mode: TypeAlias = Literal["dense", "keyword", "hybrid"]
Role: TypeAlias = Literal["query", "passage"]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "paraphrase-multilingual-MiniLM-L12-v2"
BULK_TEXTS = 2000  # from here on, a job repays setting up int8 or a GPU


@dataclass(frozen=True, slots=True)
class Document:
    """What a user adds. Without an id, it gets one from its content."""

    text: str
    id: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Hit:
    """A passage found: `text` is its document's from `start` to `end`.

    `score` is the cosine, and `rank_score` the value that the hits were ranked by. The last four place it in a file.
    """

    id: str
    text: str
    score: float
    metadata: Mapping[str, Any]
    start: int
    end: int
    rank_score: float
    heading: str | None = None
    path: str | None = None
    lines: tuple[int, int] | None = None
    page: int | None = None


class Span(NamedTuple):
    """Where a passage lies in its document, and whether the model knows enough of its tokens."""

    start: int
    end: int
    readable: bool = True
    heading: str | None = None


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """Which model made an index's vectors. Equal fingerprints mean the same vector space."""

    name: str
    fingerprint: str
    dimension: int
    revision: str | None = None


def same_space(left: ModelInfo | None, right: ModelInfo | None) -> bool:
    return bool(left and right and left.fingerprint == right.fingerprint)


@dataclass(frozen=True, slots=True)
class Info:
    """An index at a glance. `model` is None where its vectors came ready-made, and `bytes` on a server."""

    documents: int
    passages: int
    model: ModelInfo | None
    dimension: int | None
    sources: int
    fields: tuple[str, ...]
    search: Literal["exact", "approximate"]
    bytes: int | None

    def flat(self) -> dict[str, Any]:
        """As programs get it, with the model's name under `model`."""
        model = asdict(self.model) if self.model else {}
        return (
            asdict(self) | {"model": model.get("name")} | {key: model.get(key) for key in ("revision", "fingerprint")}
        )


@dataclass(slots=True)
class Report:
    """What a write did. The first five count documents, and `encoded` counts passages."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    repeated: int = 0
    removed: int = 0
    encoded: int = 0
    blank: int = 0  # rows with no text; those with an id are stored all the same
    unreadable: list[str] = field(default_factory=list)  # ids: stored, but in part found by keyword only
    empty_sources: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # a message for each file that could not be read
    columns: dict[str, tuple[list[str], str | None]] = field(default_factory=dict)  # chosen for text and id, by file


class Progress(NamedTuple):
    texts: int
    share: float | None  # of the whole job, where its size is known


ProgressCallback: TypeAlias = Callable[[Progress], None]
