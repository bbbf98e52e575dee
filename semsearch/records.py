"""The records that every part of semsearch shares."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"
Precision: TypeAlias = Literal["auto", "float32", "int8"]
Role: TypeAlias = Literal["query", "passage"]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "paraphrase-multilingual-MiniLM-L12-v2"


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
