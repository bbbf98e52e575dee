"""Documents on their way into an index: checked, and in batches."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from semsearch._utils.batching import batched_by_weight
from semsearch._utils.validation import Row, checked_row
from semsearch._utils.vectors import as_matrix, normalize, peak_scaled
from semsearch.errors import InputError
from semsearch.indexing.inputs import as_document, iterate_input
from semsearch.store.protocol import Passages
from semsearch.types import Document, Span

_SAME_VECTOR = 0.9999


class BatchSize(NamedTuple):
    """A batch ends once it has this many documents, or this many characters of text and metadata."""

    documents: int
    characters: int


class Item(NamedTuple):
    """A checked document, with where it came from."""

    row: Row
    vector: Any  # None unless it came with one
    share: float | None  # of the job, once this item is done
    origin: str | None = None  # the file or folder that was given
    source_name: str | None = None  # its file, as the user would write it
    model: str | None = None  # the fingerprint of the model that an export gives for its vector

    @property
    def is_named(self) -> bool:
        """Return whether its file was given by name, and not found in a folder."""
        return self.source_name == self.origin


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
            yield Item(searchable_row(as_document(document), vector), vector, total and (number + 1) / total)
        except InputError as error:
            raise InputError(f"document {number}: {error}") from None
    if next(remaining, None) is not None:
        raise InputError("there are more vectors than documents; give one for each")


def searchable_row(document: str | Document, vector: Any, source: str | None = None, line: int | None = None) -> Row:
    """Return a document's checked row. One with no text, no vector and no id could never be found, and is refused."""
    row = checked_row(document, source, line=line)
    if vector is None and not row.text.strip() and (isinstance(document, str) or document.id is None):
        raise InputError("its text is empty; leave it out")
    return row


def batches(items: Iterator[Item], size: BatchSize) -> Iterator[list[Item]]:
    """Yield batches of this size. Items with ready vectors never share one with items without."""
    for _, run in groupby(items, key=lambda item: item.vector is None):
        yield from _sized_batches(run, size)


def first_batch(items: Iterator[Item], size: BatchSize) -> list[Item]:
    """Take one batch from the items, whatever their kinds."""
    return next(_sized_batches(items, size), [])


def difference(item: Item, other: Item) -> str | None:
    """Return what differs between two items with the same id, if anything does."""
    if (other.row.text, other.row.metadata) != (item.row.text, item.row.metadata):
        return "content"
    if item.vector is not None:
        left, right = normalize(peak_scaled(as_matrix([item.vector, other.vector], None)))
        if left @ right < _SAME_VECTOR:
            return "vectors"
    return None


def conflict_message(row: Row, first_source: str | None, difference: str) -> str:
    """Describe an id that one job brings twice."""
    if row.source == first_source:
        fault = f'comes twice in "{row.source}"' if row.source else "is given twice"
    else:
        fault = f'comes from both "{first_source or "-"}" and "{row.source or "-"}"'
    line = f" (line {row.line})" if row.line else ""
    return f'the id "{row.id}" {fault}{line}, with different {difference}; give each document its own id'


def ready_passages(items: Sequence[Item]) -> Passages:
    """Return the passages of items that came with vectors: one for each whole text."""
    spans: dict[str, Sequence[Span]] = {item.row.id: _whole_text(len(item.row.text)) for item in items}
    if odd := [item for item in items if len(item.vector) != len(items[0].vector)]:
        raise InputError(
            f'the vector of "{odd[0].row.id}" has {len(odd[0].vector)} dimensions, '
            f"where {len(items[0].vector)} are expected"
        )
    return Passages(spans, np.array([item.vector for item in items], ndmin=2), None)


def _sized_batches(items: Iterator[Item], size: BatchSize) -> Iterator[list[Item]]:
    return batched_by_weight(
        items, lambda item: len(item.row.text) + len(item.row.metadata_json), size.characters, size.documents
    )


@lru_cache(maxsize=4096)
def _whole_text(length: int) -> Sequence[Span]:
    return (Span(0, length),)
