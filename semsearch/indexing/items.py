"""Documents on their way in: checked, in batches, and each id once."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from semsearch._utils.validation import Row, checked_row
from semsearch._utils.vectors import as_matrix, normalize, peak_scaled
from semsearch.errors import InputError
from semsearch.indexing.inputs import as_document, iterate_input
from semsearch.store.protocol import Passages
from semsearch.types import Document, Span

_SAME_VECTOR = 0.9999


class BatchSize(NamedTuple):
    documents: int
    characters: int


class Item(NamedTuple):
    row: Row
    vector: Any
    share: float | None  # of the job, once this item is done
    origin: str | None  # the file or folder that was given


def added_items(given: Any, vectors: ArrayLike | None, dimension: int | None) -> Iterator[Item]:
    """Yield the items for a call of add, each with its ready vector if any."""
    documents, total = iterate_input(given)
    matrix = None if vectors is None else as_matrix(vectors, dimension)
    if matrix is not None and total not in (None, len(matrix)):
        raise InputError(f"there are {total:,} documents but {len(matrix):,} vectors; give one for each")
    remaining = repeat(None) if matrix is None else iter(matrix)
    for number, document in enumerate(documents):
        vector = next(remaining, None)
        if matrix is not None and vector is None:
            raise InputError(f"there are more documents than the {len(matrix):,} vectors; give one for each")
        try:
            yield checked_item(as_document(document), vector, total and (number + 1) / total)
        except InputError as error:
            raise InputError(f"document {number}: {error}") from None
    if next(remaining, None) is not None:
        raise InputError("there are more vectors than documents; give one for each")


def checked_item(
    document: str | Document, vector: Any, share: float | None, source: str | None = None, origin: str | None = None
) -> Item:
    row = checked_row(document, source)
    if vector is None and not row.text.strip() and (isinstance(document, str) or document.id is None):
        raise InputError("its text is empty; leave it out")
    return Item(row, vector, share, origin)


def batches(items: Iterator[Item], size: BatchSize, *, by_kind: bool = True) -> Iterator[list[Item]]:
    """`by_kind` keeps items with ready vectors apart from those without."""
    batch: list[Item] = []
    characters = 0
    for item in items:
        if by_kind and batch and (item.vector is None) != (batch[0].vector is None):
            yield batch
            batch, characters = [], 0
        batch.append(item)
        characters += len(item.row.text) + len(item.row.metadata_json)
        if len(batch) >= size.documents or characters >= size.characters:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def distinct(batch: Sequence[Item]) -> dict[str, Item]:
    first: dict[str, Item] = {}
    for item in batch:
        other = first.setdefault(item.row.id, item)
        if other is item:
            continue
        if (other.row.text, other.row.metadata) != (item.row.text, item.row.metadata):
            raise conflict(item.row, other.row.source, "content")
        if item.vector is not None:
            left, right = normalize(peak_scaled(as_matrix([item.vector, other.vector], None)))
            if left @ right < _SAME_VECTOR:
                raise conflict(item.row, other.row.source, "vectors")
    return first


def conflict(row: Row, first_source: str | None, difference: str) -> InputError:
    if row.source == first_source:
        fault = f'comes twice in "{row.source}"' if row.source else "is given twice"
    else:
        fault = f'comes from both "{first_source or "-"}" and "{row.source or "-"}"'
    return InputError(f'the id "{row.id}" {fault}, with different {difference}; give each document its own id')


def ready_passages(items: Sequence[Item]) -> Passages:
    spans: dict[str, Sequence[Span]] = {item.row.id: _whole(len(item.row.text)) for item in items}
    if odd := [item for item in items if len(item.vector) != len(items[0].vector)]:
        raise InputError(
            f'the vector of "{odd[0].row.id}" has {len(odd[0].vector)} dimensions, '
            f"where {len(items[0].vector)} are expected"
        )
    return Passages(spans, np.array([item.vector for item in items], ndmin=2), None)


@lru_cache(maxsize=4096)
def _whole(length: int) -> Sequence[Span]:
    return (Span(0, length),)
