"""Loads an index's documents into memory, with one vector each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from semsearch._utils.validation import check_count
from semsearch.filters.tree import Filter
from semsearch.store.protocol import Store
from semsearch.types import Occurrence, Vectors


class Collection(NamedTuple):
    """The documents that have vectors, in step. A long document's vector is the mean of its passages'."""

    ids: list[str]
    texts: list[str]
    vectors: Vectors
    occurrences: list[Sequence[Occurrence]]  # none for a document that only add stored
    language: str

    def repeats(self) -> list[int]:
        """Return the rows of the documents that occur more than once."""
        return [row for row, places in enumerate(self.occurrences) if len(places) > 1]


def load_collection(store: Store, filter: Filter | None, sample: int | None) -> Collection:
    """Read the documents that match, or a random sample of that many."""
    if sample is not None:
        check_count(sample, "the sample")
    ids: list[str] = []
    texts: list[str] = []
    occurrences: list[Sequence[Occurrence]] = []
    count, contents = store.count(), store.contents()
    vectors = np.empty((min(count, sample or count), contents.dimension or 0), np.float32)  # unused rows take no memory
    for block in store.vector_blocks(filter, sample):
        if not ids and block.vectors.shape[1] != vectors.shape[1]:  # another writer came in between
            vectors = np.empty((len(vectors), block.vectors.shape[1]), np.float32)
        end = len(ids) + len(block.ids)
        if end > len(vectors):
            vectors = np.concatenate([vectors[: len(ids)], block.vectors])
        vectors[len(ids) : end] = block.vectors
        ids += block.ids
        texts += block.texts
        occurrences += block.occurrences
    return Collection(ids, texts, vectors[: len(ids)], occurrences, contents.language)
