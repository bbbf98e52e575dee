"""Exact inner product over blocks of vectors."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import faiss
import numpy as np

from semsearch.store.local.sqlite.rows import Block
from semsearch.store.local.sqlite.sql import NO_KEYS, Keys
from semsearch.types import Vectors

_MANY_QUERIES = 8  # from here on NumPy's matrix product is quicker than FAISS's


class Proposals(NamedTuple):
    """Passages that may be among one query's nearest, best first."""

    keys: Keys
    scores: Vectors
    complete: bool  # there are no others
    depth: float = np.inf  # they were sought widely enough to hold the nearest this many


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep FAISS to one thread. OpenMP's idle threads would spin between searches, and hang the child of a fork."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


def scan(queries: Vectors, blocks: Iterable[Block], count: int) -> list[Proposals]:
    """Return each query's best `count` passages."""
    keys = [NO_KEYS]
    seen = 0
    heaps = faiss.ResultHeap(len(queries), count, keep_max=True)
    for block in blocks:
        with single_threaded():
            if len(queries) >= _MANY_QUERIES:
                scores = queries @ block.vectors.T
                heaps.heaps.addn(len(block.keys), faiss.swig_ptr(scores), seen)
            elif len(block.keys):
                scores, rows = faiss.knn(
                    queries, block.vectors, min(count, len(block.keys)), faiss.METRIC_INNER_PRODUCT
                )
                heaps.add_result(scores, rows + seen)
        keys.append(block.keys)
        seen += len(block.keys)
    with single_threaded():
        heaps.finalize()
    every_key = np.concatenate(keys)
    return [
        Proposals(every_key[rows[:seen]], scores[:seen], complete=seen <= count)
        for scores, rows in zip(heaps.D, heaps.I, strict=True)
    ]
