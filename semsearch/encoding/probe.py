"""Identifies a model whose weights cannot be read by its vectors for a few fixed texts."""

import base64

import numpy as np

from semsearch._utils.vectors import normalize
from semsearch.types import Vectors

# Indexes store the vectors of these texts, so they must not change.
PROBE_TEXTS = (
    "A man is eating pasta with 2 friends.",
    "The quick brown fox jumps over the lazy dog, while the central bank raises interest rates in the city.",
    "def search(query): return index[query]  # Wie spät ist es? Который час? 现在几点？",
)
# An API's jitter and 8-bit arithmetic leave a model's vectors nearer to themselves than this.
_MIN_COSINE = 0.995


def pack_probe(vectors: Vectors) -> str:
    """Return the vectors of `PROBE_TEXTS` as the text that an index stores."""
    return base64.b64encode(normalize(vectors).astype("<f2").tobytes()).decode()


def unpack_probe(probe: str) -> Vectors:
    """Return the unit vectors that a stored probe holds."""
    return np.frombuffer(base64.b64decode(probe), "<f2").reshape(len(PROBE_TEXTS), -1).astype(np.float32)


def same_vectors(left: Vectors, right: Vectors) -> bool:
    """Return whether two sets of vectors are the same but for noise. A vector of zeros matches only another."""
    if left.shape != right.shape:
        return False
    squared_distances = np.square(normalize(left) - normalize(right)).sum(axis=-1)
    return bool(squared_distances.max() <= 2 * (1 - _MIN_COSINE))
