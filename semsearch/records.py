"""The records that every part of semsearch shares."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

PathLike: TypeAlias = str | os.PathLike[str]
Vectors: TypeAlias = NDArray[np.float32]
Precision: TypeAlias = Literal["auto", "float32", "int8"]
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
    """A document's best passage: `text` is the document's text from `start` to `end`."""

    id: str
    text: str
    score: float
    metadata: Mapping[str, Any]
    start: int
    end: int


class Span(NamedTuple):
    """Where a passage lies in its document, and whether the model knows enough of its tokens."""

    start: int
    end: int
    readable: bool = True


@dataclass(frozen=True, slots=True)
class Model:
    """Which model made an index's vectors. Equal fingerprints mean the same vector space."""

    name: str
    fingerprint: str
    dimension: int
    revision: str | None = None


@dataclass(frozen=True, slots=True)
class Info:
    """An index at a glance. `model` is None where its vectors came ready-made."""

    documents: int
    passages: int
    model: Model | None
    dimension: int | None
    sources: int
    fields: tuple[str, ...]
    search: Literal["exact", "approximate"]
    bytes: int


@dataclass(slots=True)
class Report:
    """What a write did. The first five count documents, and `encoded` counts passages."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    repeated: int = 0
    removed: int = 0
    encoded: int = 0
    unreadable: list[str] = field(default_factory=list)  # ids: stored, but not found by search in full
    empty_sources: list[str] = field(default_factory=list)


class Progress(NamedTuple):
    texts: int
    share: float | None  # of the whole job, where its size is known


OnProgress: TypeAlias = Callable[[Progress], None]
