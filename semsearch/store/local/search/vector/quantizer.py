"""Codes of two bits a dimension, from which a cosine can be estimated with a known error.

As in RaBitQ (Gao and Long 2024), a vector's offset from the centre is rotated at random, and its direction is rounded.
The rotation makes any direction look Gaussian, so nothing is trained, and the error is the same for any data.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semsearch.types import Vectors

type Codes = NDArray[np.uint8]  # a row has each dimension's sign bit, and then each dimension's lower bit
type Factors = NDArray[np.float16]  # a row has the offset's length, and the scale that makes the estimate unbiased

_LEAST_WIDTH = 256  # short vectors are spread over more dimensions, and so get more bits
_CODE_STEP = 0.996  # the best for four even levels of a standard normal number
_QUERY_STEP = 0.62  # and for 16 levels of a query's weights
_QUERY_BITS = np.array([[1], [2], [4], [8]], np.uint8)
_BIT_VALUES = _QUERY_BITS.ravel().astype(np.float32)
# An estimated cosine's variance, times the width: a part that vanishes as the cosine nears 1, and one that stays.
_ORTHOGONAL_VARIANCE, _LEAST_VARIANCE = 0.152, 0.004
_TINY = 1e-12


class Query(NamedTuple):
    """A query, prepared for comparison with codes."""

    direction: Vectors  # of its offset from the centre, rotated, at unit length
    length: float  # of that offset
    base: float  # the part of its score that is the same for every vector
    planes: Codes  # its weight for each bit of a code, in four bits
    scale: float  # from the sum of those weights to an inner product


class Quantizer(NamedTuple):
    """The centre and the rotation that a snapshot's codes share."""

    centre: Vectors
    rotation: Vectors  # orthonormal rows, one for each of the vectors' dimensions

    @classmethod
    def around(cls, centre: Vectors) -> Quantizer:
        """Return a quantizer with a seeded rotation."""
        width = max(_LEAST_WIDTH, len(centre) + -len(centre) % 32)
        basis = np.linalg.qr(np.random.default_rng(0).normal(size=(width, len(centre))))[0]
        return cls(centre, np.ascontiguousarray(basis.T, np.float32))

    @property
    def width(self) -> int:
        """Return the number of dimensions after the rotation."""
        return int(self.rotation.shape[1])

    def rotate(self, vectors: Vectors) -> Vectors:
        """Return the vectors' offsets from the centre, rotated."""
        return np.asarray((vectors - self.centre) @ self.rotation)

    def encode(self, rotated: Vectors) -> tuple[Codes, Factors]:
        """Return the codes and factors of rotated vectors."""
        lengths, sizes = np.sqrt(np.vecdot(rotated, rotated)), np.abs(rotated)
        is_large = sizes > lengths[:, None] * np.float32(_CODE_STEP / self.width**0.5)
        signs = np.packbits(rotated > 0, axis=1, bitorder="little")
        codes = np.hstack([signs, ~(signs ^ np.packbits(is_large, axis=1, bitorder="little"))])
        # A code stands for -3, -1, 1 or 3 in each dimension.
        overlaps = np.einsum("ij->i", sizes) + 2 * np.vecdot(sizes, is_large)
        scales = self.width**0.5 * lengths / (overlaps + _TINY)
        return codes, np.stack([lengths, scales], axis=1).astype(np.float16)

    def prepare(self, vector: Vectors) -> Query:
        """Return a unit vector as a query."""
        offset = vector - self.centre
        length = float(offset @ offset) ** 0.5
        direction = offset @ self.rotation / (length + _TINY)
        weights = np.concatenate([direction + direction, direction])
        levels = (weights * (self.width**0.5 / _QUERY_STEP) + 8).clip(0, 15).astype(np.uint8)
        planes = np.packbits(levels & _QUERY_BITS, axis=1, bitorder="little")
        scale = 5 / (float(weights @ (2 * levels - np.float32(15))) + _TINY)
        return Query(direction, length, 1 - length * length / 2, planes, scale / self.width**0.5)

    def estimate(self, query: Query, codes: Codes, factors: Factors) -> tuple[Vectors, Vectors, Vectors]:
        """Return each vector's estimated score, and the cosine and the length of its offset."""
        import faiss

        distances, pointer = np.empty((len(query.planes), len(codes)), np.int32), faiss.swig_ptr
        faiss.hammings(pointer(query.planes), pointer(codes), *distances.shape, codes.shape[1], pointer(distances))
        lengths, scales = factors.astype(np.float32).T
        cosines = (15 * self.width - _BIT_VALUES @ distances.astype(np.float32)) * (2 * query.scale) * scales
        # Between unit vectors, the score is 1 less half the squared distance, and the offsets give that distance.
        return query.base + lengths * (query.length * cosines - lengths / 2), cosines, lengths

    def deviation(self, query: Query, cosines: Vectors, lengths: Vectors) -> Vectors:
        """Return the standard deviation of the error in each estimated score."""
        variances = np.maximum(1 - cosines * cosines, 0) * _ORTHOGONAL_VARIANCE + _LEAST_VARIANCE
        return np.asarray(np.sqrt(variances) * lengths * (query.length / self.width**0.5))
