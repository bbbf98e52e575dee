"""An index's documents in memory, with one vector each."""

from typing import NamedTuple

import numpy as np

from semsearch._utils.validation import check_count
from semsearch.filters.tree import Filter
from semsearch.store.protocol import Store
from semsearch.types import Vectors


class Collection(NamedTuple):
    """A long document's vector is the mean of its passages'. One that the model cannot read is left out."""

    ids: list[str]
    texts: list[str]
    vectors: Vectors


def load_collection(store: Store, filter: Filter | None, sample: int | None) -> Collection:
    if sample is not None:
        check_count(sample, "the sample")
    ids: list[str] = []
    texts: list[str] = []
    count, dimension = store.count(), store.contents().dimension or 0
    vectors = np.empty((min(count, sample or count), dimension), np.float32)  # unused rows take no memory
    for own_ids, own_texts, block in store.document_vectors(filter, sample):
        if not ids and block.shape[1] != vectors.shape[1]:  # another writer came in between
            vectors = np.empty((len(vectors), block.shape[1]), np.float32)
        if len(ids) + len(block) > len(vectors):
            vectors = np.concatenate([vectors[: len(ids)], block])
        vectors[len(ids) : len(ids) + len(block)] = block
        ids += own_ids
        texts += own_texts
    return Collection(ids, texts, vectors[: len(ids)])
