"""Exact search: the inner product of each query with every vector."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from semsearch._utils.blas import matmul
from semsearch.store.local.sqlite.rows import Block
from semsearch.store.local.sqlite.sql import NO_KEYS, Keys
from semsearch.types import Vectors

NO_SCORES: Vectors = np.empty(0, np.float32)
_MANY_QUERIES = 4  # fewer do not repay a matrix product


class Proposals(NamedTuple):
    """Passages that may be among one query's nearest, by falling bound."""

    keys: Keys
    estimates: Vectors
    bounds: Vectors  # the most that each is likely to score
    ceiling: float  # the most that any other passage where they were sought is likely to score
    depth: float = np.inf  # they were sought widely enough to hold the nearest this many
    rejected: Vectors = NO_SCORES  # the estimates of the passages that a filter has taken from among them


def scan(queries: Vectors, blocks: Iterable[Block], count: int) -> list[Proposals]:
    """Return each query's best `count` passages. Of equal scores, the one that came first wins."""
    floors = np.full((len(queries), 1), -np.inf, np.float32)  # a later passage must score more to enter
    parts = [(NO_KEYS, NO_KEYS, NO_SCORES)]  # the query, key and score of each entry
    seen = held = 0
    for block in blocks:
        is_few = len(queries) < _MANY_QUERIES
        scores = np.vecdot(block.vectors, queries[:, None]) if is_few else matmul(queries, block.vectors.T)
        if not seen and len(block.keys) > count:
            floors = np.nextafter(np.partition(scores, -count)[:, -count, None], np.float32(-np.inf))
        owners, rows = np.divmod(np.flatnonzero(scores > floors), len(block.keys))
        parts.append((owners, block.keys[rows], scores[owners, rows]))
        seen, held = seen + len(block.keys), held + len(rows)
        if held > 3 * count * len(queries):
            parts, held = [_best(parts, count)], count * len(queries)
            floors = parts[0][2].reshape(len(queries), count)[:, -1:]
    _, keys, scores = _best(parts, count)
    shape = len(queries), min(seen, count)
    return [
        Proposals(best, exact, exact, float(exact[-1]) if seen > count else -np.inf)
        for best, exact in zip(keys.reshape(shape), scores.reshape(shape), strict=True)
    ]


def _best(parts: list[tuple[Keys, Keys, Vectors]], count: int) -> tuple[Keys, Keys, Vectors]:
    """Return each query's best entries, by query and then by falling score."""
    owners, keys, scores = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((-scores, owners))
    ordered = owners[order]
    order = order[np.arange(len(order)) - ordered.searchsorted(ordered) < count]
    return owners[order], keys[order], scores[order]
